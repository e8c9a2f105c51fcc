"""Sizes a shared core for a board or a rate."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import product
from math import inf, sqrt
from typing import NamedTuple

from tritbm.errors import InputError, check_count, parameter
from tritbm.fixed.plan import NetworkPlan
from tritbm_hw.capacity import LINK
from tritbm_hw.chips.resources import Resources
from tritbm_hw.heads import design_head
from tritbm_hw.kinds import CoreKind
from tritbm_hw.search import Request
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.design import SharedDesign
from tritbm_hw.shared.guesses import Guesses
from tritbm_hw.shared.reloading import fixed_sizes
from tritbm_hw.shared.resources import reloadable_resources
from tritbm_hw.timing import worst_case

# With no board and no rate to aim for: a core that compiles in seconds.
DEFAULT_MOST_PRODUCTS = 256

_POSITIONS, _LANES, _TAPS, _SCALE_UNITS = range(1, 9), (4, 8, 12, 16, 32), (4, 8, 16, 32), (1, 2, 4)
# An array is compiled if its guessed cycles are within this factor of the period.
_BENEFIT_OF_DOUBT = 1.1
_WORTHWHILE = 0.95
# An answer's beats are widened until they take no more than this share of the cycles.
_OUT_BYTES, _OUTPUT_SHARE = (1, 2, 4, 8, 16, 32), 0.02
_MEMORY_BYTES = [1024 * size for size in (320, 256, 128, 64, 48, 32, 16)]


class _Option(NamedTuple):
    array: Array
    cycles: float
    size: Resources


def candidates(plan: NetworkPlan, request: Request, period: float) -> Iterator[SharedDesign]:
    """Arrays within `period`, from the smallest up: with a ROM, and then loaded."""
    if plan.model_sha256 is None:
        options = _options(plan, request)
        arrays = [a.array for a in options if a.cycles <= _BENEFIT_OF_DOUBT * period]
    else:
        arrays = [_reloadable_array(request)]
    for array in arrays:
        design, own_period = _compiled(plan, array)
        if own_period <= period:
            yield design


_SETTINGS = ("positions", "lanes", "taps", "scale_units", "in_bytes", "out_bytes", "loaded")
SHARED = CoreKind(SharedDesign, candidates, _SETTINGS, lambda request: request.chip.clock_mhz)


@lru_cache(maxsize=32)
def _compiled(plan: NetworkPlan, array: Array) -> tuple[SharedDesign, float]:
    design = SharedDesign(plan, array)
    return design, worst_case(design).cycles_per_sample


@lru_cache(maxsize=4)
def _options(plan: NetworkPlan, request: Request) -> list[_Option]:
    guesses = cache(lambda taps, single_port: Guesses(plan, taps, request.in_bytes, single_port))
    loadings = [False, True][: 1 + bool(request.board and request.chip.capacity.sprams)]
    found: list[_Option] = []
    smallest, answer = None, design_head(plan).packet_bytes
    for loaded in loadings if request.loaded is None else [bool(request.loaded)]:
        options = []
        for array in _arrays(request, loaded):
            own = guesses(array.taps, array.single_port)
            array = replace(array, in_bytes=own.in_bytes)
            cycles = own.cycles(array)
            if request.out_bytes is None:
                enough = (n for n in _OUT_BYTES if answer / n <= _OUTPUT_SHARE * cycles)
                array = replace(array, out_bytes=next(enough, _OUT_BYTES[-1]))
            cycles += answer / array.out_bytes
            options.append(_Option(array, cycles, own.resources(array, request.chip.family)))
        options.sort(key=lambda option: (option.size.luts, option.cycles))
        smallest = options[0]
        found += _worthwhile([option for option in options if _may_fit(option, request)], request)
    assert smallest is not None
    return found or [smallest]


@lru_cache(maxsize=4)
def _reloadable_array(request: Request) -> Array:
    """The most memory that the chip has room for, and then the most lanes. No model has a say."""
    if request.board is None:
        raise InputError(
            "a reloadable shared core takes its size from a board. Name one, as in "
            f"{parameter('board', 'icebreaker')}."
        )
    one = replace(
        request, positions=request.positions or 1, scale_units=request.scale_units or (1,)
    )
    sized = [a for a in _arrays(one, loaded=True) if a.products <= DEFAULT_MOST_PRODUCTS]
    sized = sorted(sized or _arrays(one, loaded=True), key=lambda a: (-a.products, a.taps))
    for memory_bytes, array in product(_MEMORY_BYTES, sized):
        array = replace(array, memory_words=memory_bytes // array.taps)
        if _has_room(reloadable_resources(fixed_sizes(array), request.chip.family), request):
            break
    return array


def _arrays(request: Request, loaded: bool) -> list[Array]:
    """Those that agree with what the request fixes."""
    lanes, taps, scale_units = (_single(request, name) for name in ("lanes", "taps", "scale_units"))
    lane_counts = [lanes] if lanes is not None else sorted({*_LANES, taps or _LANES[0]})
    tap_counts = [taps] if taps is not None else _TAPS if lane_counts[-1] % 4 == 0 else (1, 2)
    in_bytes, out_bytes = (1 if n is None else n for n in (request.in_bytes, request.out_bytes))
    found: list[Array] = []
    refusal = None
    for sizes in product(
        _POSITIONS if request.positions is None else [request.positions],
        lane_counts,
        tap_counts,
        _SCALE_UNITS if scale_units is None else [scale_units],
    ):
        try:
            found.append(Array(*sizes, in_bytes, out_bytes, loaded))
        except InputError as error:
            refusal = refusal or error
    if not found:
        assert refusal is not None
        raise refusal
    return found


def _single(request: Request, name: str) -> int | None:
    values: tuple[int, ...] | None = getattr(request, name)
    if values is None:
        return None
    if len(values) != 1:
        raise InputError(
            f"a shared core has one array for all its layers. Give {parameter(name)} one value."
        )
    check_count(name, values[0])
    return values[0]


def _may_fit(option: _Option, request: Request) -> bool:
    if request.board is None:
        return request.target_rate is not None or option.array.products <= DEFAULT_MOST_PRODUCTS
    return _has_room(option.size, request)


def _has_room(size: Resources, request: Request) -> bool:
    pairs = zip(vars(size + LINK).values(), vars(request.chip.usable).values(), strict=True)
    return all(needed <= room for needed, room in pairs)


def _worthwhile(options: list[_Option], request: Request) -> Iterator[_Option]:
    """Each that is faster than all smaller ones.

    Unless a rate asks for it, twice the size must also give √2 times the speed: a fuller chip has
    a slower clock, and takes much longer to build.
    """
    best = inf
    for option in options:
        cost = option.cycles * (1 if request.target_rate else sqrt(option.size.luts))
        if cost < best * (1 if request.target_rate else _WORTHWHILE):
            best = cost
            yield option
