"""Dense layers on one instruction set: their packed arrays, and the kernel's outer loops."""

# Numba's types have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from tritbm.fixed.jit import Kernel, array_type, compile_kernel
from tritbm.fixed.plan import LayerPlan
from tritbm.fixed.simd.code import CACHE_LINE, Pointer, Value
from tritbm.fixed.simd.compiling import aligned, as_intrinsic, versioned
from tritbm.fixed.simd.instructions import SETS_BY_NAME, InstructionSet
from tritbm.fixed.simd.outputs import OutputStage
from tritbm.fixed.simd.stages import pack_stage
from tritbm.fixed.simd.sums import BLOCK, Block, pack_codes, scratch_bytes
from tritbm.samples import Bytes

_BYTE = np.dtype(np.uint8)


class PackedChain:
    """Dense layers, laid out for one instruction set. It does not keep their plans alive."""

    def __init__(self, plans: Sequence[LayerPlan], isa: InstructionSet) -> None:
        self.inputs, self.outputs = plans[0].inputs, plans[-1].units
        self.block, self.dtype = BLOCK, plans[-1].gives.dtype
        # In products for each sample. Even a tiny layer costs a vector of inputs and of units.
        self.work = sum((plan.inputs + 64) * (plan.units + 64) for plan in plans)
        *self._hidden, self._last = (_PackedLayer(plan, isa) for plan in plans)

    def run(self, samples: Bytes, out: NDArray[Any]) -> None:
        values = np.ascontiguousarray(samples)
        for layer in self._hidden:
            values = layer.run(values, np.empty((len(values), layer.units), _BYTE))
        self._last.run(values, out if self.dtype == _BYTE else out.view(_BYTE))


class _PackedLayer:
    def __init__(self, plan: LayerPlan, isa: InstructionSet) -> None:
        isa = isa.for_codes(int(np.abs(plan.codes).max()))
        self.units = plan.units
        stage = pack_stage(plan)
        self._constants = (
            plan.inputs,
            plan.units,
            aligned(pack_codes(plan.codes, isa)).view(np.int32),
            stage.finish,
            stage.arithmetic,
            aligned(stage.constants),
            stage.shift,
            stage.ceiling,
            aligned(stage.table),
        )
        self._scratch_bytes = scratch_bytes(plan.inputs, isa)
        self._kernel = _kernel(isa)

    def run(self, samples: Bytes, out: Bytes) -> Bytes:
        scratch = np.empty(self._scratch_bytes, _BYTE)
        self._kernel(samples, len(samples), out, scratch, self._constants)
        return out


def generate_layer(
    isa: InstructionSet,
    samples: Pointer,
    count: Value,
    out: Pointer,
    scratch: Pointer,
    inputs: Value,
    units: Value,
    codes: Pointer,
    finish: Value,
    arithmetic: Value,
    constants: Pointer,
    shift: Value,
    ceiling: Value,
    table: Pointer,
) -> None:
    """Generates the whole kernel: for each block of samples, each strip of units, each tile."""
    code = samples.code
    block = Block(isa, inputs, scratch)
    stage = OutputStage(isa, finish, arithmetic, constants, shift, ceiling, table, out)
    with code.loop(0, count, BLOCK) as first_row:
        rows = (count - first_row).at_most(BLOCK)
        listed = block.stage(samples + first_row * inputs, rows)
        is_sparse = block.pays_to_skip(listed, rows, units)
        tile_rows = is_sparse.choose(code.constant(1), isa.dense_rows)
        with (
            code.loop(0, units, isa.strip_units) as first_unit,
            code.loop(0, rows, tile_rows) as row,
        ):
            width = (units - first_unit).at_most(isa.strip_units)
            with code.either(is_sparse) as (sparse, dense):
                with sparse:
                    block.multiply_sparse(codes, row, first_unit, width)
                with dense:
                    block.multiply_dense(codes, row, first_unit, width)
            with code.loop(0, tile_rows.at_most(rows - row)) as offset:
                sample = first_row + row + offset
                sums = block.sums + offset * isa.strip_units
                stage.write(sums, first_unit, width, sample * units + first_unit)
                # The CPU foresees neither the jump to the next block nor the strided output.
                ahead = (first_unit < 1).choose(inputs, 0)
                with code.loop(0, ahead, CACHE_LINE) as at:
                    (samples + (sample + BLOCK) * inputs + at).prefetch()
                for line in range(0, isa.strip_units, CACHE_LINE):
                    (out + (sample + 8) * units + first_unit + line).prefetch()


_run_layer = as_intrinsic(lambda name, *operands: generate_layer(SETS_BY_NAME[name], *operands))


@cache
def _kernel(isa: InstructionSet) -> Kernel:
    name = isa.name

    def run(samples: Bytes, count: int, out: Bytes, scratch: Bytes, constants: Any) -> None:
        _run_layer(name, (samples, count, out, scratch, *constants))

    integers, table = array_type(types.int32, 1), array_type(types.uint8, 1)
    number = types.int64
    signature = types.void(
        array_type(types.uint8, 2),
        number,
        array_type(types.uint8, 2, writable=True),
        array_type(types.uint8, 1, writable=True),
        types.Tuple([number, number, integers, number, number, integers, number, number, table]),
    )
    return compile_kernel(versioned(run, name), signature, no_cfunc_wrapper=True)
