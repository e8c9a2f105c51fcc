"""Writes a core to a folder, where it replaces nothing but an earlier export."""

import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tritbm.errors import InputError, parameter
from tritbm.io.atomic import PathName, check_writable, locked_folder, write_files
from tritbm.io.overwrite import guard_outputs
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes
from tritbm_hw.buses.driver import driver_sources
from tritbm_hw.design import Design
from tritbm_hw.export.comments import opening_comment
from tritbm_hw.export.exported import Export
from tritbm_hw.export.manifest import (
    DAMAGE,
    GENERATOR,
    MANIFEST,
    describe,
    listed_files,
    weights_file,
)
from tritbm_hw.export.testbench import (
    FUSESOC_HEADER,
    fusesoc_file,
    testbench_files,
    testbench_sources,
)
from tritbm_hw.export.wrapper import BARE, Wrapper
from tritbm_hw.streaming.encoder import Readings
from tritbm_hw.verilog import (
    DEFAULT_NAME,
    HEADER,
    check_name,
    core_modules,
    verilog_file,
)

# What each kind of file that we write begins with, if it can say so.
_HEADERS = dict.fromkeys((".v", ".hex", ".c", ".h"), HEADER) | {".core": FUSESOC_HEADER}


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
        header = _HEADERS.get(path.suffix)
        return _starts_with(path, header) if header else path.name in earlier

    names = [f"{name}.v", *testbench_files(name), fusesoc_file(name), *extras, MANIFEST]
    names += [weights_file(name)] * design.loads_weights
    guard_outputs((Path(folder, file) for file in names), is_ours=is_ours)


def _has_our_manifest(folder: PathName) -> bool:
    return _starts_with(Path(folder, MANIFEST), f'{{ "generator": "{GENERATOR}",')


def _earlier_export(folder: PathName) -> tuple[str | None, set[str]]:
    """The module that was exported to `folder`, and its files. A damaged manifest lists none."""
    if _has_our_manifest(folder):
        with suppress(*DAMAGE):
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
