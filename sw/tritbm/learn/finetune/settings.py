"""What a user can set for fine-tuning. `None` leaves the choice to the data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tritbm.layers import BYTE, Levels
from tritbm.layers.trits import largest_code
from tritbm.learn.settings import Settings, check_real


def levels_of(bits: int | None) -> Levels:
    return BYTE if bits is None else Levels.of_bits(bits)


@dataclass(frozen=True, kw_only=True)
class WakeSleepSettings(Settings):
    """Wake-sleep on a stack. `k` is the number of Gibbs steps in the top RBM."""

    learning_rate: float | None = None
    k: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_real("learning_rate", self.learning_rate, positive=True)
        self._check_counts(k=1)


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(Settings):
    """Back-propagation with Adam, whose rate falls to zero along half a cosine.

    Attributes
    ----------
    ternary : train through the codes, and give a ternary network. The next four imply it.
    trits : the trits of each weight, for all layers or for each; by default one.
    bits, input_bits : the width of a hidden value and of an input; by default as they are.
    fan_in : the most non-zero codes of a hidden unit. The first half of the run prunes to it.
    pull : how strongly the codes are held in place by the end of such a run.
    output_boost : the last layer learns so many times as fast as the others.
    dropout : the share of hidden units that each step leaves out.
    noise : is added to each input, as a share of its standard deviation.
    trim : an autoencoder learns not to rebuild this share of each input's values, at each end.
    shift : images move by up to this many whole pixels each way.
    warp : images are also rotated, stretched and sheared, by up to this fraction.
    """

    ternary: bool = False
    trits: int | Sequence[int] | None = None
    bits: int | None = None
    input_bits: int | None = None
    fan_in: int | None = None
    pull: float | None = None
    learning_rate: float | None = None
    output_boost: float | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    noise: float | None = None
    trim: float | None = None
    shift: int = 0
    warp: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.trits is not None:
            object.__setattr__(self, "trits", each := tuple(np.ravel(self.trits).tolist()))
            for trits in each:
                largest_code(trits)
        levels_of(self.bits)
        levels_of(self.input_bits)
        self._check_counts(fan_in=1, shift=0)
        check_real("learning_rate", self.learning_rate, positive=True)
        check_real("output_boost", self.output_boost, positive=True)
        check_real("weight_decay", self.weight_decay)
        check_real("pull", self.pull)
        check_real("dropout", self.dropout, below=1)
        check_real("noise", self.noise)
        check_real("trim", self.trim, below=0.5)
        check_real("warp", self.warp, below=0.5)

    @property
    def through_codes(self) -> bool:
        widths = self.trits, self.bits, self.input_bits, self.fan_in
        return bool(self.ternary) or any(width is not None for width in widths)

    @property
    def stage(self) -> str:
        """The name of the run in its progress and its curves."""
        return "ternary fine-tuning" if self.through_codes else "fine-tuning"
