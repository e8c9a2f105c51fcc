"""Opens an export's folder, and checks that it is whole and of this model."""

import json
from pathlib import Path

from tritbm.errors import InputError, call
from tritbm.fixed.plan import ARITHMETIC_VERSION
from tritbm.io.atomic import PathName
from tritbm.network import TernaryNetwork
from tritbm_hw.export.exported import Export
from tritbm_hw.export.manifest import (
    DAMAGE,
    MANIFEST,
)
from tritbm_hw.kinds import core_kind
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.stream import Stream
from tritbm_hw.verilog import (
    check_name,
    code_lines,
)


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
    except DAMAGE as error:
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
