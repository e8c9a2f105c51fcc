"""What differs from one instruction set to the next: the products, and the sizes of the tiles.

Inputs go in *groups*: the bytes that one instruction multiplies and adds up. A *line* is 64 bytes
that hold one group's codes for some of the units.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from tritbm.fixed.simd.code import I8, I16, I32, Value, join, split, vector
from tritbm.layers.trits import MAX_TRITS, Codes, largest_code

LANES = 16
"""The 32-bit lanes in a line. LLVM splits a line among the registers that the CPU really has."""


@dataclass(frozen=True)
class InstructionSet(ABC):
    """One path through the kernel, for CPUs with `features` and registers of `bits`.

    A sparse tile is one sample by a *strip* of `sparse_lines` lines, and a dense tile is
    `dense_rows` samples by one line. Either way its sums stay in registers. Sparse tiles load more
    for each product, so they are used while they leave under `sparse_percent` of the work.
    Codes beyond `largest_code` go to the `wider` set.
    """

    name: str
    features: frozenset[str]
    bits: int
    sparse_lines: int
    dense_rows: int
    sparse_percent: int
    wider: "InstructionSet | None" = None

    largest_code: ClassVar[int] = 1
    group: ClassVar[int]
    line_units: ClassVar[int]
    span: ClassVar[int]
    """How many groups an accumulator takes before it could overflow."""
    accumulators: ClassVar[int] = 1
    """For each line."""
    shares_lane: ClassVar[int] = 0
    """The products of a group that go into one 16-bit sum, if the accumulators are that narrow."""
    input_bytes: ClassVar[int] = 1
    """What each input takes once it is staged."""

    @property
    def strip_units(self) -> int:
        return self.line_units * self.sparse_lines

    @property
    def short_lines(self) -> int:
        """The lines of a sparse tile where a layer's last strip is half empty."""
        return max(1, self.sparse_lines // 2)

    def for_codes(self, largest: int) -> "InstructionSet":
        """The fastest set on this path that takes codes up to ±`largest`."""
        if largest <= self.largest_code:
            return self
        assert self.wider is not None
        return self.wider.for_codes(largest)

    def with_plain_codes(self) -> Iterator["InstructionSet"]:
        """This path's sets that keep each code on its own, fastest first."""
        if self.accumulators == 1:
            yield self
        if self.wider:
            yield from self.wider.with_plain_codes()

    @abstractmethod
    def pack(self, codes: Codes) -> NDArray[Any]:
        """Codes (..., line_units, group) as lines."""

    @abstractmethod
    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        """Adds the products of one of a line's `operands` and a `broadcast` group."""

    @abstractmethod
    def sums(self, totals: Sequence[Value]) -> list[Value]:
        """A line's accumulators as 32-bit sums, in the units' order."""

    def broadcast(self, group: Value) -> Value:
        return group.splat(LANES)

    @property
    def group_type(self) -> Any:
        """An integer that holds one staged group."""
        return ir.IntType(8 * self.group * self.input_bytes)

    def operands(self, line: Value) -> list[Value]:
        """One vector for each accumulator."""
        return [line]

    def add_bytes(self, total: Value, groups: Value) -> Value:
        """Adds up a sample's bytes, if `first_sums` needs that."""
        return total

    def first_sums(self, byte_total: Value) -> list[Value]:
        """What a line's sums start from."""
        return [byte_total.like(0).splat(LANES)] * (self.line_units // LANES)

    def word_pair_sums(self, first: Value, second: Value) -> Value:
        """Multiplies two lines of 16-bit numbers, and adds each pair of products in 32 bits."""
        if "avx2" not in self.features:
            products = first.to(I32) * second.to(I32)
            even, odd = (products.pick(range(at, products.lanes, 2)) for at in (0, 1))
            return even + odd
        name = "llvm.x86.avx2.pmadd.wd" if self.bits == 256 else "llvm.x86.avx512.pmaddw.d.512"
        result = vector(I32, self.bits // 32)
        return join([first.code.call(name, result, *r) for r in self._by_register(first, second)])

    def _by_register(self, *lines: Value) -> "zip[tuple[Value, ...]]":
        return zip(*(split(line, 32 * LANES // self.bits) for line in lines), strict=True)


class Portable(InstructionSet):
    """Plain 16-bit multiplications, which LLVM has for every CPU: NEON's `mla`, SSE2's `pmullw`."""

    group = 1
    line_units = 2 * LANES
    span = (2**15 - 1) // 255
    shares_lane = 1

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes.astype(np.int16)

    def broadcast(self, group: Value) -> Value:
        return group.to(I16, signed=False).splat(self.line_units)

    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        return (total.view(I16) + inputs * codes.view(I16)).view(I32)

    def sums(self, totals: Sequence[Value]) -> list[Value]:
        return split(totals[0].view(I16).to(I32), 2)


class PairSums(InstructionSet):
    """`vpmaddubsw`, which adds two products of bytes. A unit's lane holds two 16-bit sums."""

    group = 4
    line_units = LANES
    span = (2**15 - 1) // (2 * 255)
    shares_lane = 2

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes.astype(np.int8)

    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        return (total.view(I16) + self._pair_sums(inputs, codes)).view(I32)

    def _pair_sums(self, inputs: Value, codes: Value) -> Value:
        name = "llvm.x86.avx2.pmadd.ub.sw" if self.bits == 256 else "llvm.x86.avx512.pmaddubs.w.512"
        pairs = [
            inputs.code.call(name, vector(I16, self.bits // 16), *operands)
            for operands in self._by_register(inputs.view(I8), codes.view(I8))
        ]
        return join(pairs)

    def sums(self, totals: Sequence[Value]) -> list[Value]:
        return [self.word_pair_sums(a.view(I16), a.view(I16).like(1)) for a in totals]


class WideSums(InstructionSet):
    """A set whose accumulators are the 32-bit sums themselves, one lane a unit."""

    line_units = LANES
    span = 1 << 30
    shares_lane = 0

    def sums(self, totals: Sequence[Value]) -> list[Value]:
        return list(totals)


class WordProducts(WideSums):
    """Plain 32-bit multiplications, for codes of any size on any CPU."""

    group = 1
    largest_code = largest_code(MAX_TRITS)

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes.astype(np.int32)

    def broadcast(self, group: Value) -> Value:
        return group.to(I32, signed=False).splat(LANES)

    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        return total + inputs * codes


class WordPairs(WideSums):
    """`vpmaddwd`, which adds two products of 16-bit numbers, for codes of any size."""

    group = 2
    input_bytes = 2
    largest_code = largest_code(MAX_TRITS)

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes.astype(np.int16)

    def broadcast(self, group: Value) -> Value:
        return group.splat(LANES).view(I16)

    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        return total + self.word_pair_sums(inputs, codes.view(I16))


class WidePairSums(WideSums, PairSums):
    """`vpmaddubsw`, widened at once, for codes whose pairs of products just fit 16 bits."""

    largest_code = (2**15 - 1) // (2 * 255)

    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        pairs = self._pair_sums(inputs, codes)
        return total + self.word_pair_sums(pairs, pairs.like(1))


class ByteVnni(WideSums):
    """`vpdpbusd`, which adds four products of bytes to a 32-bit sum, with a byte for each code."""

    group = 4
    largest_code = 127

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes.astype(np.int8)

    def accumulate(self, total: Value, inputs: Value, codes: Value) -> Value:
        # LLVM has one name for the instruction, and picks the AVX-VNNI encoding by itself.
        name, result = f"llvm.x86.avx512.vpdpbusd.{self.bits}", vector(I32, self.bits // 32)
        registers = self._by_register(total, inputs, codes)
        return join([total.code.call(name, result, *operands) for operands in registers])


class Vnni(ByteVnni):
    """`vpdpbusd` on codes of one trit, which stay at 2 bits.

    Four units share each byte, so one load feeds four instructions and sparse tiles do not wait
    for the cache. The top field is a signed code, and the three below it are `code + 1`. The
    accumulators take the lowest field, the lowest two, the lowest three and the whole byte, so one
    field's sum is the difference between two of them.
    """

    largest_code = 1
    line_units = 4 * LANES
    span = (2**31 - 1) // (4 * 255 * 128)
    accumulators = 4

    def pack(self, codes: Codes) -> NDArray[Any]:
        first, second, third, top = np.split(codes, 4, axis=-2)
        return np.asarray((first + 1) + 4 * (second + 1) + 16 * (third + 1) + 64 * top)

    def operands(self, line: Value) -> list[Value]:
        return [line & 0x03030303, line & 0x0F0F0F0F, line & 0x3F3F3F3F, line]

    def sums(self, totals: Sequence[Value]) -> list[Value]:
        one, two, three, four = totals
        return [one, (two - one) >> 2, (three - two) >> 4, (four - three) >> 6]

    def add_bytes(self, total: Value, groups: Value) -> Value:
        return self.accumulate(total, groups, groups.like(0x01010101))

    def first_sums(self, byte_total: Value) -> list[Value]:
        # A field of `code + 1` counts every input once too often.
        return [(byte_total * sign).splat(LANES) for sign in (-1, -1, -1, 0)]


_AVX2 = frozenset({"avx2"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw"}
_AVX512_VNNI = _AVX512 | {"avx512vnni"}
_VBMI = _AVX512_VNNI | {"avx512vbmi"}
_AVX_VNNI = _AVX2 | {"avxvnni"}

# name, features, bits, sparse_lines, dense_rows, sparse_percent, wider
_WORDS_512 = WordPairs("avx512-words", _AVX512, 512, 8, 12, 50)
_WORDS_256 = WordPairs("avx2-words", _AVX2, 256, 4, 4, 55)
_WIDER = (
    _WORDS_512,
    _WORDS_256,
    _VBMI_BYTES := ByteVnni("avx512-vnni-vbmi-bytes", _VBMI, 512, 16, 24, 50, _WORDS_512),
    _VNNI_BYTES := ByteVnni("avx512-vnni-bytes", _AVX512_VNNI, 512, 16, 24, 50, _WORDS_512),
    _BYTES_512 := WidePairSums("avx512-bytes", _AVX512, 512, 8, 12, 50, _WORDS_512),
    _AVX_VNNI_BYTES := ByteVnni("avx-vnni-bytes", _AVX_VNNI, 256, 4, 6, 55, _WORDS_256),
    _BYTES_256 := WidePairSums("avx2-bytes", _AVX2, 256, 4, 4, 55, _WORDS_256),
    _WORDS := WordProducts("portable-words", frozenset(), 128, 4, 2, 70),
)

INSTRUCTION_SETS: dict[str, InstructionSet] = {
    isa.name: isa
    for isa in (
        Vnni("avx512-vnni-vbmi", _VBMI, 512, 4, 4, 80, _VBMI_BYTES),
        Vnni("avx512-vnni", _AVX512_VNNI, 512, 4, 4, 80, _VNNI_BYTES),
        PairSums("avx512", _AVX512, 512, 8, 12, 50, _BYTES_512),
        Vnni("avx-vnni", _AVX_VNNI, 256, 1, 1, 80, _AVX_VNNI_BYTES),
        PairSums("avx2", _AVX2, 256, 4, 4, 55, _BYTES_256),
        Portable("portable", frozenset(), 128, 2, 2, 70, _WORDS),
    )
}
"""Each path's set for codes of one trit, fastest first."""

SETS_BY_NAME = INSTRUCTION_SETS | {isa.name: isa for isa in _WIDER}
