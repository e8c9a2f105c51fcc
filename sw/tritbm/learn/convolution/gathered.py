"""A float32 matrix product whose left matrix and result are scattered through other arrays.

A convolution's patches are then never copied out, and the one kernel serves for its sums and for
both of its gradients.
"""

# Numba's code generation has no annotations.
# mypy: allow-untyped-calls

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from tritbm.fixed.jit import Kernel, array_type, compile_kernel, target_features
from tritbm.fixed.simd.code import I32, Pointer, Value, Variable
from tritbm.fixed.simd.compiling import as_intrinsic, versioned
from tritbm.samples import Integers

WIDTH = 16
"""The columns that are summed together."""

# So many rows of the right matrix stay in the cache while every row of the left goes by.
_MOST_TERMS = 320
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)


def add_product(
    left: NDArray[np.float32],
    left_rows: Integers,
    left_columns: Integers,
    right: NDArray[np.float32],
    out: NDArray[np.float32],
    out_rows: Integers,
    out_blocks: Integers,
) -> None:
    """Adds `Σₖ left[left_rows[i] + left_columns[k]] · right[k, b · WIDTH + n]` to
    `out[out_rows[i] + out_blocks[b] + n]`, with `left` and `out` taken as flat.

    Nothing is checked: `right` must have whole blocks of columns, and `out` room for them.
    """
    sizes = len(left_rows), len(left_columns), len(out_blocks)
    flat = (array.reshape(-1).view(np.int32) for array in (left, right, out))
    _kernel()((*flat, left_rows, left_columns, out_rows, out_blocks, *sizes))


def _generate(
    tile_name: str,
    left: Pointer,
    right: Pointer,
    out: Pointer,
    left_rows: Pointer,
    left_columns: Pointer,
    out_rows: Pointer,
    out_blocks: Pointer,
    rows: Value,
    terms: Value,
    blocks: Value,
) -> None:
    code, tile = rows.code, range(int(tile_name))

    def floats(bits: Value) -> Value:
        return Value(code, code.builder.bitcast(bits.ir, _FLOATS))

    with (
        code.loop(0, terms, _MOST_TERMS) as first_term,
        code.loop(0, rows, len(tile)) as row,
        code.loop(0, blocks) as block,
    ):
        starts = [left + (left_rows + (row + n).at_most(rows - 1)).load() for n in tile]
        totals = [Variable(floats(code.constant(0, I32, WIDTH))) for _ in tile]
        with code.loop(first_term, terms.at_most(first_term + _MOST_TERMS)) as term:
            column = (left_columns + term).load()
            weights = floats((right + (term * blocks + block) * WIDTH).load(WIDTH))
            for start, total in zip(starts, totals, strict=True):
                factor = floats((start + column).load().splat(WIDTH))
                name = f"llvm.fmuladd.v{WIDTH}f32"
                total.value = code.call(name, _FLOATS, factor, weights, total.value)
        for n, total in zip(tile, totals, strict=True):
            with code.builder.if_then((row + n < rows).ir, likely=True):
                target = out + (out_rows + row + n).load() + (out_blocks + block).load()
                more = code.builder.fadd(floats(target.load(WIDTH)).ir, total.value.ir)
                target.store(Value(code, more))


_run = as_intrinsic(_generate)


@cache
def _kernel() -> Kernel:
    # As many rows as keep the multipliers busy, and their sums in registers.
    tile_name = "8" if "avx512f" in target_features() else "6"

    def run(operands: Any) -> None:
        _run(tile_name, operands)

    bits, places = array_type(types.int32, 1), array_type(types.int64, 1)
    operands = [bits, bits, array_type(types.int32, 1, writable=True), *[places] * 4]
    signature = types.void(types.Tuple([*operands, *[types.int64] * 3]))
    return compile_kernel(versioned(run, "gathered_product"), signature, no_cfunc_wrapper=True)
