"""How large a wired core to train a model for."""

from tritbm.fixed.wired_size import ROUTABLE_LUTS
from tritbm.io.atomic import PathName
from tritbm_hw.boards.board import Board
from tritbm_hw.boards.catalog import find_board
from tritbm_hw.capacity import LINK

# The rest is for routing, for registers that have no table, and for the link's packets.
_SHARE = 0.6


def wired_room(board: str | PathName | Board) -> int:
    """The LUTs that a wired core can count on, to pass to `tritbm.fit` as `luts`.

    Parameters
    ----------
    board : a board's name, or its `.toml` file.

    Examples
    --------
    >>> wired_room("ulx3s")
    30000
    """
    return min(ROUTABLE_LUTS, round(_SHARE * (find_board(board).chip.usable.luts - LINK.luts)))
