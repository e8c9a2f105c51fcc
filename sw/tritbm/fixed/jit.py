"""Compiles functions with numba, and keeps their machine code on disk wherever that is possible."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core.registry import cpu_target

Kernel = Callable[..., Any]


def compile_kernel(function: Kernel, signature: Any = None, **options: Any) -> Kernel:
    """`numba.njit` without the GIL. It compiles now if given a signature, else on first use."""
    return _cached(partial(numba.njit, signature, nogil=True, **options), function)


def compile_callback(function: Kernel, signature: Any) -> Kernel:
    """`numba.cfunc`, which a kernel can call by its `address`."""
    return _cached(partial(numba.cfunc, signature), function)


def _cached(compiler: Callable[..., Callable[[Kernel], Kernel]], function: Kernel) -> Kernel:
    try:
        return compiler(cache=True)(function)
    except (RuntimeError, OSError):
        # Numba raises these when it finds no writable folder for its cache, or the disk is full.
        return compiler()(function)


def array_type(dtype: Any, dimensions: int, *, writable: bool = False) -> Any:
    """A contiguous array in a signature. A read-only one accepts writable arrays too."""
    return numba.types.Array(dtype, dimensions, "C", readonly=not writable)


def target_features() -> frozenset[str]:
    """The CPU features that numba compiles for: the host's, unless its settings say otherwise."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return frozenset(name[1:] for name in features.split(",") if name.startswith("+"))
