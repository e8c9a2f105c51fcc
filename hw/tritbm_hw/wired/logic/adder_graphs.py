"""Sums of wide numbers, as a graph of adders in which units share their partial sums.

Each code is written in signed binary digits, so a unit is a list of terms ±input · 2^shift. The
pair of terms that recurs most becomes a new input, again and again, until no pair recurs.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tritbm.samples import Integers
from tritbm_hw.wired.logic.netlist import Bit, Netlist
from tritbm_hw.wired.logic.words import Multiple, Sum, Word, add, reaches, signed_digits

# Inputs are searched in blocks of about this many terms a unit, as the work grows with its square.
_BLOCK_TERMS = 200
# Adding the smallest terms first keeps adders narrow. To keep the tree low as well, a term counts
# as twice its size for each such delay.
_DOUBLING_DELAY = 30

# Two words by their numbers, how far the second is shifted beyond the first, and ±1.
Pair = tuple[int, int, int, int]
# A word's number, its shift and its sign.
Digit = tuple[int, int, int]
# As one number, the sign is in bit 0, and above it `_NO_SHIFT` less the shift.
_NUMBER_AT, _NO_SHIFT, _GONE = 8, 64, 2**31 - 1


class Term(NamedTuple):
    """Stands for `sign * word * 2^shift`."""

    word: Word
    shift: int
    sign: int


def _joined(net: Netlist, first: Term, second: Term) -> Term:
    # With the lower term on the left, its low bits pass by the adder even in a subtraction.
    low, high = sorted([first, second], key=lambda term: (term.shift, -term.sign))
    raised = high.word.shifted_left(high.shift - low.shift)
    return Term(add(net, low.word, raised, low.sign != high.sign), low.shift, low.sign)


class Tree(Sum):
    """`offset` and `terms`, of which the smallest and earliest are added first."""

    def __init__(self, net: Netlist, terms: Sequence[Term], offset: int = 0) -> None:
        self.net = net

        def entry(term: Term, order: int) -> tuple[int, int, Term]:
            span = term.word.high - term.word.low << term.shift
            return span << net.arrival(*term.word.bits) // _DOUBLING_DELAY, order, term

        waiting = [entry(term, order) for order, term in enumerate(terms)]
        heapq.heapify(waiting)
        while len(waiting) > 1:
            (_, order, first), (*_, second) = heapq.heappop(waiting), heapq.heappop(waiting)
            heapq.heappush(waiting, entry(_joined(net, first, second), order))
        word, shift, sign = waiting[0][-1] if waiting else Term(Word.constant(0), 0, 1)
        self._total = Multiple(word.shifted_left(shift), sign, offset)

    def cheapest(self) -> Multiple:
        return self._total

    def plus(self, constant: int) -> Word:
        word, sign, offset = self._total
        return add(self.net, Word.constant(offset + constant), word, sign < 0)

    def at_least(self, threshold: int) -> Bit:
        return reaches(self.net, self._total, threshold)


def adder_graph(net: Netlist, inputs: Sequence[Word], codes: Integers) -> list[Tree]:
    """`inputs @ codes`, for `codes` (I, J)."""
    fixed = np.array([word.low == word.high for word in inputs])
    offsets = np.array([word.low for word in inputs])[fixed] @ codes[fixed]
    terms: list[list[Term]] = [[] for _ in offsets]
    for block in _blocks(codes * ~fixed[:, None]):
        search = _Search(net, inputs, block)
        search.share_pairs()
        for unit, found in enumerate(terms):
            found += search.terms_of(unit)
    return [Tree(net, found, int(offset)) for found, offset in zip(terms, offsets, strict=True)]


def _blocks(codes: Integers) -> Iterator[list[list[Digit]]]:
    """The digits of each unit, for one run of inputs after another."""
    block: list[list[Digit]] = [[] for _ in codes.T]
    for number, row in enumerate(codes.tolist()):
        if sum(map(len, block)) >= _BLOCK_TERMS * len(row):
            yield block
            block = [[] for _ in row]
        for digits, code in zip(block, row, strict=True):
            digits += [(number, *digit) for digit in signed_digits(code)]
    yield block


class _Search:
    """Row `j` of `terms` has a unit's terms, each as one number, and `_GONE` in its other slots.

    `slots[number]` maps each unit and shift at which a word is used to its slot in that row.
    """

    def __init__(self, net: Netlist, words: Sequence[Word], block: list[list[Digit]]) -> None:
        self.net, self.words = net, list(words)
        self.widths = np.zeros(len(words) + sum(map(len, block)), np.int32)
        self.widths[: len(words)] = [len(word.bits) for word in words]
        self.terms = np.full((len(block), max(map(len, block))), _GONE, np.int32)
        self.slots: dict[int, dict[tuple[int, int], int]] = defaultdict(dict)
        for unit, digits in enumerate(block):
            for slot, digit in enumerate(digits):
                self._put(unit, slot, *digit)

    def terms_of(self, unit: int) -> list[Term]:
        left = sorted(_unpacked(term) for term in self.terms[unit].tolist() if term != _GONE)
        return [Term(self.words[number], shift, sign) for number, shift, sign in left]

    def share_pairs(self) -> None:
        """A pair's saving never rises, so a word's best is found again only when it comes up."""
        queue = sorted(filter(None, map(self._best_pair, self.slots)))
        while queue:
            _, pair = promised = heapq.heappop(queue)
            found = [self._best_pair(pair[1])]
            if found == [promised]:
                self._share(pair)
                found = [self._best_pair(pair[1]), self._best_pair(len(self.words) - 1)]
            for best in filter(None, found):
                heapq.heappush(queue, best)

    def _best_pair(self, number: int) -> tuple[int, Pair] | None:
        """The best pair that recurs, of a word and itself or an earlier one, after −its saving."""
        uses = self.slots[number]
        if len(uses) < 2:
            return None
        units, shifts = np.array(list(uses), np.int32).T
        rows = self.terms[units]
        is_negative = ~self.terms[units, list(uses.values())] & 1
        # With shifts and signs taken relative to this word's, like pairs are equal numbers.
        relative = rows + 2 * shifts[:, None] ^ is_negative[:, None]
        pairs = np.sort(relative[rows < number + 1 << _NUMBER_AT])
        repeats = pairs[1:][pairs[1:] == pairs[:-1]]
        firsts, lead, relations = _unpacked(repeats)
        # Terms that hardly overlap make a wide word, which every later adder pays for.
        tops = self.widths[firsts] + lead, self.widths[number]
        overlap = np.maximum(np.minimum(*tops) - np.maximum(lead, 0), 0)
        adders = repeats.searchsorted(repeats, "right") - np.arange(len(repeats))
        savings = 100 * adders * overlap // (np.maximum(*tops) - np.minimum(lead, 0))
        # Each term has also met itself, and the word's other terms from both sides.
        savings[(firsts == number) & (lead >= 0)] = -1
        if savings[at := savings.argmax()] < 0:
            return None
        return -int(savings[at]), (int(firsts[at]), number, -int(lead[at]), int(relations[at]))

    def _share(self, pair: Pair) -> None:
        first, second, apart, relation = pair
        shared = _joined(
            self.net,
            Term(self.words[first], max(-apart, 0), 1),
            Term(self.words[second], max(apart, 0), relation),
        )
        number, firsts, seconds = len(self.words), self.slots[first], self.slots[second]
        self.words.append(shared.word)
        self.widths[number] = len(shared.word.bits)
        for (unit, shift), slot in list(firsts.items()):
            partner = seconds.get((unit, shift + apart))
            if partner is None or (unit, shift) not in firsts:
                continue
            *_, sign = _unpacked(self.terms.item(unit, slot))
            if _unpacked(self.terms.item(unit, partner))[-1] == sign * relation:
                del firsts[unit, shift], seconds[unit, shift + apart]
                self.terms[unit, partner] = _GONE
                self._put(unit, slot, number, shift + min(apart, 0), sign * shared.sign)

    def _put(self, unit: int, slot: int, number: int, shift: int, sign: int) -> None:
        self.terms[unit, slot] = number << _NUMBER_AT | _NO_SHIFT - shift << 1 | (sign > 0)
        self.slots[number][unit, shift] = slot


def _unpacked(term: Any) -> tuple[Any, Any, Any]:
    """The `Digit` in a number, or in each of an array's."""
    return term >> _NUMBER_AT, _NO_SHIFT - (term % (1 << _NUMBER_AT) >> 1), 2 * (term & 1) - 1


def times(net: Netlist, total: Multiple, factor: int, constant: int) -> Word:
    """`total * factor + constant`."""
    (product,) = adder_graph(net, [total.word], np.array([[total.sign * factor]]))
    return product.plus(total.offset * factor + constant)
