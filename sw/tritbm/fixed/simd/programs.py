"""Turns layers into lists of bits to count, and says where that beats multiplying.

A *plane* is one bit of one value, for a whole block of samples. A sum is then a count of planes:
each bit of a code, with each bit of its input, is a *term* that is worth a signed power of two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan, SteppedPlan, signed_bits
from tritbm.layers.trits import Codes
from tritbm.samples import Integers

COUNT_BITS = 9
"""Signed. A *run* is the terms of one unit and one power of two that are counted together."""
BATCHES = (16, 4)
"""The terms that go through the adders at a time."""
COLUMNS = 32
"""The values whose planes are made at a time."""
NO_TERM = -1

_LONGEST_RUN = (1 << COUNT_BITS - 1) - BATCHES[-1]
_MOST_SUM_BITS = 31
# Units are compared within groups of this many, and only where this share of the codes is not 0.
_NEIGHBOURS, _LEAST_DENSITY = 256, 1 / 8
# Measured, for each sample, in the products that the multiplying kernel does in the same time.
_RUN, _THRESHOLD, _INPUT_PLANE, _LEVEL, _SUM = 30, 10, 8, 30, 100


@dataclass(frozen=True)
class Program:
    """How to count one layer's sums.

    The units take turns in `order`. Each starts from the sum before it, times its entry in
    `factors`, and counts only the `codes` (I, turns) that are then missing. That more than halves
    the terms of a layer whose codes are all ±1.
    """

    plan: LayerPlan
    order: Integers
    factors: Integers
    codes: Codes

    @property
    def sum_bits(self) -> int:
        """Signed, with room for a threshold that no sum reaches."""
        return signed_bits(int(self.plan.sum_min.min()), int(self.plan.sum_max.max()) + 1)

    @property
    def stride(self) -> int:
        """The planes from one bit of an input to its next."""
        return -(-self.plan.inputs // COLUMNS) * COLUMNS

    @cached_property
    def work(self) -> int:
        bits, sizes = self.plan.takes.bits, np.abs(self.codes)
        powers = np.bitwise_count(np.bitwise_or.reduce(sizes, axis=0))
        runs = int((powers[powers > 0] + (bits - 1)).sum())
        thresholds = self.plan.thresholds.size if isinstance(self.plan, SteppedPlan) else 0
        return bits * int(np.bitwise_count(sizes).sum()) + _RUN * runs + _THRESHOLD * thresholds

    def lists(self) -> tuple[Integers, Integers, Integers]:
        """Each turn's unit, factor and number of runs; the runs; and the planes of their terms.

        A run is its power of two, then the numbers of its negative and its positive terms. Each of
        those lists is filled up to whole batches with `NO_TERM`.
        """
        turn, power, is_positive, plane = self._terms()
        # Sums wrap, so a term beyond their bits changes nothing.
        kept = power < self.sum_bits
        signed = ((turn * _MOST_SUM_BITS + power) * 2 + is_positive)[kept]
        order = np.argsort(signed, kind="stable")
        signed, plane = signed[order], plane[kept][order]
        part, place = np.divmod(np.arange(len(signed)) - signed.searchsorted(signed), _LONGEST_RUN)
        parts = part.max(initial=0) + 1
        names, run = np.unique(signed // 2 * parts + part, return_inverse=True)
        own_list = 2 * run + signed % 2
        lengths = -(-np.bincount(own_list, minlength=2 * len(names)) // BATCHES[-1]) * BATCHES[-1]
        planes = np.full(lengths.sum(), NO_TERM)
        planes[(lengths.cumsum() - lengths)[own_list] + place] = plane
        turns, powers = np.divmod(names // parts, _MOST_SUM_BITS)
        runs = np.column_stack([powers, lengths.reshape(-1, 2)])
        run_counts = np.bincount(turns, minlength=self.plan.units)
        return np.column_stack([self.order, self.factors, run_counts]), runs, planes

    def _terms(self) -> list[NDArray[Any]]:
        turn, source = np.nonzero(self.codes.T)
        codes = self.codes[source, turn]
        digits = np.arange(int(np.abs(codes).max(initial=0)).bit_length())
        term, digit = np.nonzero(np.abs(codes)[:, None] >> digits & 1)
        bit = np.arange(self.plan.takes.bits)[:, None]
        fields = turn[term], digit + bit, codes[term] > 0, bit * self.stride + source[term]
        return [field.ravel() for field in np.broadcast_arrays(*fields)]


def program_for(plan: LayerPlan) -> Program:
    codes, units = plan.codes.astype(np.int16), np.arange(plan.units)
    alone = Program(plan, units, 0 * units, codes)
    if np.count_nonzero(codes) < _LEAST_DENSITY * codes.size:
        return alone
    groups = np.split(units, units[_NEIGHBOURS::_NEIGHBOURS])
    order, factors = np.transpose([turn for group in groups for turn in _turns(codes, group)])
    missing = codes[:, order] - factors.astype(np.int16) * codes[:, np.roll(order, 1)]
    return min(alone, Program(plan, order, factors, missing), key=lambda program: program.work)


def _turns(codes: Codes, units: Integers) -> Iterator[tuple[int, int]]:
    """Each unit with its factor. Next is always the one that gains most from the present sum."""
    signs = np.sign(codes[:, units]).astype(np.float32)
    is_set = np.abs(signs)
    agreement, shared = signs.T @ signs, is_set.T @ is_set
    # A term is saved where two codes are equal, and one is added where only the first is not 0.
    savings = (shared + np.abs(agreement)) / 2 - (shared.diagonal()[:, None] - shared)
    present, factor = 0, 0
    for _ in units:
        yield units[present], factor
        savings[:, present] = -np.inf
        pair = present, int(savings[present].argmax())
        present, factor = pair[1], int(np.sign(agreement[pair])) if savings[pair] > 0 else 0


def work_of(programs: Sequence[Program]) -> int:
    """In products for each sample, with the making of planes and of outputs."""
    first, last = programs[0].plan, programs[-1].plan
    output = _LEVEL if isinstance(last, SteppedPlan) else _SUM
    ends = _INPUT_PLANE * first.inputs * first.takes.bits + output * last.units
    return ends + sum(program.work for program in programs)


def cheap_programs(plans: Sequence[LayerPlan], products: Sequence[int]) -> list[Program]:
    """As many of the first layers as save the most, given what multiplying each would take."""
    programs: list[Program] = []
    for plan, rival in zip(plans, products, strict=True):
        # A neighbour's sum about halves the terms, unless units are nearly copies of each other.
        if np.count_nonzero(plan.codes) * plan.takes.bits > 2 * rival:
            break
        if (program := program_for(plan)).sum_bits > _MOST_SUM_BITS:
            break
        programs.append(program)
        # Only thresholds give the next layer its planes.
        if not isinstance(plan, SteppedPlan):
            break
    savings = [sum(products[:n]) - work_of(programs[:n]) for n in range(1, len(programs) + 1)]
    return programs[: int(np.argmax([0, *savings]))]
