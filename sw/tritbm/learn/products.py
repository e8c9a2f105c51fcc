"""Matrix products: by BLAS, or by skipping zeros where that is faster, as for handwriting."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from tritbm.fixed.jit import target_features
from tritbm.learn.dense import LONGEST_SUM, transposed_product
from tritbm.learn.sparse import STRIP, add_sparse_product
from tritbm.learn.units import Float32

_DENSEST = 0.3
_GLIMPSE = 8192
_NARROWEST = 2 * STRIP
# Skipping zeros reads the right-hand matrix many times over, so it must stay in the cache.
_LARGEST = 1 << 20
# About a fifth of a millisecond. BLAS would share far less among its threads, and on a busy machine
# each call then waits many times as long for them.
_FEWEST_SHARED_PRODUCTS = 1 << 23
_thread_pools = cache(ThreadpoolController)


def blas_threads_for(products: int) -> AbstractContextManager[object]:
    """Keeps BLAS to one thread, if a step has too few `products` to share."""
    limit = 1 if products < _FEWEST_SHARED_PRODUCTS else None
    limiter: AbstractContextManager[object] = _thread_pools().limit(limits=limit, user_api="blas")
    return limiter


def product(left: Float32, right: Float32) -> Float32:
    """`left @ right`."""
    if not _pays_to_skip_zeros(left, right):
        return left @ right
    total = np.zeros((len(left), right.shape[1]), np.float32)
    add_sparse_product(left, right, total)
    return total


def correlations(pairs: Sequence[tuple[Float32, Float32]]) -> Float32:
    """The sum (I, J) of `first.T @ second` over pairs of shapes (N, I) and (N, J)."""
    (first, second), *others = pairs
    if others and _pays_to_skip_zeros(first.T, second):
        total = np.ascontiguousarray(correlations(others), np.float32)
        add_sparse_product(first.T, second, total)
        return total
    if others:
        # Stacked, the products and their sum are one call to BLAS.
        first, second = (np.vstack(side) for side in zip(*pairs, strict=True))
    if _suits_tiles(first, second) and not _pays_to_skip_zeros(first.T, second):
        return np.asarray(transposed_product(*map(np.ascontiguousarray, (first, second))))
    return product(first.T, second)


def _suits_tiles(first: Float32, second: Float32) -> bool:
    large = min(first.shape[1], second.shape[1]) >= _NARROWEST and len(first) <= LONGEST_SUM
    return large and first.dtype == second.dtype == np.float32 and _has_wide_registers()


@cache
def _has_wide_registers() -> bool:
    return "avx512f" in target_features()


def _pays_to_skip_zeros(left: Float32, right: Float32) -> bool:
    if min(right.shape[1], max(left.shape)) < _NARROWEST or right.size > _LARGEST:
        return False
    if not (right.flags.c_contiguous and left.dtype == right.dtype == np.float32):
        return False
    glimpse = left.ravel(order="K")[:_GLIMPSE]
    return bool(np.count_nonzero(glimpse != 0) < _DENSEST * len(glimpse))
