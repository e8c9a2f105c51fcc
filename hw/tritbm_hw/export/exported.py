"""A core on disk, as its manifest describes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tritbm_hw.design import Design
from tritbm_hw.export.manifest import MANIFEST, listed_files
from tritbm_hw.export.wrapper import Wrapper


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
