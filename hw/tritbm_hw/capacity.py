"""Whether a design fits a board and, if not, what runs out."""

from tritbm.errors import InputError, parameter
from tritbm_hw.boards.catalog import Board
from tritbm_hw.chips.family import Chip, Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.design import Design
from tritbm_hw.streaming.design import StreamingDesign

# The UART link that `build` puts around a core.
LINK = Resources(luts=630)
# What it needs besides, to let each row into a streaming core once.
ROW_LINK = Resources(luts=100)


def board_resources(design: Design, board: Board) -> Resources:
    """The core and the link around it, as `build` would make them."""
    return design.resources(board.family) + link_resources(design, board.family)


def link_resources(design: Design, family: Family) -> Resources:
    if isinstance(design, StreamingDesign):
        answer = family.memory(Memory(8, design.outputs, "buffer"))
        return LINK + ROW_LINK + answer + family.logic(9 * design.out_bytes, 8 * design.in_bytes)
    if not design.one_beat:
        return LINK
    # It holds a whole packet each way.
    return LINK + family.logic(
        9 * design.outputs, (design.bits_read.bit_count() + 1.2) * design.inputs
    )


def chip_share(resources: Resources, chip: Chip) -> float:
    """The shares of the chip that are used, added up. A share above the whole counts heavily."""
    pairs = zip(vars(resources).values(), vars(chip.capacity).values(), strict=True)
    shares = [used / there for used, there in pairs if there]
    return sum(share if share <= 1 else 100 * share for share in shares)


def shortage(design: Design, board: Board) -> str | None:
    """What runs out, such as `41 block RAMs (it has room for 30)`. None if the design fits."""
    needed, usable = board_resources(design, board).by_name(), board.chip.usable.by_name()
    short = [
        f"{needed[name]:,} {name} (it has room for {room:,})"
        for name, room in usable.items()
        if needed[name] > room
    ]
    return " and ".join(short) or None


def check_fit(design: Design, board: Board) -> None:
    """Refuses a design that is already chosen. `choose_design` gives better advice."""
    if short := shortage(design, board):
        raise InputError(
            f"this core does not fit the {board.name}'s {board.chip.name}: it needs about {short}. "
            f"Let {parameter('board', board.name)} choose the folding."
        )
