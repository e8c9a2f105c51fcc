"""A dense float32 matrix product for CPUs with AVX-512, whether or not their BLAS uses it.

Each sum is one chain of fused multiply-adds, as it is in OpenBLAS's AVX-512 kernels for up to
`LONGEST_SUM` terms. So the two give the same bytes.
"""

# Numba's code generation has no annotations.
# mypy: allow-untyped-calls, allow-untyped-decorators, disable-error-code="call-arg"

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from tritbm.fixed.jit import compile_kernel
from tritbm.learn.sparse import STRIP, splat, strip_at
from tritbm.learn.units import Float32

LONGEST_SUM = 320
TILE_ROWS = 6
"""So many strips of sums take 24 of the 32 registers."""


@compile_kernel
def transposed_product(first: Float32, second: Float32) -> Float32:
    """`first.T @ second`, for contiguous (N, I) and (N, J) whose result is a tile or larger."""
    (count, rows), width = first.shape, second.shape[1]
    total = np.empty((rows, width), np.float32)
    # The last tile each way overlaps the one before it.
    for top in range(0, rows, TILE_ROWS):
        for left in range(0, width, STRIP):
            corner = min(top, rows - TILE_ROWS), min(left, width - STRIP)
            _fill_tile(total, first, second, (count, rows, width), corner)
    return total


@intrinsic
def _fill_tile(
    typing: Any, total: Any, first: Any, second: Any, sizes: Any, corner: Any
) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[:3], arguments[:3], strict=True)
        total, first, second = (
            context.make_array(kind)(context, builder, array).data for kind, array in arrays
        )
        count, rows, width = cgutils.unpack_tuple(builder, arguments[3])
        top, left = cgutils.unpack_tuple(builder, arguments[4])
        own_rows = [builder.add(top, top.type(row)) for row in range(TILE_ROWS)]

        def place(row: Any, length: Any, column: Any) -> Any:
            return builder.add(builder.mul(row, length), column)

        zeros = ir.VectorType(ir.FloatType(), STRIP)(0.0)
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in own_rows]
        with cgutils.for_range(builder, count) as sample:
            strip = strip_at(builder, second, place(sample.index, width, left))
            strip = builder.load(strip, align=4)
            for row, held in zip(own_rows, sums, strict=True):
                factor = builder.load(builder.gep(first, [place(sample.index, rows, row)]))
                term = builder.fmul(splat(builder, factor), strip, flags=["contract"])
                builder.store(builder.fadd(builder.load(held), term, flags=["contract"]), held)
        for row, held in zip(own_rows, sums, strict=True):
            strip = strip_at(builder, total, place(row, width, left))
            builder.store(builder.load(held), strip, align=4)

    return numba.void(total, first, second, sizes, corner), generate
