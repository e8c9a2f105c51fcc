"""What a user can set for `fit`. `None` leaves the choice to the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tritbm.errors import InputError, parameter
from tritbm.fixed.wired_size import USUAL_LUT_INPUTS, check_lut_inputs
from tritbm.layers import Activation
from tritbm.learn.finetune.settings import FinetuneSettings
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.network import TernaryNetwork


@dataclass(frozen=True, kw_only=True)
class FitSettings(FinetuneSettings):
    """A new network, and how it learns. With `epochs`, fine-tuning is one round of that length.

    Attributes
    ----------
    hidden : the units of each hidden layer, from the bottom up.
    activation : their kind.
    steps : the most steps along each input in a fixed first layer, or 0 for no such layer.
    pretrain_epochs : the passes of each hidden layer as an RBM. With 0 it starts at random.
    dense : leave out the candidates that slide along a signal or a picture.
    fits : says whether a network is small enough.
    wired : make it for the wired core.
    luts : the most that this core may take, which implies `wired`.
    lut_inputs : the inputs of those LUTs, 4 or 6, which implies `wired` too.
    """

    ternary: bool = True
    hidden: Sequence[int] | None = None
    activation: Activation | None = None
    steps: int | None = None
    pretrain_epochs: int | None = None
    dense: bool = False
    fits: Callable[[TernaryNetwork], bool] | None = field(default=None, repr=False)
    wired: bool = False
    luts: int | None = None
    lut_inputs: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden is not None:
            object.__setattr__(self, "hidden", tuple(self.hidden))
        self._check_counts(steps=0, pretrain_epochs=0, luts=1)
        check_lut_inputs(self.lut_width)
        # Any hidden layer may start as an RBM, so it must be a valid one.
        RBMSettings.read_from(self, learning_rate=None)
        if self.fits and self.for_wires:
            raise InputError(
                f"{parameter('fits')} sizes a folded or a shared core. Give a wired core's room "
                f"with {parameter('luts')}, as `tritbm_hw.wired_room(board)` finds it."
            )

    @property
    def for_wires(self) -> bool:
        return bool(self.wired) or self.luts is not None or self.lut_inputs is not None

    @property
    def lut_width(self) -> int:
        return USUAL_LUT_INPUTS if self.lut_inputs is None else self.lut_inputs
