"""Writes a core to a folder, and reads such a folder back."""

import json
import struct
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tritbm.errors import InputError, call, parameter
from tritbm.fixed.plan import ARITHMETIC_VERSION
from tritbm.io.atomic import PathName, check_writable, locked_folder, write_files
from tritbm.io.overwrite import guard_outputs
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes
from tritbm_hw.buses.driver import driver_sources
from tritbm_hw.design import Design
from tritbm_hw.export.comments import opening_comment
from tritbm_hw.export.manifest import GENERATOR, MANIFEST, describe, listed_files
from tritbm_hw.export.testbench import fusesoc_file, testbench_files, testbench_sources
from tritbm_hw.export.wrapper import BARE, Wrapper
from tritbm_hw.kinds import core_kind
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.encoder import Readings
from tritbm_hw.streaming.stream import Stream
from tritbm_hw.verilog import (
    DEFAULT_NAME,
    HEADER,
    check_name,
    code_lines,
    core_modules,
    verilog,
    verilog_file,
)

__all__ = [
    "Export",
    "check_destination",
    "export",
    "export_files",
    "read_export",
    "verilog",
    "write_export",
]

# What reading a manifest that has been changed by hand may raise.
_DAMAGE = (ValueError, KeyError, TypeError, RecursionError, struct.error)
# The kinds of file that begin with our header.
_HEADED = (".v", ".hex", ".c", ".h")


@dataclass(frozen=True, repr=False)
class Export:
    """A core on disk: its `folder`, its `design`, and the contents of its `manifest`."""

    folder: Path
    design: Design
    manifest: dict[str, Any]

    @property
    def top(self) -> str:
        return str(self.manifest["top"])

    @property
    def wrapper(self) -> Wrapper:
        return Wrapper.of_manifest(self.manifest)

    @property
    def core_module(self) -> str:
        """The module with the stream ports: `top`, unless that is a wrapper around it."""
        return self.wrapper.core_module(self.top)

    @property
    def driver(self) -> tuple[Path, ...]:
        """The C file and the header, if the core is on a bus."""
        return tuple(self.folder / name for name in self.wrapper.driver_files(self.top))

    @property
    def files(self) -> tuple[Path, ...]:
        """The Verilog."""
        return tuple(self.folder / name for name in self.manifest["files"])

    @property
    def testbench(self) -> tuple[Path, ...]:
        """The testbench's Verilog, and then its vectors."""
        return tuple(self.folder / name for name in self.manifest["testbench"])

    @property
    def weights(self) -> Path | None:
        """The image for `w_axis`, if the core loads its weights."""
        weights = self.manifest["weights"]
        return None if weights is None else self.folder / weights["file"]

    def weight_image(self) -> bytes:
        """What to send on `w_axis`: the file, unless `design` is of a later model than it."""
        is_own = self.design.plan.model_sha256 in (None, self.manifest["model_sha256"])
        return self.weights.read_bytes() if self.weights and is_own else self.design.weight_image()

    @property
    def written(self) -> list[Path]:
        """Every file of the export."""
        return [self.folder / name for name in [*listed_files(self.manifest), MANIFEST]]

    def to_json(self) -> dict[str, Any]:
        summary = {k: v for k, v in self.manifest.items() if k not in ("layers", "input_format")}
        return {"folder": str(self.folder), "written": list(map(str, self.written)), **summary}

    def __repr__(self) -> str:
        design, worst = self.design, self.manifest["timing"]["worst_case"]
        period = worst["cycles_per_sample"]
        pace = "on every clock" if period == 1 else f"at least every {period:,g} cycles"
        pace = f"a sample {pace}"
        if streaming := self.manifest.get("streaming"):
            pace = (
                f"a row at least every {streaming['cycles_per_row']:,} cycles. It answers after "
                f"row {streaming['window']:,}, and then after every {streaming['stride']:,}"
            )
        lines = [
            f"Wrote {self.files[0]}, with {', '.join(path.name for path in self.written[1:])}.",
            f"Module {self.top}: {design.inputs:,} bytes in and {design.outputs:,} out, {pace}.",
            f"{design.label}: {design.describe()}",
        ]
        if self.driver:
            lines.append(
                f"Its registers are on {self.wrapper.bus}. Compile {self.driver[0].name} into "
                f"your firmware, and start with {self.top}_open."
            )
        elif self.weights:
            lines.append(f"After each reset, send {self.weights.name} on w_axis as one packet.")
        if design.reloadable:
            lines.append("Send another model's at any time, if it has this shape and folding:")
            lines.append(f"  {design.shape_of(design.plan)}")
        lines.append(f"To check it with no Python, follow the first lines of {self.testbench[0]}.")
        return "\n".join(lines)


def core_verilog(design: Design, name: str, wrapper: Wrapper) -> str:
    """The modules with which the export `name`'s Verilog ends: all, if there is no wrapper."""
    check_name(name)
    return core_modules(design, wrapper.core_module(name))


def export_files(
    network: TernaryNetwork,
    design: Design,
    name: str = DEFAULT_NAME,
    extras: Mapping[str, bytes] | None = None,
    wrapper: Wrapper = BARE,
    samples: Bytes | Readings | None = None,
) -> dict[str, bytes]:
    """The files of an export, by name. The same arguments always give the same bytes."""
    manifest = describe(network, design, name, list(extras or ()), wrapper)
    files = dict(extras or {})
    if wrapper.bus:
        files |= driver_sources(network, design, name)
    text = wrapper.verilog(network, design, name) + core_verilog(design, name, wrapper)
    comment = opening_comment(manifest, network.shape, design, wrapper.ports(design))
    files[manifest["files"][0]] = verilog_file(text, comment).encode()
    if design.loads_weights:
        files[manifest["weights"]["file"]] = design.weight_image()
    files |= testbench_sources(design, manifest, wrapper, samples)
    return {**files, MANIFEST: json.dumps(manifest, indent=2).encode() + b"\n"}


def export(
    network: TernaryNetwork,
    design: Design,
    folder: PathName,
    name: str = DEFAULT_NAME,
    extras: Mapping[str, bytes] | None = None,
    wrapper: Wrapper = BARE,
    samples: Bytes | Readings | None = None,
) -> Export:
    """Writes the Verilog, its manifest and testbench, any image and driver, and `extras`.

    `extras` are contents by name. The testbench plays some of `samples` (N, I) or, for a
    streaming core, the start of that recording of int16 rows.
    """
    others = [*(extras or ()), *wrapper.driver_files(name)]
    check_destination(folder, design, name, *others)
    files = export_files(network, design, name, extras, wrapper, samples)
    with locked_folder(folder):
        # Again, as another export may have been written meanwhile.
        check_destination(folder, design, name, *others)
        write_export(folder, files)
    if problem := wrapper.stream_problem(design):
        warnings.warn(problem, stacklevel=3)
    return Export(Path(folder), design, json.loads(files[MANIFEST]))


def write_export(folder: PathName, files: Mapping[str, bytes]) -> None:
    """Writes `files`, and removes what is left of the export before, which is another core's."""
    with locked_folder(folder):
        _, earlier = _earlier_export(folder)
        write_files(folder, files)
        for path in Path(folder).iterdir():
            if path.name in earlier - files.keys() and path.is_file():
                path.unlink()


def check_destination(folder: PathName, design: Design, name: str, *extras: str) -> None:
    """Refuses a folder that holds another module, or a user's file that would be replaced."""
    check_name(name)
    check_writable(folder, folder=True)
    top, earlier = _earlier_export(folder)
    if top not in (None, name) and any(Path(folder, file).exists() for file in earlier):
        raise InputError(
            f"{folder} holds the module {top}, whose manifest would be lost. Choose another "
            f"folder, or replace it with {parameter('name', top)}."
        )

    def is_ours(path: Path) -> bool:
        """A file vouches for itself if it can, and otherwise the last manifest must list it."""
        if path.name == MANIFEST:
            return _has_our_manifest(folder)
        return _starts_with(path, HEADER) if path.suffix in _HEADED else path.name in earlier

    names = [f"{name}.v", *testbench_files(name), fusesoc_file(name), *extras, MANIFEST]
    names += [f"{name}_weights.bin"] * design.loads_weights
    guard_outputs((Path(folder, file) for file in names), is_ours=is_ours)


def _has_our_manifest(folder: PathName) -> bool:
    return _starts_with(Path(folder, MANIFEST), f'{{ "generator": "{GENERATOR}",')


def _earlier_export(folder: PathName) -> tuple[str | None, set[str]]:
    """The module that was exported to `folder`, and its files. A damaged manifest lists none."""
    if _has_our_manifest(folder):
        with suppress(*_DAMAGE):
            manifest = json.loads(Path(folder, MANIFEST).read_bytes())
            return str(manifest["top"]), set(map(str, listed_files(manifest)))
    return None, set()


def _starts_with(path: Path, text: str) -> bool:
    """Compares word by word, as Git and editors change line ends and indents."""
    if not path.is_file():
        return False
    words = text.encode().split()
    with path.open("rb") as file:
        return file.read(4 * len(text)).split()[: len(words)] == words


def read_export(folder: PathName, network: TernaryNetwork) -> Export:
    """Opens an export, as `verify` takes it. Refuses one of another model or arithmetic.

    Parameters
    ----------
    folder : where `manifest.json` and the Verilog lie.
    network : the model that was exported or, if the core is reloadable, any of its shape.
    """
    path, step = Path(folder, MANIFEST), call("Accelerator.export")
    if not path.is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Name a folder that {step} wrote.")
    try:
        manifest = json.loads(path.read_bytes())
        shape = dict(manifest["weights"] or {}).get("shape")
        same_model = manifest["model_sha256"] == network.sha256 or shape is not None
        same_arithmetic = manifest["arithmetic_version"] == ARITHMETIC_VERSION
        if same_model and same_arithmetic:
            logits = (manifest["head"], network.plan.head) == ("int32", "class")
            kind = core_kind(manifest["core"])
            plan = kind.design.plan_for(network, logits, reloadable=shape is not None)
            if shape not in (None, ours := kind.design.shape_of(plan)):
                raise InputError(f"its core is of another shape ({shape}) than this model ({ours})")
            stream, choices = None, bytes.fromhex(manifest["choices"])
            if manifest.get("streaming"):
                stream, choices = Stream.from_bytes(network, choices)
            design = StreamingDesign.around(kind.design.from_bytes(plan, choices), stream)
            found = Export(Path(folder), design, manifest)
            check_name(found.top)
            _check_files(found)
            _check_wrapper(found, network)
            return found
    except _DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} cannot be used: {cause}. Run {step} again.") from error
    other = "model" if not same_model else "version of the arithmetic"
    raise InputError(f"{folder} was exported from another {other}. Run {step} again.")


def _check_files(found: Export) -> None:
    if not found.files:
        raise InputError("it lists no Verilog")
    for file in [*found.files, *filter(None, [found.weights])]:
        if file.parent != found.folder or not file.is_file():
            raise InputError(f"{file.name}, which it lists, is not in its folder")


def _check_wrapper(found: Export, network: TernaryNetwork) -> None:
    """Simulations drive the core's own ports, so they would miss a change outside those."""
    ours = code_lines(found.wrapper.verilog(network, found.design, found.top))
    theirs = code_lines(found.files[0].read_text(errors="replace")) if ours else {}
    if [*ours.values()] != [*theirs.values()][: len(ours)]:
        raise InputError(f"the wrapper around the core in {found.files[0].name} has been changed")
