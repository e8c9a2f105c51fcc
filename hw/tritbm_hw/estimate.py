"""A core's speed and size at a glance, with no simulation and no synthesis."""

from dataclasses import asdict, dataclass
from math import ceil
from typing import Any

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.fixed.wired_size import USUAL_LUT_INPUTS
from tritbm.notices import Notify, say_nothing
from tritbm.samples import Bytes
from tritbm.text import table
from tritbm_hw.capacity import board_resources
from tritbm_hw.chips.resources import Resources
from tritbm_hw.design import Design
from tritbm_hw.search import Request
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.timing import Pace, idle_latencies, schedule, spell_time, typical_period, worst_case


@dataclass(frozen=True)
class DataPace:
    """Samples sent back to back. `latency` is their mean, had each found the core idle."""

    samples: int
    cycles: int
    latency: float

    @property
    def cycles_per_sample(self) -> float:
        return self.cycles / self.samples


@dataclass(frozen=True, repr=False)
class Estimate:
    """A core's exact cycles and its predicted size. It prints as tables.

    Attributes
    ----------
    design, request : the core, and what it was chosen for.
    resources : `luts`, `brams`, `dsps` and `sprams`. With a board, they include its link.
    worst_case : `cycles_per_sample` and `latency`, when no input of any layer is zero.
    assumed_period : the cycles a sample at the request's density.
    data : `cycles_per_sample` and `latency` on the samples, if any were given.
    """

    design: Design
    request: Request
    resources: Resources
    worst_case: Pace
    assumed_period: float
    data: DataPace | None

    def rate(self, cycles_per_sample: float) -> float:
        """Samples a second, at the clock that the request assumes."""
        return self.request.cycles_per_second / cycles_per_sample

    def to_json(self) -> dict[str, Any]:
        def speed(period: float) -> dict[str, float]:
            return {"cycles_per_sample": period, "rate": self.rate(period)}

        board, data = self.request.board, self.data
        return {
            "core": self.design.kind,
            "folding": self.design.to_json(),
            "flags": self.design.describe(),
            "board": board and board.name,
            "family": self.request.chip.family.name if self._is_for_the_chip else None,
            "clock_mhz": self.request.cycles_per_second / 1e6,
            **asdict(self.resources),
            "worst_case": asdict(self.worst_case) | speed(self.worst_case.cycles_per_sample),
            "density_is_guess": self.request.density_is_guess,
            "assumed": {"density": self.request.density, **speed(self.assumed_period)},
            "data": data and asdict(data) | speed(data.cycles_per_sample),
            "streaming": self._stream(),
            "layers": list(map(asdict, self.design.layer_cycles)),
        }

    def __repr__(self) -> str:
        heading = f"{self.design.label}: {self.design.describe()}"
        return "\n\n".join([heading, *self._layers(), self._speed(), *self._rows(), self._size()])

    def _stream(self) -> dict[str, Any] | None:
        if not isinstance(design := self.design, StreamingDesign):
            return None
        return design.describe_stream() | {
            "row_rate": int(self.rate(design.cycles_per_row)),
            "front_end": asdict(design.front_end_resources(self.request.chip.family)),
        }

    def _rows(self) -> list[str]:
        if not (facts := self._stream()):
            return []
        own = facts["front_end"]
        return [
            f"Highest row rate: {facts['row_rate']:,} rows a second, or one every "
            f"{facts['cycles_per_row']:,} cycles, on any data.\nA sample is a window of "
            f"{facts['window']:,} rows, every {facts['stride']:,}. Its latency counts from its "
            f"last row.\nThe front end takes about {own['luts']:,} of the LUTs below, and "
            f"{own['brams']:,} of the block RAMs."
        ]

    def _layers(self) -> list[str]:
        rows = [
            [f"{number} {layer.name}", f"{layer.cycles:,}", f"{layer.busy:.0%}"]
            for number, layer in enumerate(self.design.layer_cycles)
        ]
        return [table([["Layer", "Cycles", "Array busy"], *rows])] if rows else []

    def _speed(self) -> str:
        def row(label: str, period: float, latency: float | None = None) -> list[str]:
            shown = "" if latency is None else f"{latency:,.0f}"
            return [label, f"{period:,.1f}", f"{self.rate(period):,.0f}", shown]

        clock = self.request.cycles_per_second / 1e6
        rows = [
            ["Input", "Cycles a sample", f"Samples a second at {clock:g} MHz", "Latency, cycles"],
            row("Worst case", self.worst_case.cycles_per_sample, self.worst_case.latency),
        ]
        if self.design.fixed_pace:
            time = spell_time(self.worst_case.latency / clock)
            rows[1][0], rows[1][-1] = "Any", f"{rows[1][-1]} ({time})"
        elif data := self.data:
            rows.append(row(f"{data.samples:,} samples", data.cycles_per_sample, data.latency))
        elif self.request.density < 1:
            rows.append(row(f"{self.request.density:.0%} non-zero", self.assumed_period))
        if self.design.fixed_pace or self.data or not self.request.density_is_guess:
            return table(rows)
        reason = "the model does not record its data's density"
        if self.design.reloadable:
            reason = "a later model's data may have no zeros"
        return (
            f"{table(rows)}\nCount on the worst case, "
            f"{self.rate(self.worst_case.cycles_per_sample):,.0f} samples a second: {reason}.\n"
            "The folding was chosen for a guess. If you know the share of non-zero inputs, "
            f"give {parameter('density')}."
        )

    @property
    def _is_for_the_chip(self) -> bool:
        return self.request.lut_inputs in (None, USUAL_LUT_INPUTS)

    def _size(self) -> str:
        chip, used = self.request.chip, self.resources.by_name()
        if not self._is_for_the_chip:
            sizes = [f"{count:,} {name}" for name, count in used.items() if count]
            return (
                f"Estimated: {', '.join(sizes)}, for a chip whose LUTs have "
                f"{self.request.lut_inputs} inputs.\n"
                "The clock is assumed: check it in that chip's own tools."
            )
        heading = "Estimated, with the UART link" if self.request.board else "Estimated"
        rows = [
            [name, f"{used[name]:,}", f"{used[name] / there:.0%} of {there:,}"]
            for name, there in chip.capacity.by_name().items()
            if there
        ]
        return table([["Resource", heading, f"On the {chip.name}"], *rows])


def estimate(
    design: Design, request: Request, samples: Bytes | None = None, notify: Notify = say_nothing
) -> Estimate:
    """Estimates `design` for the request's board and clock, and times `samples` (N, I) on it."""
    board, data = request.board, None
    resources = board_resources(design, board) if board else design.resources(request.chip.family)
    if samples is not None:
        if not len(samples):
            raise InputError("there are no samples to count the cycles for. Give some, or no data.")
        latency = float(idle_latencies(design, samples).mean())
        data = DataPace(len(samples), schedule(design, samples).cycles, latency)
        rate = request.cycles_per_second / data.cycles_per_sample
        density = np.count_nonzero(design.plan.first_levels(samples)) / samples.size
        if (
            rate < (request.target_rate or 0)
            and density > request.density
            and not design.fixed_pace
        ):
            notify(
                f"This data runs at {rate:,.0f} samples a second, under the target: it is denser "
                f"than assumed. Add {parameter('density', ceil(100 * density) / 100)}."
            )
    period = typical_period(design, request.density)
    return Estimate(design, request, resources, worst_case(design), period, data)
