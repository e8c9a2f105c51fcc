"""The heads' gates. Each takes the last layer's sums, and gives its outputs and a packet's bits."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from math import gcd
from typing import Any, NamedTuple

from tritbm.fixed.plan import ScaledPlan
from tritbm_hw.heads import ClassHead, HeadDesign, LevelsHead, ScoreHead, ValuesHead, WordsHead
from tritbm_hw.wired.logic.adder_graphs import times
from tritbm_hw.wired.logic.heaps import Heap
from tritbm_hw.wired.logic.layers import layer_outputs
from tritbm_hw.wired.logic.netlist import LOW, Bit, Netlist
from tritbm_hw.wired.logic.words import Multiple, Sum, Word, add, at_least, width_of

# Classes meet in pairs until this few are left. Those all meet at once, which saves two rounds.
_FINALISTS = 5

# A class's key, and its index.
Rival = tuple[Word, Word]


class Answer(NamedTuple):
    outputs: Sequence[Word]
    packet: Sequence[Bit]


def _values(net: Netlist, head: ValuesHead, sums: Sequence[Sum], _: Sequence[Word]) -> Answer:
    outputs = layer_outputs(net, head.plan.layers[-1], sums)
    return Answer(outputs, [bit for word in outputs for bit in word.extended(8 * head.unit_bytes)])


def _class(net: Netlist, head: ClassHead, sums: Sequence[Sum], _: Sequence[Word]) -> Answer:
    last = head.plan.layers[-1]
    assert isinstance(last, ScaledPlan)
    if gcd(*last.multipliers.tolist()) % (1 << last.shift) or not last.multipliers.any():
        logits = keys = layer_outputs(net, last, sums)
    else:
        logits, keys = _ranked(net, last, sums)
    rivals = [(key, Word.constant(index)) for index, key in enumerate(keys)]
    while len(rivals) > _FINALISTS:
        pairs = zip(rivals[::2], rivals[1::2], strict=False)
        rivals = [_winner(net, *pair) for pair in pairs] + rivals[len(rivals) & ~1 :]
    return Answer(logits, _champion(net, rivals, 8 * head.packet_bytes))


def _ranked(net: Netlist, plan: ScaledPlan, sums: Sequence[Sum]) -> tuple[list[Word], list[Word]]:
    """The logits, and short keys in the same order, when a step of any sum is whole in a logit.

    A key counts the steps that all multipliers have in common, and ends in the rank of what is
    left over. With one scale for all classes, that takes no multiplier.
    """
    common = gcd(*plan.multipliers.tolist())
    step = common >> plan.shift
    biases, rests = zip(
        *(divmod(b, step) for b in (plan.offsets >> plan.shift).tolist()), strict=True
    )
    ranks, floor = sorted(set(rests)), int(plan.values(plan.sum_min).min()) // step
    rank_bits = (len(ranks) - 1).bit_length()
    logits, keys = [], []
    for total, multiplier, bias, rest in zip(
        sums, plan.multipliers.tolist(), biases, rests, strict=True
    ):
        if multiplier == common:
            quotient = total.plus(bias - floor)
        else:
            quotient = times(net, total.cheapest(), multiplier // common, bias - floor)
        logits.append(times(net, Multiple(quotient, 1, floor), step, rest))
        keys.append(add(net, quotient.shifted_left(rank_bits), Word.constant(ranks.index(rest))))
    return logits, keys


def _holds(net: Netlist, first: Rival, second: Rival) -> Bit:
    """The first has the lower index, and so wins a tie."""
    return at_least(net, add(net, first[0], second[0], subtracts=True), 0)


def _champion(net: Netlist, rivals: Sequence[Rival], width: int) -> list[Bit]:
    """The index of the one that beats every other."""
    beats: list[list[Bit]] = [[] for _ in rivals]
    for first, second in combinations(range(len(rivals)), 2):
        holds = _holds(net, rivals[first], rivals[second])
        beats[first].append(holds)
        beats[second].append(holds ^ 1)
    wins, indices = list(map(net.all, beats)), [index.extended(width) for _, index in rivals]
    chosen = (
        [net.all(pair) for pair in zip(wins, bits, strict=True)]
        for bits in zip(*indices, strict=True)
    )
    return [net.any([bit for bit in bits if bit != LOW]) for bits in chosen]


def _winner(net: Netlist, first: Rival, second: Rival) -> Rival:
    overtaken = _holds(net, first, second) ^ 1

    def chosen(ours: Word, theirs: Word, low: int) -> Word:
        high = max(ours.high, theirs.high)
        width = width_of(low, high)
        pairs = zip(ours.extended(width), theirs.extended(width), strict=True)
        return Word.of([net.mux(overtaken, *pair) for pair in pairs], low, high)

    key = chosen(first[0], second[0], max(first[0].low, second[0].low))
    return key, chosen(first[1], second[1], first[1].low)


def _score(net: Netlist, head: ScoreHead, sums: Sequence[Sum], inputs: Sequence[Word]) -> Answer:
    outputs = layer_outputs(net, head.plan.layers[-1], sums)
    errors = [add(net, *pair, subtracts=True) for pair in zip(outputs, inputs, strict=True)]
    terms = (term for number, error in enumerate(errors) for term in _square(net, number, error))
    width = 8 * head.value_type.itemsize
    total = Heap(net, terms).plus(0).within(0, head.largest_error)
    bits = list(total.extended(width))
    if far_out := head.plan.far_out_score:
        ends = [net.all([bit ^ flip for bit in byte.bits]) for byte in inputs for flip in (0, 1)]
        bits[far_out.bit_length() - 1] = net.any(ends)
    alarm = at_least(net, Word.of(bits, 0, total.high + far_out), head.alarm_level + 1)
    return Answer(outputs, [*bits, alarm, *[LOW] * 7])


def _square(net: Netlist, position: int, word: Word) -> Iterator[tuple[int, Bit, int]]:
    digits = enumerate(zip(word.bits, word.weights, strict=True))
    for (i, (first, ours)), (j, (second, theirs)) in combinations_with_replacement(digits, 2):
        yield position, net.all([first, second]), ours * theirs << (i != j)


_HEADS: dict[type[HeadDesign], Callable[[Netlist, Any, Sequence[Sum], Sequence[Word]], Answer]] = {
    LevelsHead: _values,
    WordsHead: _values,
    ClassHead: _class,
    ScoreHead: _score,
}


def answer(net: Netlist, head: HeadDesign, sums: Sequence[Sum], inputs: Sequence[Word]) -> Answer:
    """`inputs` are the bytes of the sample itself."""
    return _HEADS[type(head)](net, head, sums, inputs)
