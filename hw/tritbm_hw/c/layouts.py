"""The ways to keep a dense layer's codes in constant memory.

Each sums *columns* of codes. A unit has one for each of the layout's `planes`: either its whole
codes, or each of their trits, the highest first.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan
from tritbm.samples import Integers
from tritbm_hw.c.text import narrowest

GROUP = 4
"""The inputs whose codes share a byte, and the columns that one turn of the inner loop sums."""


def padded(count: int, step: int = GROUP) -> int:
    return -(-count // step) * step


def _trit_columns(plan: LayerPlan) -> NDArray[np.int8]:
    return plan.planes[::-1].transpose(1, 2, 0).reshape(plan.inputs, -1)


@dataclass(frozen=True, eq=False)
class Packed:
    """`codes` (groups, columns): a byte says where a column's sum lies in its group's table."""

    codes: Integers
    planes: int
    template: ClassVar[str] = "packed"

    @classmethod
    def of(cls, plan: LayerPlan) -> Self:
        columns = _trit_columns(plan)
        whole = np.pad(columns, [(0, padded(size) - size) for size in columns.shape])
        digits = whole.reshape(-1, GROUP, whole.shape[1]) + 1
        entries = np.einsum("gdc,d->gc", digits, 3 ** np.arange(GROUP))
        # An entry is an int16, and an offset in bytes spares the inner loop a shift.
        return cls(2 * entries, plan.trits)

    @property
    def size(self) -> int:
        return self.codes.size


@dataclass(frozen=True, eq=False)
class Listed:
    """Column c adds `sources[bounds[2c]:bounds[2c + 1]]`, and subtracts the run after those."""

    sources: Integers
    bounds: Integers
    planes: int
    template: ClassVar[str] = "listed"

    @classmethod
    def of(cls, plan: LayerPlan) -> Self:
        columns = _trit_columns(plan)
        runs = np.stack([columns.T > 0, columns.T < 0], axis=1).reshape(-1, len(columns))
        sources = np.nonzero(runs)[1]
        bounds = np.cumsum([0, *runs.sum(axis=1)])
        # C has no empty arrays.
        return cls(sources if sources.size else np.zeros(1, int), bounds, plan.trits)

    @property
    def size(self) -> int:
        return narrowest(self.sources).nbytes + narrowest(self.bounds).nbytes


@dataclass(frozen=True, eq=False)
class Whole:
    """`codes` (columns, inputs) are multiplied as they are, four columns at a time."""

    codes: Integers
    planes: ClassVar[int] = 1
    template: ClassVar[str] = "whole"

    @classmethod
    def of(cls, plan: LayerPlan) -> Self:
        spare = padded(plan.units) - plan.units
        return cls(np.pad(plan.codes.T.astype(np.int64), ((0, spare), (0, 0))))

    @property
    def size(self) -> int:
        return narrowest(self.codes).nbytes


Layout = Whole | Packed | Listed


def smallest_layout(plan: LayerPlan) -> Layout:
    """Whole codes win from four trits, and lists where nearly all codes are 0."""
    layouts: list[Layout] = [Whole.of(plan), Packed.of(plan), Listed.of(plan)]
    return min(layouts, key=lambda layout: layout.size)
