"""Whether a model that is being trained will fit a board."""

from collections.abc import Callable

from tritbm.errors import InputError
from tritbm.io.atomic import PathName
from tritbm.network import TernaryNetwork
from tritbm_hw.accelerator import Accelerator
from tritbm_hw.boards.catalog import Board, find_board


def fits_on(board: str | PathName | Board) -> Callable[[TernaryNetwork], bool]:
    """Tells whether some core for a network fits `board`, to pass to `tritbm.fit` as `fits`.

    Parameters
    ----------
    board : a board's name, or its `.toml` file.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> fits_on("icebreaker")(TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0])]))
    True
    """
    found = find_board(board)

    def fits(network: TernaryNetwork) -> bool:
        try:
            Accelerator(network, found)
        except InputError:
            return False
        return True

    return fits
