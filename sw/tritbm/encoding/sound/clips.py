"""The frames of a recording, and how a clip becomes exactly one window."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tritbm.encoding.sound.bank import FilterBank
from tritbm.encoding.sound.waveforms import read_sound
from tritbm.encoding.windows import Window
from tritbm.errors import InputError
from tritbm.samples import Bytes

_LONGEST_CLIP_SECONDS, _USUAL_SECONDS = 4, 1
_CLIPS_HELD_WHOLE = 0.9
_STRIDES_IN_A_WINDOW = 10
_LONGEST_CLIP_WINDOWS = 1.5


def frames_of(recording: Any, bank: FilterBank, name: str) -> Bytes:
    """All the frames (T, bands) of a file or an array."""
    pieces = list(bank.stream(read_sound(recording, bank.rate, name)))
    if not sum(map(len, pieces)):
        raise InputError(
            f"{name} has under {bank.seconds(1000):g} ms of sound. Record it again, or remove it."
        )
    return np.concatenate(pieces)


def choose_window(
    bank: FilterBank, lengths: Sequence[int], length: int | None, stride: int | None
) -> Window:
    """For training recordings of so many frames: one that holds most clips whole."""
    clips = [each for each in lengths if bank.seconds(each) <= _LONGEST_CLIP_SECONDS]
    if length is None and 2 * len(clips) >= len(lengths):
        length = int(np.quantile(clips, _CLIPS_HELD_WHOLE, method="higher"))
    length = length or _USUAL_SECONDS * bank.rate // bank.hop
    return Window(length, stride or max(1, length // _STRIDES_IN_A_WINDOW))


def placed(frames: Bytes, length: int) -> tuple[Bytes, int]:
    """A clip as `length` frames, and the number of the first. A long recording stays as it is.

    A short clip lies in the middle, between silences. Of a longer one, the loudest part is taken.
    """
    spare = len(frames) - length
    if spare == 0 or len(frames) > _LONGEST_CLIP_WINDOWS * length:
        return frames, 0
    if spare < 0:
        return np.pad(frames, ((-spare // 2, -(spare // 2)), (0, 0))), spare
    loudness = np.convolve(frames.sum(axis=1, dtype=np.int64), np.ones(length, np.int64), "valid")
    first = int(loudness.argmax())
    return frames[first : first + length], first
