"""Finds the smallest folding that reaches a period, with every stage keeping up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import product
from math import ceil, inf
from typing import NoReturn

from tritbm.errors import InputError, check_count, parameter
from tritbm.fixed.plan import LayerPlan, NetworkPlan
from tritbm_hw.capacity import chip_share
from tritbm_hw.chips.family import Chip
from tritbm_hw.folded.design import FoldedDesign
from tritbm_hw.folded.forms import form_of
from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.folded.resources import head_resources, layer_resources
from tritbm_hw.folded.timing import typical_steps
from tritbm_hw.folding import MAX_BEAT_BYTES, MAX_DSPS, Folding, LayerFolding
from tritbm_hw.heads import design_head
from tritbm_hw.kinds import CoreKind
from tritbm_hw.search import Request
from tritbm_hw.timing import typical_period

# With no board and no rate to aim for: 32-bit streams, and a core that compiles in seconds.
DEFAULT_BEAT_BYTES = 4
DEFAULT_MOST_LANES = 128

_WIDTHS = (1, 2, 4, 8, 16, 32, 64)
_SCALE_UNITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 32)
# These fill a memory's words about as well as any.
_PLAIN_SCALE_UNITS = (1, 2, 4, 8)
# A tap that chooses among more inputs than this slows the clock.
_MOST_ROWS_PER_BEAT = 8
# Real samples vary. The input port and the first scale units cost little, so they are made fast
# enough for the sparser ones too: they take this share of the period, if they can.
_HEADROOM = 0.6


def candidates(plan: NetworkPlan, request: Request, period: float) -> Iterator[FoldedDesign]:
    """The smallest design within `period`: with ROMs alone, then with more and more loaded."""
    _check(plan, request)
    if request.board is None and request.target_rate is None:
        request = _with_defaults(plan, request)
    if request.board is not None and request.dsps is None:
        request = replace(request, dsps=_share_dsps(plan, request))

    by_size = sorted(
        range(len(plan.layers)), key=lambda n: -plan.layers[n].codes.size * plan.layers[n].trits
    )
    choices = [tuple(by_size[:count]) for count in range(request.chip.capacity.sprams + 1)]
    loadings = dict.fromkeys(choices) if request.loaded is None else [request.loaded]
    for loaded, scale_units in product(loadings, _scale_unit_choices(plan, request)):
        narrowed = replace(request, loaded=loaded, scale_units=scale_units)
        # Stages that each just keep up may still hold each other back, so tighten until none does.
        budget = period
        while design := _smallest(plan, narrowed, budget):
            if period == inf or typical_period(design, request.density) <= period:
                yield design
                break
            budget *= 0.95
        if design is None and period == inf:
            _refuse_conflict(plan, request)


_SETTINGS = ("lanes", "taps", "scale_units", "dsps", "in_bytes", "out_bytes", "loaded")
FOLDED = CoreKind(FoldedDesign, candidates, _SETTINGS, lambda request: request.chip.clock_mhz)


def _check(plan: NetworkPlan, request: Request) -> None:
    layers = len(plan.layers)
    for name, least, most in [
        ("lanes", 1, None),
        ("taps", 1, MAX_BEAT_BYTES),
        ("scale_units", 1, MAX_BEAT_BYTES),
        ("dsps", 0, MAX_DSPS),
    ]:
        values = getattr(request, name)
        if values is not None and len(values) not in (1, layers):
            raise InputError(
                f"{parameter(name)} has {len(values)} values, but the core has {layers} "
                f"layer{'s' * (layers > 1)}. Give one value, or one for each layer."
            )
        for value in values or ():
            check_count(name, value, most, least)
    for name in ("in_bytes", "out_bytes"):
        if (width := getattr(request, name)) is not None:
            check_count(name, width, MAX_BEAT_BYTES)
    if any(number not in range(layers) for number in request.loaded or ()):
        raise InputError(f"{parameter('load_weights')} takes layer numbers from 0 to {layers - 1}.")


def _share_dsps(plan: NetworkPlan, request: Request) -> tuple[int, ...] | None:
    """If the chip has too few DSPs for the smallest core, gives them to the widest products."""
    family = request.chip.family
    spare = request.chip.usable.dsps - design_head(plan).resources(1, family).dsps
    wanted = [
        (piece.left * piece.right, number)
        for number, layer in enumerate(plan.layers)
        for piece in form_of(LayerDesign(layer, LayerFolding(1), 1)).products
        if family.multiplier(piece.left, piece.right).dsps
    ]
    if len(wanted) <= spare:
        return None
    counts = [0] * len(plan.layers)
    for _, number in sorted(wanted, reverse=True):
        copies = _fixed(request.scale_units, number) or 1
        if copies <= spare:
            counts[number], spare = counts[number] + 1, spare - copies
    return tuple(counts)


def _scale_unit_choices(plan: NetworkPlan, request: Request) -> list[tuple[int, ...] | None]:
    """Wide products may use up the DSPs, so a reloadable core also tries the fewest scale units."""
    if not plan.reloadable or request.scale_units is not None:
        return [request.scale_units]
    return [None, tuple(_fixed(request.taps, n + 1) or 1 for n in range(len(plan.layers)))]


def _with_defaults(plan: NetworkPlan, request: Request) -> Request:
    def lanes(number: int, units: int) -> int:
        even_share = ceil(units / ceil(units / DEFAULT_MOST_LANES))
        multiple = _fixed(request.scale_units, number) or 4
        return ceil(even_share / multiple) * multiple

    taps = request.taps or (1,)
    return replace(
        request,
        lanes=request.lanes or tuple(lanes(n, layer.units) for n, layer in enumerate(plan.layers)),
        taps=taps,
        in_bytes=request.in_bytes or ceil(DEFAULT_BEAT_BYTES / taps[0]) * taps[0],
        out_bytes=request.out_bytes or DEFAULT_BEAT_BYTES,
    )


def _fixed(values: Sequence[int] | None, number: int) -> int | None:
    return values[number] if values is not None and number < len(values) else None


def _for_all(values: Sequence[int] | None, number: int) -> int | None:
    """Like `_fixed`, for a setting whose single value holds for every layer."""
    return _fixed(values, number if len(values or ()) > 1 else 0)


def _smallest(plan: NetworkPlan, request: Request, budget: float) -> FoldedDesign | None:
    """The cheapest design whose every stage takes at most `budget` cycles.

    A layer depends on those before it only through its input beat, so for each beat it is enough
    to keep the cheapest chain that ends in it.
    """
    family, taps = request.chip.family, _fixed(request.taps, 0) or 1
    roomy = budget * max(_HEADROOM, request.density)
    in_widths = _widths(request.in_bytes, plan.inputs, roomy, taps)
    in_widths = in_widths or _widths(request.in_bytes, plan.inputs, budget, taps)
    chains: dict[int, tuple[float, tuple[LayerDesign, ...]]] = dict.fromkeys(in_widths, (0.0, ()))
    for number in range(len(plan.layers)):
        longer: dict[int, tuple[float, tuple[LayerDesign, ...]]] = {}
        # A layer's options do not depend on which of the others are loaded.
        own = replace(request, loaded=(number,) * (number in (request.loaded or ())))
        options = _cheapest_options(plan, own, number, budget, roomy)
        for beat, (cost, chain) in chains.items():
            for layer_cost, layer in options(beat):
                if cost + layer_cost < longer.get(layer.scale_units, (inf,))[0]:
                    longer[layer.scale_units] = cost + layer_cost, (*chain, layer)
        chains = longer

    best, least = None, inf
    for cost, chain in chains.values():
        if cost >= least:
            continue
        for out_bytes in _widths(request.out_bytes, design_head(plan).packet_bytes, budget):
            foldings = tuple(layer.folding for layer in chain)
            design = FoldedDesign(plan, Folding(foldings, chain[0].beat_width, out_bytes))
            total = cost + chip_share(head_resources(design, chain[-1], family), request.chip)
            if total < least:
                best, least = design, total
    return best


@lru_cache(maxsize=2**7)
def _cheapest_options(
    plan: NetworkPlan, request: Request, number: int, budget: float, roomy: float
) -> Callable[[int], list[tuple[float, LayerDesign]]]:
    """For a beat, the layer's cheapest design with each number of scale units, and its cost."""

    @cache
    def for_beat(beat: int) -> list[tuple[float, LayerDesign]]:
        options = list(_layer_options(plan, request, number, beat, budget))
        cheapest: dict[int, tuple[float, LayerDesign]] = {}
        for layer in [o for o in options if number or o.groups <= roomy] or options:
            cost = _layer_cost(layer.plan, layer.folding, beat, request.chip)
            if cost < cheapest.get(layer.scale_units, (inf,))[0]:
                cheapest[layer.scale_units] = cost, layer
        return list(cheapest.values())

    return for_beat


@lru_cache(maxsize=2**14)
def _layer_cost(plan: LayerPlan, folding: LayerFolding, beat: int, chip: Chip) -> float:
    """A search meets the same layers at one period after another."""
    return chip_share(layer_resources(LayerDesign(plan, folding, beat), chip.family), chip)


def _widths(fixed: int | None, length: int, budget: float, multiple: int = 1) -> list[int]:
    widths = [fixed] if fixed else [multiple * width for width in _WIDTHS]
    return [w for w in widths if ceil(length / w) <= budget and w <= MAX_BEAT_BYTES]


def _layer_options(
    plan: NetworkPlan, request: Request, number: int, beat: int, budget: float
) -> Iterator[LayerDesign]:
    """For each choice of taps and scale units, the fewest lanes that stay within the budget."""
    layer_plan, loaded = plan.layers[number], number in (request.loaded or ())
    units, density = layer_plan.units, request.density if number == 0 else 1.0
    lanes = _for_all(request.lanes, number)
    fixed_taps, dsps = _fixed(request.taps, number), _for_all(request.dsps, number)
    divisors = [t for t in range(1, beat + 1) if beat % t == 0 and beat <= t * _MOST_ROWS_PER_BEAT]

    for taps in [fixed_taps] if fixed_taps else divisors:
        if beat % taps:
            continue
        one_lane = LayerDesign(layer_plan, LayerFolding(1, taps, loaded=loaded), beat)
        cycles = typical_steps(one_lane, density) + 1
        passes = int(min(units, budget / cycles))
        for scale_units in _scale_unit_options(plan, request, number) if passes else ():
            wanted = min(units, lanes or ceil(units / passes / scale_units) * scale_units)
            if scale_units > wanted:
                continue
            folding = LayerFolding(wanted, taps, scale_units, loaded, dsps)
            layer = LayerDesign(layer_plan, folding, beat)
            busy = (layer.passes - 1) * max(cycles, wanted // scale_units) + cycles
            if not layer.problem() and max(busy, layer.groups) <= budget:
                yield layer


def _scale_unit_options(plan: NetworkPlan, request: Request, number: int) -> Sequence[int]:
    fixed = _fixed(request.scale_units, number)
    next_taps = _fixed(request.taps, number + 1) or 1
    tried = _PLAIN_SCALE_UNITS if request.is_rough else _SCALE_UNITS
    counts = [fixed] if fixed else [count * next_taps for count in tried]
    if number == len(plan.layers) - 1:
        counts = list(filter(design_head(plan).takes_width, counts))
    return [count for count in counts if count <= MAX_BEAT_BYTES]


def _refuse_conflict(plan: NetworkPlan, request: Request) -> NoReturn:
    """The fixed values cannot go together. The plainest folding with them may say why."""
    foldings = []
    for number, layer in enumerate(plan.layers):
        lanes = _for_all(request.lanes, number) or layer.units
        scale_units = _fixed(request.scale_units, number) or _fixed(request.taps, number + 1) or 1
        taps = _fixed(request.taps, number) or 1
        foldings.append(LayerFolding(min(lanes, layer.units), taps, scale_units))
    FoldedDesign(plan, Folding(tuple(foldings), request.in_bytes or foldings[0].taps))
    raise InputError("these folding settings cannot go together. Fix fewer of them.")
