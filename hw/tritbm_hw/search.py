"""Chooses a design: the smallest that reaches a rate and fits a board.

It never looks at data, so the same request gives the same core in every command.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from numbers import Real

from tritbm.errors import InputError, call, parameter
from tritbm.fixed.plan import NetworkPlan
from tritbm.layers.graph import is_dense_chain
from tritbm_hw.boards.board import running_mhz
from tritbm_hw.boards.catalog import ULX3S, Board
from tritbm_hw.capacity import board_resources, chip_share, shortage
from tritbm_hw.chips.family import Chip
from tritbm_hw.design import Design, check_dense
from tritbm_hw.kinds import DEFAULT_KIND, KIND_NAMES, OTHER_KINDS, core_kind, kinds_for
from tritbm_hw.pruning import MOST_PRUNING, least_pruning, pruned
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.stream import Stream

# A guess at the share of inputs that are not zero. MNIST has 19%.
DEFAULT_DENSITY = 0.2

# Hardware that buys a shorter period than this is wasted, unless a rate asks for it.
_SHORTEST_PERIOD = 32


@dataclass(frozen=True)
class Request:
    """What the user fixed or aims for. Whatever is None is chosen.

    Parameters
    ----------
    lanes, taps, scale_units : a value for each layer. A single one sets the lanes of every layer,
        and the taps or scale units of the first. A layer never gets more lanes than it has units.
    in_bytes, out_bytes : the bytes in a beat of each stream.
    loaded : the layers whose codes load after reset, from 0.
    board : the `Board` that the core must fit.
    target_rate : samples a second, at `clock_mhz`, when `density` of the inputs are not zero.
        Later layers' inputs are taken to be dense.
    clock_mhz : by default, the usual clock of this kind of core on the board's chip.
    density : above 0, and up to 1.
    dsps : the most DSPs in a scale unit, for each layer or for all. LUTs multiply the rest.
    kind : the kind of core, "folded", "wired" or "shared".
    positions : the slices of a shared core.
    logic_depth : the most LUTs between two registers of a wired core.
    density_is_guess : neither the model nor the user gave it, so no rate is promised at it.
    stream : puts a front end for these raw rows before the core.
    lut_inputs : the inputs of the LUTs that a wired core is shaped for, 4 or 6.
    is_rough : only the plainest sizes are tried, which is enough for advice.
    """

    lanes: tuple[int, ...] | None = None
    taps: tuple[int, ...] | None = None
    scale_units: tuple[int, ...] | None = None
    in_bytes: int | None = None
    out_bytes: int | None = None
    loaded: tuple[int, ...] | None = None
    board: Board | None = None
    target_rate: float | None = None
    clock_mhz: float | None = None
    density: float = DEFAULT_DENSITY
    dsps: tuple[int, ...] | None = None
    kind: str = DEFAULT_KIND
    logic_depth: int | None = None
    density_is_guess: bool = False
    positions: int | None = None
    stream: Stream | None = None
    lut_inputs: int | None = None
    is_rough: bool = False

    def __post_init__(self) -> None:
        self._refuse_settings_of_other_kinds()
        for name, value in [("target_rate", self.target_rate), ("clock", self.clock_mhz)]:
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < inf):
                raise InputError(f"{parameter(name)} must be a number above 0, but is {value!r}.")
        if not (isinstance(self.density, Real) and 0 < float(self.density) <= 1):
            raise InputError(
                f"{parameter('density')} must be above 0 and at most 1, but is {self.density!r}."
            )
        if self.clock_mhz:
            running_mhz(self.clock_mhz, self.board)

    def _refuse_settings_of_other_kinds(self) -> None:
        own = core_kind(self.kind).settings
        for kind in KIND_NAMES:
            for name in core_kind(kind).settings:
                if name not in own and getattr(self, name) not in (None, ()):
                    setting = parameter({"loaded": "load_weights"}.get(name, name))
                    raise InputError(
                        f"{setting} shapes a {kind} core, and this one is {self.kind}. Leave it "
                        f"out, or choose with {' or '.join(map(parameter, OTHER_KINDS))}."
                    )

    @property
    def chip(self) -> Chip:
        """The chip whose resources are counted."""
        return (self.board or ULX3S).chip

    @property
    def stated_density(self) -> float:
        """The density at which a rate may be promised."""
        return 1.0 if self.density_is_guess else self.density

    @property
    def cycles_per_second(self) -> float:
        if self.clock_mhz:
            return 1e6 * running_mhz(self.clock_mhz, self.board)
        return 1e6 * core_kind(self.kind).usual_mhz(self)


def choose_design(
    plan: NetworkPlan, request: Request | None = None, fallbacks: Sequence[str] = ()
) -> Design:
    """The design for a request. Refuses one that misses its target rate or overfills its board.

    Parameters
    ----------
    plan : a ternary network's `plan`.
    request : what is fixed or aimed for. By default, nothing.
    fallbacks : other kinds of core, to try in turn if the request's own does not fit.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm.network import TernaryNetwork
    >>> network = TernaryNetwork([TernaryLayer([[1, 0], [-1, 1]], [2.0, 1.0], [0.0, 0.0])])
    >>> choose_design(network.plan, Request(lanes=(1,), in_bytes=2)).in_beats
    1
    """
    request = request or Request(kind=kinds_for(plan)[0])
    if not core_kind(request.kind).design.takes_turns:
        check_dense(plan, request.kind)
    requests = [request, *(replace(request, kind=kind) for kind in fallbacks)]
    design = next(filter(None, (_solve(plan, each) for each in requests)), None)
    if design is None:
        raise InputError(_explain_failure(plan, requests))
    if isinstance(design, StreamingDesign) and request.target_rate:
        design.check_rate(request.target_rate, request.cycles_per_second)
    return design


def _solve(plan: NetworkPlan, request: Request) -> Design | None:
    """Meets a target rate. With none, gets as near to the board's default as will fit."""
    if request.target_rate is not None:
        return _fitting(plan, request, request.cycles_per_second / request.target_rate)
    period = float(_SHORTEST_PERIOD)
    if request.board is not None:
        # At the board's usual clock, so that asking for a slower one does not grow the core.
        period = 1e6 * request.chip.clock_mhz / request.chip.default_rate
    if _fitting(plan, request, inf) is None:
        # The slowest core has the narrowest memories, which may fill more RAMs than wide ones.
        return _fitting(plan, request, period)
    while (design := _fitting(plan, request, period)) is None:
        period *= 1.1
    return design


def _candidates(plan: NetworkPlan, request: Request, period: float) -> Iterator[Design]:
    cores = core_kind(request.kind).candidates(plan, request, period)
    return (StreamingDesign.around(core, request.stream) for core in cores)


def _fitting(plan: NetworkPlan, request: Request, period: float) -> Design | None:
    designs = _candidates(plan, request, period)
    return next((d for d in designs if not (request.board and shortage(d, request.board))), None)


def _explain_failure(plan: NetworkPlan, requests: Sequence[Request]) -> str:
    """The `requests` differ in their kind alone."""
    request, board = requests[0], requests[0].board
    period = request.cycles_per_second / request.target_rate if request.target_rate else inf
    goal = f" at {request.target_rate:,.0f} samples a second" if request.target_rate else ""
    best = max(_best_rate(plan, each, period) for each in requests)
    slower = f"Lower {parameter('target_rate')}" + f" to {int(best)}" * bool(best)
    fast_enough = [design for each in requests for design in _candidates(plan, each, period)]
    if not fast_enough or board is None:
        return (
            f"no core with these settings runs{goal} and {request.cycles_per_second / 1e6:g} MHz. "
            f"{slower}, or fix fewer settings."
        )
    nearest = min(fast_enough, key=lambda d: chip_share(board_resources(d, board), board.chip))
    ways = [_pruning_advice(plan, requests, period)]
    if (trits := max(layer.trits for layer in plan.layers)) > 1:
        ways.append(f"Fewer trits take less room: try {call('compress', trits=trits - 1)}")
    # With the same density, a search that fixed nothing is not made again.
    plain = Request(
        board=board,
        kind=request.kind,
        stream=request.stream,
        density=request.density,
        density_is_guess=request.density_is_guess,
    )
    if best:
        ways.append(slower)
    elif _fitting(plan, plain, inf):
        ways.append(f"Or let {parameter('board')} alone choose the folding")
    return (
        f"the model does not fit the {board.name}'s {board.chip.name}{goal}: it needs about "
        f"{shortage(nearest, board)}. {'. '.join(ways)}."
    )


def _pruning_advice(plan: NetworkPlan, requests: Sequence[Request], period: float) -> str:
    if not is_dense_chain(plan.layers):
        return f"Pruning takes less room: try {parameter('prune')} on {call('compress')}"
    own, *fallbacks = (replace(request, is_rough=period == inf) for request in requests)
    if share := least_pruning(plan, partial(_fitting, request=own, period=period)):
        return f"Prune it with {call('compress', prune=share)}, and {parameter('calibration')}"
    # Searching another kind as well would double the time that a refusal takes.
    for other in fallbacks:
        if _fitting(pruned(plan, MOST_PRUNING), other, period):
            return (
                f"Pruned, it would fit as a {other.kind} core: add {parameter(other.kind, True)} "
                "to see by how much"
            )
    return "No pruning is enough"


def _best_rate(plan: NetworkPlan, request: Request, period: float) -> float:
    """The nearest to a target that will fit, or 0 if there is none."""
    if request.target_rate is None or _fitting(plan, request, inf) is None:
        return 0
    while _fitting(plan, request, period) is None:
        period = max(1.0, period * 1.1)
    return request.cycles_per_second / period
