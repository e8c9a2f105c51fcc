"""Chooses a wired core's stages for its clock, and refuses a model that is too large to wire."""

from bisect import bisect
from collections.abc import Iterator
from functools import partial

import numpy as np

from tritbm.errors import InputError, call, parameter
from tritbm.fixed.plan import NetworkPlan
from tritbm.fixed.wired_size import USUAL_LUT_INPUTS, wired_luts
from tritbm_hw.boards.board import FASTEST_WITH_NO_BOARD_MHZ, Board
from tritbm_hw.capacity import LINK, link_resources, shortage
from tritbm_hw.kinds import CoreKind
from tritbm_hw.search import Request
from tritbm_hw.wired.design import MOST_LOGIC_DEPTH, WiredDesign
from tritbm_hw.wired.room import check_board
from tritbm_hw.wired.targets import Target, target_for

# With no board. That is thrice the largest chip that `build` knows, and takes minutes to export.
MOST_LUTS = 250_000
# The gates are made and counted unless the rough estimate is this many times the room.
_HOPELESS = 2
# Advice leaves this much of the room for the rough estimate's error.
_MARGIN = 0.2
# About this many registers, for each LUT, only wait for other paths.
_BARE_REGISTERS = 0.6


def _lut_inputs(request: Request) -> int:
    return USUAL_LUT_INPUTS if request.lut_inputs is None else request.lut_inputs


def _target(request: Request) -> Target:
    return target_for(_lut_inputs(request), request.chip.family)


def usual_mhz(request: Request) -> float:
    """A sample takes one cycle, so a rate is a clock."""
    return max(_target(request).speed.clock_mhz, (request.target_rate or 0) / 1e6)


def candidates(plan: NetworkPlan, request: Request, period: float) -> Iterator[WiredDesign]:
    mhz, family, board = request.cycles_per_second / 1e6, request.chip.family, request.board
    lut_inputs, target = _lut_inputs(request), _target(request)
    refusal = partial(_refusal, plan, board, lut_inputs)
    if board:
        check_board(board, lut_inputs)
    fastest = family.fastest_mhz if board else FASTEST_WITH_NO_BOARD_MHZ
    if period < 1 - 1e-9 or mhz > fastest:
        limit = min(mhz, fastest)
        raise InputError(
            f"a wired core takes one sample a cycle, and this one's clock is {limit:g} MHz at "
            f"most. Lower {parameter('target_rate' if request.target_rate else 'clock')}."
        )
    room, rough = (
        board.chip.usable.luts if board else MOST_LUTS,
        wired_luts(plan, lut_inputs=lut_inputs),
    )
    if rough > _HOPELESS * room:
        luts = target.logic(rough, round(_BARE_REGISTERS * rough)).luts
        raise refusal(_too_many(luts, room), (room - LINK.luts) * rough / luts)
    depth = min(target.speed.tables_in_a_cycle(mhz), MOST_LOGIC_DEPTH)
    depth = depth if request.logic_depth is None else request.logic_depth
    design = WiredDesign(plan, depth, lut_inputs)
    luts = design.resources(family).luts
    if board and (short := shortage(design, board)):
        room -= link_resources(design, family).luts
        raise refusal(short, room * rough / luts)
    if luts > room:
        raise refusal(_too_many(luts, room), room * rough / luts)
    yield design


def _too_many(luts: int, room: int) -> str:
    return f"{luts:,} LUTs (it has room for {room:,})"


def _refusal(
    plan: NetworkPlan, board: Board | None, lut_inputs: int, short: str, room: float
) -> InputError:
    """`room` is the largest rough estimate that would fit."""

    def most_fan_in(bits: int | None = None) -> int:
        widest = max(int(np.count_nonzero(a.codes, axis=0).max()) for a in plan.layers)
        size = partial(wired_luts, plan, bits=bits, lut_inputs=lut_inputs)
        return bisect(range(1, widest + 1), (1 - _MARGIN) * room, key=size)

    if wired_luts(plan, lut_inputs=lut_inputs) <= (1 - _MARGIN) * room:
        way = "Its results are too wide for the queue"
    elif (fan_in := most_fan_in()) > 1:
        way = f"It would fit with a fan-in of {fan_in}: use {call('finetune', fan_in=fan_in)}"
    elif (fan_in := most_fan_in(bits=1)) > 1:
        narrow = call("finetune", bits=1, input_bits=1, fan_in=fan_in)
        way = f"It would fit with single bits and a fan-in of {fan_in}: use {narrow}"
    else:
        way = "No fan-in is small enough for so many inputs and units"
    place = f"the {board.name}'s {board.chip.name}" if board else "the limit for a wired core"
    return InputError(
        f"as wires, the model does not fit {place}: it needs about {short}. {way}. Or train for "
        f"wires with {call('fit', wired=True)}, or leave out {parameter('wired')} to fold it."
    )


WIRED = CoreKind(
    WiredDesign, candidates, ("logic_depth", "lut_inputs"), usual_mhz, volunteers=False
)
