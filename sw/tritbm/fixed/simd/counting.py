"""A step that counts bits: dense layers of few levels or few codes, on a block of samples at once.

Each bit of a register belongs to another sample, so five logical instructions are a full adder for
all of them, and a code of zero costs nothing. Hidden values stay as planes from layer to layer.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tritbm.fixed.plan import SteppedPlan
from tritbm.fixed.simd.code import CACHE_LINE, I8, I32, I64, Pointer, Value, Variable
from tritbm.fixed.simd.instructions import LANES, InstructionSet
from tritbm.fixed.simd.outputs import OutputStage
from tritbm.fixed.simd.planes import GROUPS, transpose_bit
from tritbm.fixed.simd.programs import BATCHES, COLUMNS, COUNT_BITS, NO_TERM, Program, work_of
from tritbm.fixed.simd.stages import pack_stage
from tritbm.fixed.simd.steps import Step

_WORD_BITS = 32
_FINISHED_SUMS = 512
# For each cache line of the next block. More often stalls the adders, and less leaves lines out.
_TERMS_PER_FETCH = 5
# The scratch starts with these planes: one of zeros, and those of the present unit's sum.
_SUM, _INPUTS = 1, 1 + _WORD_BITS


class _Layer(NamedTuple):
    """Places count planes. Sums carry a bias of half their range, so they compare as unsigned.

    A unit's output is its level if it has `thresholds`, and otherwise its sum.
    """

    units: Any
    sum_bits: Any
    thresholds: Any
    out_place: Any
    bit_stride: Any
    unit_stride: Any


class _Fields(NamedTuple):
    """`layers` holds `_Layer`s. The four lists after it are int32, and run through all layers.

    `masks` has, for each bit of each threshold, −1 where it is clear. `terms` counts in bytes.
    The output stage takes the sums of `together` samples as one row.
    """

    inputs: Any
    input_bits: Any
    spare_place: Any
    together: Any
    layer_count: Any
    layers: Any
    turns: Any
    runs: Any
    terms: Any
    masks: Any


def _block(isa: InstructionSet) -> int:
    return max(isa.bits, 8 * COLUMNS)


def counting_step(programs: Sequence[Program], isa: InstructionSet) -> Step:
    block, first, last = _block(isa), programs[0].plan, programs[-1].plan
    layers, lists, place = [], [], _INPUTS
    for program, above in zip(programs, [*programs[1:], None], strict=True):
        plan, bits = program.plan, program.sum_bits
        turns, runs, planes = program.lists()
        terms = np.where(planes == NO_TERM, 0, place + planes) * (block // 8)
        place += program.stride * plan.takes.bits
        steps = plan.thresholds if isinstance(plan, SteppedPlan) else np.zeros((0, plan.units), int)
        thresholds = steps.T[program.order]
        masks = (thresholds[..., None] + (1 << bits - 1) >> np.arange(bits) & 1) - 1
        out_bits = plan.gives.bits if masks.size else bits
        strides = (above.stride, 1) if above else (1, out_bits)
        layers.append(_Layer(plan.units, bits, thresholds.shape[1], place, *strides))
        lists.append([turns, runs, terms, masks])
    place += out_bits * (last.units + GROUPS)
    together = max(1, _FINISHED_SUMS // last.units)
    joined = (np.concatenate(own, axis=None).astype(np.int32) for own in zip(*lists, strict=True))
    numbers = first.inputs, first.takes.bits, place, together, len(layers)
    given = *_Fields(*numbers, np.array(layers, np.int64), *joined), *pack_stage(last, together)
    entering = (block + GROUPS) * programs[0].stride
    leaving = (block * -(-out_bits // 8) + 4) * (last.units + 2 * GROUPS) + 8 * _FINISHED_SUMS
    scratch = place * block // 8 + max(entering, leaving) + CACHE_LINE
    work = work_of(programs)
    return Step(generate_counts, isa, given, last.units, scratch, block, work, counts_bits=True)


def generate_counts(
    isa: InstructionSet,
    given: Pointer,
    samples: Pointer,
    count: Value,
    lowest_bit: Value,
    out: Pointer,
    scratch: Pointer,
) -> None:
    code, size = count.code, len(_Fields._fields)
    fields, stage = _Fields(*given.load_each(size)), OutputStage.read(isa, given + size, out)
    planes = _Planes(scratch.on_next_line(), _block(isa))

    def layer(index: Value) -> _Layer:
        size = len(_Layer._fields)
        return _Layer(*(fields.layers.as_pointer(I64) + index * size).load_each(size))

    planes[0] = planes.zeros
    with code.loop(0, count, planes.block) as first:
        rows, left = samples + first * fields.inputs, (count - first) * fields.inputs
        _make_planes(fields, rows, left, lowest_bit, planes)
        counter = _Counter(fields, planes, rows + fields.inputs * planes.block)
        with code.loop(0, fields.layer_count) as index:
            counter.count_layer(layer(index))
        now = (count - first).at_most(planes.block)
        _write_outputs(layer(fields.layer_count - 1), fields, planes, stage, first, now)


class _Planes:
    """The scratch, as a list of planes."""

    def __init__(self, start: Pointer, block: int) -> None:
        self.start, self.block, self.size = start, block, block // 8
        self.zeros = start.code.constant(0, I32, block // _WORD_BITS)

    def at(self, place: Value | int) -> Pointer:
        return self.start + place * self.size

    def load(self, address: Pointer) -> Value:
        return address.view(I32).load(self.zeros.lanes)

    def __getitem__(self, place: Value | int) -> Value:
        return self.load(self.at(place))

    def __setitem__(self, place: Value | int, plane: Value) -> None:
        self.at(place).store(plane)


def _make_planes(
    fields: _Fields, rows: Pointer, left: Value, lowest_bit: Value, planes: _Planes
) -> None:
    """`left` is the bytes that may be read at `rows`. Samples past them give sums nobody reads."""
    code, inputs, spare = left.code, fields.inputs, planes.at(fields.spare_place)
    stride = inputs.round_up(COLUMNS)
    copy, source = spare + stride * GROUPS, Variable(rows.address)
    with code.when(left < inputs * (planes.block - 1) + stride):
        copy.copy_from(rows, left)
        source.value = copy.address
    with code.loop(0, planes.size, GROUPS) as group, code.loop(0, fields.input_bits) as bit:
        first = source.value.as_pointer(I8) + group * 8 * inputs
        target = planes.at(bit * stride + _INPUTS) + group
        own = lowest_bit + bit
        transpose_bit(first, 8, inputs, inputs * 8, inputs, own, target, planes.size, spare)


class _Cursor:
    """Reads a list of int32 from its start to its end."""

    def __init__(self, address: Value) -> None:
        self._address = Variable(address)

    def take(self, count: int = 1) -> list[Value]:
        first = self._address.value.as_pointer(I32)
        self._address.value = (first + count).address
        return [number.to(I64, signed=False) for number in first.load_each(count)]


def _full_adder(a: Value, b: Value, c: Value) -> tuple[Value, Value]:
    """The sum and the carry. `b` is read once, so it need not be in a register."""
    either = a ^ b
    return either ^ c, (a ^ c) & either ^ a


class _Counter:
    """Goes through the lists once, for one block. Meanwhile it fetches the samples at `ahead`."""

    def __init__(self, fields: _Fields, planes: _Planes, ahead: Pointer) -> None:
        lists = fields.turns, fields.runs, fields.terms, fields.masks
        self._turns, self._runs, self._terms, self._masks = map(_Cursor, lists)
        self._planes, self._code = planes, ahead.code
        self._ahead = Variable(ahead.address)
        self._last_ahead = ahead.address + fields.inputs * planes.block
        self._count = self._code.stack(I8, COUNT_BITS * planes.size)

    def count_layer(self, layer: _Layer) -> None:
        code, planes = self._code, self._planes
        with code.loop(0, layer.units):
            unit, factor, runs = self._turns.take(3)
            self._scale_sum(factor.to(I32), layer.sum_bits)
            with code.loop(0, runs):
                self._add_run(layer.sum_bits)
            with code.loop(1, layer.thresholds + 1) as level:
                self._compare(layer, unit, level)
            with code.when(layer.thresholds.equals(0)), code.loop(0, layer.sum_bits) as bit:
                planes[layer.out_place + unit * layer.unit_stride + bit] = planes[bit + _SUM]

    def _scale_sum(self, factor: Value, sum_bits: Value) -> None:
        """By −1, 0 or 1. The bias is its own negative, as sums wrap."""
        code, planes = self._code, self._planes
        with code.when(factor.equals(0)), code.loop(0, sum_bits) as bit:
            planes[bit + _SUM] = bit.equals(sum_bits - 1).choose(~planes.zeros, 0)
        lower_bits = Variable(planes.zeros)
        with code.when(factor < 0), code.loop(0, sum_bits) as bit:
            planes[bit + _SUM] ^= lower_bits.value
            lower_bits.value |= planes[bit + _SUM]

    def _add_run(self, sum_bits: Value) -> None:
        code, planes = self._code, self._planes
        power, negative, positive = self._runs.take(3)
        count = [Variable(planes.zeros) for _ in range(COUNT_BITS)]
        self._count_terms(count, negative)
        # This gives −count − 1. The carry below puts the 1 back.
        for bit in count:
            bit.value = ~bit.value
        self._count_terms(count, positive)
        for index, bit in enumerate(count):
            (self._count + index * planes.size).store(bit.value)
        carry = Variable(~planes.zeros)
        with code.loop(power, sum_bits) as at:
            own = planes.load(self._count + (at - power).at_most(COUNT_BITS - 1) * planes.size)
            planes[at + _SUM], carry.value = _full_adder(planes[at + _SUM], own, carry.value)

    def _count_terms(self, count: Sequence[Variable], terms: Value) -> None:
        """Harley and Seal's tree of adders, which needs one for each term."""

        def carry_of(bits: int) -> Value:
            if not bits:
                return self._planes.load(self._planes.start + self._terms.take()[0])
            low = count[bits - 1]
            low.value, carry = _full_adder(carry_of(bits - 1), carry_of(bits - 1), low.value)
            return carry

        for batch in BATCHES:
            with self._code.loop(0, terms // batch):
                self._fetch_ahead(batch // _TERMS_PER_FETCH)
                carry = carry_of(bits := batch.bit_length() - 1)
                for high in count[bits:]:
                    high.value, carry = high.value ^ carry, high.value & carry
            terms &= batch - 1

    def _fetch_ahead(self, lines: int) -> None:
        at = self._ahead.value
        for line in range(lines):
            (at.as_pointer(I8) + line * CACHE_LINE).prefetch()
        if lines:
            self._ahead.value = (at + lines * CACHE_LINE).at_most(self._last_ahead)

    def _compare(self, layer: _Layer, unit: Value, level: Value) -> None:
        """Bit b of a level is the parity of the multiples of 2ᵇ that it reaches."""
        code, planes = self._code, self._planes
        reached = Variable(~planes.zeros)
        with code.loop(0, layer.sum_bits) as bit:
            own, (is_clear,) = planes[bit + _SUM], self._masks.take()
            reached.value = reached.value & own | (reached.value | own) & is_clear
        with code.loop(0, code.call("llvm.ctpop.i64", I64, level ^ level - 1)) as bit:
            place = layer.out_place + bit * layer.bit_stride + unit * layer.unit_stride
            is_first = (level >> bit).equals(1)
            planes[place] = planes[is_first.choose(code.constant(0), place)] ^ reached.value


def _write_outputs(
    layer: _Layer, fields: _Fields, planes: _Planes, stage: OutputStage, first: Value, rows: Value
) -> None:
    """Turns planes back into levels, or into each byte of the sums and then into outputs."""
    code, size, units, bits = rows.code, planes.size, layer.units, layer.unit_stride
    digits, spare = planes.at(fields.spare_place), code.stack(I8, size * GROUPS)
    # Rows that lie a power of two apart would share a few of the cache's sets.
    length, stride = bits.round_up(8) // 8, units.round_up(GROUPS) | GROUPS
    row_bytes = length * stride
    with (
        code.loop(0, 8) as row,
        code.loop(0, units, GROUPS) as unit,
        code.loop(0, length) as digit,
    ):
        source = planes.at(layer.out_place + unit * bits + digit * 8)
        given = source, (bits - digit * 8).at_most(8), size, bits * size, size, row
        transpose_bit(
            *given, digits + row * row_bytes + digit * stride + unit, row_bytes * 8, spare
        )

    with code.either(layer.thresholds > 0) as (levels, numbers):
        with levels, code.loop(0, rows) as row:
            (stage.out + (first + row) * units).copy_from(digits + row * row_bytes, units)
        with numbers, code.loop(0, rows, fields.together) as start:
            sums = (digits + row_bytes * planes.block).view(I32)
            count = (rows - start).at_most(fields.together)
            with code.loop(0, count) as row, code.loop(0, units, LANES) as unit:
                total = Variable((code.constant(-1, I32) << bits - 1).splat(LANES))
                with code.loop(0, length) as digit:
                    own = (digits + (start + row) * row_bytes + digit * stride + unit).load(LANES)
                    total.value += own.to(I32, signed=False) << digit * 8
                (sums + row * units + unit).store(total.value)
            stage.write(sums, code.constant(0), count * units, (first + start) * units)
