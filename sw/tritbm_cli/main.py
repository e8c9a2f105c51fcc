"""Chooses a command, runs it, prints its outcome and turns failures into exit statuses."""

import atexit
import gc
import json
import math
import os
import signal
import sys
import warnings
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import tritbm
from tritbm.errors import InputError, MissingToolError, ToolFailedError, speaking
from tritbm.text import printable
from tritbm_cli.dialect import Flags
from tritbm_cli.outcome import note

COMMANDS = {
    "demo": "take a made-up sensor's signal to a verified core",
    "fit": "make a ternary classifier, regressor or anomaly detector from raw data",
    "train": "train an RBM, or a stack of them",
    "finetune": "train a model further, as a classifier, regressor, autoencoder or detector",
    "compress": "turn a model's weights into ternary codes",
    "info": "show a model's shapes, zeros, scores, memory and number formats",
    "features": "compute the last layer's output",
    "predict": "give each sample's class or numbers, and with labels measure them",
    "score": "say how unusual each sample is",
    "sample": "draw a sheet of what an RBM or a belief network generates",
    "rules": "read a model as logic rules",
    "report": "write one page of pictures about a model",
    "estimate": "give a core's cycles and resources, with no synthesis",
    "export": "write a core as Verilog, or the model as C or ONNX",
    "verify": "simulate a core and compare every cycle with the software",
    "build": "make a bitstream for a board",
    "run": "get answers from a board, or a simulated one",
    "reproduce": "repeat one of the papers' experiments",
}

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See `{self.prog} --help`.")

    def _print_message(self, message: str, file: Any = None) -> None:
        # argparse's own ignores a failed write of the help or the version.
        _print(message.removesuffix("\n"))


def parse(argv: Sequence[str]) -> Namespace:
    parser = _Parser(
        prog="tritbm",
        description="Turns a small neural network into a tiny, verified FPGA accelerator.",
        epilog="Start with `tritbm demo`. Each command has its own --help.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tritbm {tritbm.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        # Only the chosen command is imported, so that none waits for another's libraries.
        if name in argv[:1]:
            module = import_module(f"tritbm_cli.commands.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(command=name, run_command=module.run)
    return parser.parse_args(argv)


def _guard_files(args: Namespace) -> None:
    """A model may replace only a model, even the one that it was made from."""
    from tritbm.io.containers.formats import files_read
    from tritbm.io.model_file import is_model_file
    from tritbm.io.overwrite import guard_outputs, is_earlier_output

    if args.command in ("build", "demo", "reproduce"):
        return  # Each fills a folder, and guards the names that it chooses there.
    given = {name: v if isinstance(v, list) else [v] for name, v in vars(args).items()}
    paths = {name: [v for v in values if isinstance(v, Path)] for name, values in given.items()}
    models = "output" if args.command in ("fit", "train", "compress", "finetune") else "save"
    for output in {"output", "save"} & paths.keys():
        read = [path for name in paths.keys() - {output} for path in paths[name]]
        spared = [path for path in read if output != models or not is_model_file(path)]
        is_ours = is_model_file if output == models else is_earlier_output
        guard_outputs(paths[output], inputs=chain(*map(files_read, spared)), is_ours=is_ours)


def _plain(value: Any) -> Any:
    """Reduces NumPy values and paths to what strict JSON can hold."""
    if hasattr(value, "tolist"):
        # A million answers are too many to visit one by one.
        kind = value.dtype.kind
        if kind in "biuU" or (kind == "f" and abs(value).max(initial=0) < math.inf):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _fail(message: str, status: int, argv: Sequence[str]) -> int:
    note(f"error: {message}")
    if "--json" in argv:
        with suppress(OSError):
            _print(json.dumps({"error": message}))
    return status


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        # Python would try the same write again while exiting, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "cannot write to stdout"
        raise


def _write_utf8() -> None:
    """Rules and messages hold symbols such as ∧, which a legacy code page lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).splitlines())


def _spare_the_collector() -> None:
    """Libraries and netlists are many lasting objects, which it would keep walking."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _spare_the_collector()
    argv = list(sys.argv[1:] if argv is None else argv)
    _write_utf8()
    try:
        with warnings.catch_warnings(), speaking(Flags()):
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            args = parse(argv)
            _guard_files(args)
            outcome = args.run_command(args)
        _print(json.dumps(_plain(outcome.data)) if args.json else printable(outcome.text))
    except (InputError, MissingToolError) as error:
        return _fail(_one_line(error), BAD_INPUT, argv)
    except ToolFailedError as error:
        return _fail(str(error), FAILED, argv)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        return 128 + signal.SIGPIPE
    except OSError as error:
        named = error.filename is not None and error.strerror
        message = f"{error.filename}: {error.strerror}." if named else _one_line(error)
        return _fail(message, BAD_INPUT, argv)
    except MemoryError:
        return _fail("out of memory. Use fewer samples (--limit) or units.", BAD_INPUT, argv)
    except KeyboardInterrupt:
        return _fail("interrupted.", INTERRUPTED, argv)
    return 0 if outcome.ok else FAILED
