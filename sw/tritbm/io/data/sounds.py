"""Sound files and arrays, as recordings with a row of bytes for each frame."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from tritbm.encoding import InputFormat
from tritbm.encoding.cells import Cells
from tritbm.encoding.ranges import BYTE_RANGE
from tritbm.encoding.sound import FilterBank
from tritbm.encoding.sound.clips import choose_window, frames_of, placed
from tritbm.errors import InputError, parameter
from tritbm.io.containers.stored import StoredArray
from tritbm.io.data.options import DataOptions
from tritbm.io.data.sources import ArraySource, Source
from tritbm.samples import Bytes

_NOT_FOR_SOUND = "range", "as_is", "scale", "size", "shape", "colour", "contrast", "categorical"


class SoundSource(ArraySource):
    """One recording's `frames`, of which a clip keeps one window."""

    is_sound = True

    def __init__(self, name: str, frames: Bytes, bank: FilterBank, length: int) -> None:
        self.bank, (frames, self.skipped) = bank, placed(frames, length)
        super().__init__(StoredArray.holding(name, frames), (bank.bands,), {}, in_memory=False)

    def places(self, cells: Cells) -> dict[str, Any]:
        return {"times": self.bank.seconds(cells.rows + self.skipped)}


def open_sounds(
    recordings: Sequence[Any], known: InputFormat, is_training: bool, options: DataOptions
) -> tuple[list[Source], InputFormat]:
    """Also gives their format, which is new for training."""
    names = [
        str(each) if isinstance(each, str | PathLike) else f"recording {number}"
        for number, each in enumerate(recordings, start=1)
    ]
    if not (is_training or known.sound):
        raise InputError(
            f"{names[0]} is sound, but the model was not trained on sound files. "
            "Use data like that which it was trained on."
        )
    for name in _NOT_FOR_SOUND:
        if getattr(options, name):
            raise InputError(f"{parameter(name)} does not apply to sound. Leave it out.")
    bank = known.sound or FilterBank.mel()
    frames = [frames_of(each, bank, name) for each, name in zip(recordings, names, strict=True)]
    if is_training:
        window = choose_window(bank, list(map(len, frames)), options.window, options.stride)
        shape, bank = (window.length, bank.bands), bank.hearing(frames)
        known = InputFormat(sound=bank, window=window, shape=shape, value_range=BYTE_RANGE)
    pairs = zip(names, frames, strict=True)
    return [SoundSource(name, own, bank, known.rows) for name, own in pairs], known
