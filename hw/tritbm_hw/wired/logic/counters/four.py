"""Counters for tables of four inputs."""

from collections.abc import Sequence

from tritbm_hw.wired.logic.counters.base import Columns, Counters, Placed
from tritbm_hw.wired.logic.netlist import HIGH, LOW, MAJORITY, Bit, truth_table

_SMALL, _LARGE = 3, 7

_SECOND_CARRY = truth_table(lambda four, d, e: (four ^ d) + d + e >= 2, 3)
_THIRD_CARRY = truth_table(lambda four, e, f, g: (four ^ e) + f + g >= 2, 4)


class FourInputCounters(Counters):
    """Each gives its bits' parity, and carries that are each worth two."""

    sizes, shared_sizes, chain_bits = (_SMALL, _LARGE), (_LARGE, _SMALL), 6

    def count(self, bits: Sequence[Bit]) -> list[list[Bit]]:
        """Three full adders in a row would take six tables for seven bits.

        Here no adder's sum is built, because each follows from the parity of the first four bits,
        and so they take five.
        """
        net = self.net
        if len(bits) <= _SMALL:
            return [[net.parity(bits)], [net.lut(MAJORITY, *bits)]]
        a, b, c, d, e, f, g = [*bits, *[LOW] * (_LARGE - len(bits))]
        four = net.parity([a, b, c, d])
        carries = [
            net.lut(MAJORITY, a, b, c),
            net.lut(_SECOND_CARRY, four, d, e),
            net.lut(_THIRD_CARRY, four, e, f, g),
        ]
        return [[net.parity([four, e, f, g])], carries[: len(bits) // 2]]

    def reduce(self, columns: Columns, most: int) -> tuple[list[Bit], Columns]:
        """The earliest bits first, and neighbours together."""
        carries = list(columns[1]) if columns[1:] else []
        # A constant waits for the last counter, where it is cheapest.
        constants = [bit for _, bit in columns[0] if bit == HIGH]
        bits = [placed for placed in columns[0] if placed[1] > HIGH]
        while len(bits) + len(constants) > most:
            if len(bits) + len(constants) <= _LARGE:
                bits.sort(key=self._arrival)
                bits, constants = bits + [(bits[0][0] if bits else 0, c) for c in constants], []
                size = len(bits) - (most > 1 and len(bits) % 2 == 0)
                groups, bits = [bits[:size]], bits[size:]
            else:
                groups, bits = self._earliest_groups(bits)
            for group in groups:
                position = group[len(group) // 2][0]
                (parity,), worth_two = self.count([bit for _, bit in group])
                bits.append((position, parity))
                carries += [(position, bit) for bit in worth_two if bit != LOW]
        return [bit for _, bit in bits] + constants, [carries, *columns[2:]]

    def _earliest_groups(self, bits: list[Placed]) -> tuple[list[list[Placed]], list[Placed]]:
        """Groups of the bits that have arrived by the time one can be made, and the rest."""
        size = _LARGE if len(bits) >= _LARGE else _SMALL
        ready, later = self.earliest(bits, size)
        whole = len(ready) // size * size or len(ready)
        starts = range(0, whole, size)
        groups = [sorted(ready[start : start + size], key=self._arrival) for start in starts]
        return groups, ready[whole:] + later

    def _arrival(self, placed: Placed) -> int:
        return self.net.arrival(placed[1])
