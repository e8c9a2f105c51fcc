"""A float32 matrix product that skips the zeros of its left side."""

# Numba's code generation has no annotations.
# mypy: allow-untyped-calls, allow-untyped-decorators, disable-error-code="call-arg"

from functools import reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from tritbm.fixed.jit import compile_kernel
from tritbm.learn.units import Float32

STRIP = 64
"""Columns whose sums stay in registers. A batch's rows of them fit the first-level cache."""
_GROUP = 8


@compile_kernel
def add_sparse_product(left: Float32, right: Float32, total: Float32) -> None:
    """`total += left @ right`. `right` and `total` are contiguous, and at least a strip wide."""
    rows, width = total.shape
    # Each row's non-zero entries, and where their rows of `right` start, padded to whole groups.
    places = np.empty(rows * (left.shape[1] + _GROUP), np.uint32)
    factors = np.empty(len(places), np.float32)
    bounds = np.zeros(rows + 1, np.int64)
    count = np.uint64(0)
    for row in range(rows):
        for column in range(left.shape[1]):
            places[count], factors[count] = column * width, left[row, column]
            count += np.uint64(left[row, column] != 0)
        while count % _GROUP:
            places[count], factors[count] = 0, 0
            count += np.uint64(1)
        bounds[row + 1] = count

    for done in range(0, width, STRIP):
        first = min(done, width - STRIP)
        for row in range(rows):
            entries = bounds[row], bounds[row + 1]
            if entries[0] < entries[1]:
                _add_strip(total, right, places, factors, row * width, first, done, entries)


@intrinsic
def _add_strip(
    typing: Any,
    total: Any,
    right: Any,
    places: Any,
    factors: Any,
    row_start: Any,
    first: Any,
    done: Any,
    entries: Any,
) -> tuple[Any, Any]:
    """Adds one row's `entries` to its strip from column `first`, but not to those before `done`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[:4], arguments[:4], strict=True)
        total, right, places, factors = (
            context.make_array(kind)(context, builder, array).data for kind, array in arrays
        )
        row_start, first, done, entries = arguments[4:]
        index = first.type

        def strip_of(array: Any, row_start: Any) -> Any:
            return strip_at(builder, array, builder.add(row_start, first))

        def term(entry: Any) -> Any:
            factor, place = (builder.load(builder.gep(a, [entry])) for a in (factors, places))
            strip = builder.load(strip_of(right, builder.zext(place, index)), align=4)
            return builder.fmul(splat(builder, factor), strip, flags=["contract"])

        def add(augend: Any, addend: Any) -> Any:
            return builder.fadd(augend, addend, flags=["contract"])

        before = builder.load(strip_of(total, row_start), align=4)
        sums = cgutils.alloca_once_value(builder, before)
        start, stop = cgutils.unpack_tuple(builder, entries)
        with cgutils.for_range_slice(builder, start, stop, index(_GROUP)) as (entry, _):
            terms = [term(builder.add(entry, index(step))) for step in range(_GROUP)]
            # Two short chains of additions can overlap, where one long one could not.
            halves = reduce(add, terms[: _GROUP // 2]), reduce(add, terms[_GROUP // 2 :])
            builder.store(add(builder.load(sums), add(*halves)), sums)

        lane = ir.IntType(8)
        overlap = splat(builder, builder.trunc(builder.sub(done, first), lane))
        fresh = builder.icmp_signed(">=", ir.VectorType(lane, STRIP)(list(range(STRIP))), overlap)
        after = builder.select(fresh, builder.load(sums), before)
        builder.store(after, strip_of(total, row_start), align=4)

    return numba.void(total, right, places, factors, row_start, first, done, entries), generate


def strip_at(builder: Any, data: Any, start: Any) -> Any:
    """Generates a pointer to the strip of floats from `data[start]` on."""
    address = builder.gep(data, [start])
    return builder.bitcast(address, ir.VectorType(ir.FloatType(), STRIP).as_pointer())


def splat(builder: Any, value: Any) -> Any:
    """Generates a strip that has `value` in every lane."""
    empty, lane = ir.VectorType(value.type, STRIP)(None), ir.IntType(32)
    one = builder.insert_element(empty, value, lane(0))
    return builder.shuffle_vector(one, empty, ir.VectorType(lane, STRIP)(0))
