"""Sound from a file or an array, as one channel of 16-bit samples at a given rate."""

import os
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.sound.bank import Pcm
from tritbm.errors import InputError

FULL_SCALE = 1 << 15
_PIECE_VALUES = 1 << 20
_MOST_CHANNELS = 8
_RATES = range(1000, 768_001)
# Lossy codecs and mixers overshoot a little. Far more than that is sound in another unit.
_MOST_OVERSHOOT = 8


def is_sound(data: Any) -> bool:
    """Whether a model of sound must filter `data`. Bytes are frames that it has filtered."""
    first = data[0] if isinstance(data, list) and data else data
    return getattr(first, "dtype", None) != np.uint8


def recordings_in(data: Any) -> list[Any]:
    """Each file, array or (array, rate) in `data`. A wide matrix has a clip in each row."""
    if isinstance(data, str | os.PathLike) or _with_rate(data):
        return [data]
    if isinstance(data, list | tuple) and data and not isinstance(data[0], Real):
        return [each for item in data for each in recordings_in(item)]
    array = np.asarray(data)
    are_clips = array.ndim > 1 and array.size and array.shape[1] > _MOST_CHANNELS
    return list(array) if are_clips else [array]


def read_sound(recording: Any, rate: int, name: str) -> Iterator[Pcm]:
    """One of `recordings_in`, piece by piece. A bare array is taken to be at `rate` already."""
    if isinstance(recording, str | os.PathLike):
        return _from_file(recording, rate)
    array, own_rate = _with_rate(recording) or (recording, rate)
    return _converted([_as_fractions(np.asarray(array), name)], own_rate, rate, name)


def _with_rate(data: Any) -> tuple[NDArray[Any], int] | None:
    """soundfile and librosa put the rate last, and SciPy puts it first."""
    for array, rate in (data, data[::-1]) if isinstance(data, tuple) and len(data) == 2 else ():
        if isinstance(array, np.ndarray) and isinstance(rate, Integral):
            return array, int(rate)
    return None


def _as_fractions(array: NDArray[Any], name: str) -> NDArray[Any]:
    is_whole = array.dtype.kind == "i" and np.array_equal(array, array.astype(np.int16))
    has_shape = array.ndim == 1 or (array.ndim == 2 and 0 < array.shape[1] <= _MOST_CHANNELS)
    if not (has_shape and (is_whole or array.dtype.kind == "f")):
        raise InputError(
            f"{name} holds {array.shape} of {array.dtype}, but the model takes sound. Give a file, "
            "or (samples,) or (samples, channels) as int16 or as floats in -1…1."
        )
    columns = (array[:, None] if array.ndim == 1 else array).astype(np.float32)
    return columns / FULL_SCALE if is_whole else columns


def _from_file(path: Any, rate: int) -> Iterator[Pcm]:
    import soundfile

    Path(path).open("rb").close()  # libsndfile would not say why a file does not open.
    try:
        with soundfile.SoundFile(Path(path).absolute()) as file:
            # A file that was recorded through a pipe does not know its length, so read to its end.
            size = min(_PIECE_VALUES // file.channels, file.frames)
            pieces = takewhile(len, (file.read(size, "float32", always_2d=True) for _ in count()))
            yield from _converted(pieces, file.samplerate, rate, str(path))
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(
            f"{path} cannot be read as sound ({cause}). Save it again, as WAV, FLAC or Ogg."
        ) from None


def _converted(pieces: Iterable[Any], own_rate: int, rate: int, name: str) -> Iterator[Pcm]:
    if own_rate not in _RATES:
        raise InputError(
            f"{name} has {own_rate:,} samples a second, outside {_RATES[0]:,}…{_RATES[-1]:,}. "
            "Save it at a usual rate."
        )
    mono = (_mixed(piece, name) for piece in pieces)
    for piece in mono if own_rate == rate else _resampled(mono, own_rate, rate):
        yield np.rint(piece * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def _mixed(piece: NDArray[np.float32], name: str) -> NDArray[np.float32]:
    if not (peak := np.abs(piece).max(initial=0)) <= _MOST_OVERSHOOT:
        raise InputError(
            f"{name} has samples as large as {peak:g}, but floats must lie in -1…1. "
            "Divide them by their full scale, such as 32768."
        )
    channels = piece.shape[1]
    return piece[:, 0] if channels == 1 else piece @ np.full(channels, 1 / channels, np.float32)


def _resampled(pieces: Iterable[Any], own_rate: int, rate: int) -> Iterator[Any]:
    import soxr

    resampler = soxr.ResampleStream(own_rate, rate, num_channels=1)
    yield from map(resampler.resample_chunk, pieces)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)
