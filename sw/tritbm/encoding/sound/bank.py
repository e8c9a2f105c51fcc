"""A bank of resonators in whole numbers, so that Python, C and hardware give the same bytes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.sound.formula import FLOOR_BITS, FORMULA, FRACTION_BITS, STEP_BITS, SUM_BITS
from tritbm.errors import InputError
from tritbm.samples import Bytes

Pcm = NDArray[np.int16]

_MOST_BANDS, _MOST_RATE, _RESPONSE = 256, 192_000, 1 << 12


@dataclass(frozen=True)
class FilterBank:
    """Turns 16-bit sound into frames, each with a byte for the loudness of each band.

    Parameters
    ----------
    a, b : each band's two coefficients, in 2^−14.
    rate : samples a second.
    hop : samples a frame.
    loudness : that of the training clips' loudest frames, in dB from a sine wave at full scale. It
        changes no byte, but sets a microphone's gain.

    Examples
    --------
    >>> bank = FilterBank.mel()
    >>> tone = 8000 * np.sin(2 * np.pi * 1000 * np.arange(480) / bank.rate)
    >>> frames = bank.encode(tone.astype(np.int16))
    >>> frames.shape, round(bank.centres[frames[-1].argmax()], -2)
    ((3, 24), 1000.0)
    """

    a: tuple[int, ...]
    b: tuple[int, ...]
    rate: int = 8000
    hop: int = 160
    loudness: int = field(default=-12, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "a", tuple(self.a))
        object.__setattr__(self, "b", tuple(self.b))
        one = 1 << FRACTION_BITS
        if not (
            all(type(number) is int for number in (*self.a, *self.b, self.rate, self.hop))
            and type(self.loudness) is int
            and 0 < len(self.a) == len(self.b) <= _MOST_BANDS
            and 0 < self.hop <= self.rate <= _MOST_RATE
            and all(
                0 < b < 0.99 * one and a * a < 4 * b * one
                for a, b in zip(self.a, self.b, strict=True)
            )
            and (self.hop * self.largest_output + (1 << FLOOR_BITS)) >> SUM_BITS == 0
        ):
            raise InputError("a filter bank needs stable resonators whose sums fit in 29 bits.")

    @classmethod
    def mel(cls) -> Self:
        """24 bands, evenly spaced in pitch from 100 to 3,900 Hz, in frames of 20 ms at 8 kHz."""
        edges = np.geomspace(700 + 100, 700 + 3900, 26) - 700
        radii = np.exp(-np.pi * (edges[2:] - edges[:-2]) / 2 / cls.rate)
        real = np.array([2 * radii * np.cos(2 * np.pi * edges[1:-1] / cls.rate), radii**2])
        return cls(*np.rint(real * (1 << FRACTION_BITS)).astype(int).tolist())

    @property
    def bands(self) -> int:
        return len(self.a)

    @property
    def centres(self) -> list[float]:
        """Each band's frequency in Hz."""
        cosines = np.divide(self.a, 2 * np.sqrt(np.multiply(self.b, 1 << FRACTION_BITS)))
        return list((np.arccos(cosines) * self.rate / (2 * np.pi)).tolist())

    @cached_property
    def largest_output(self) -> int:
        """A bound on |y| for any sound, from each band's responses to a sample and to rounding."""
        radii = np.sqrt(np.divide(self.b, 1 << FRACTION_BITS))
        angles = np.multiply(self.centres, 2 * np.pi / self.rate)
        n = np.arange(_RESPONSE)[:, None]
        poles = radii**n * np.sin((n + 1) * angles) / np.sin(angles)
        whole = poles - np.pad(poles, ((2, 0), (0, 0)))[:-2]
        return int((np.abs(whole).sum(axis=0) * (1 << 15) + np.abs(poles).sum(axis=0)).max()) + 1

    def hearing(self, recordings: Iterable[Bytes]) -> Self:
        """With the `loudness` of most of these, each of which is its frames (T, bands)."""
        # At its centre a band's gain is 2 / (1 − b), and the mean of |sin| is 2 / π.
        gains = 2 / (1 - np.divide(self.b, 1 << FRACTION_BITS)) * 2 / np.pi * self.hop * (1 << 15)
        sums = np.exp2(np.arange(256) / (1 << STEP_BITS) + FLOOR_BITS)
        peaks = [np.square(sums[frames] / gains).sum(axis=1).max() for frames in recordings]
        return replace(self, loudness=round(10 * np.log10(np.median(peaks))))

    def seconds(self, frames: Any) -> Any:
        return frames * self.hop / self.rate

    def encode(self, sound: Pcm) -> Bytes:
        """A recording (T,) as (T // hop, bands)."""
        return next(self.stream([sound]))

    def stream(self, pieces: Iterable[Pcm]) -> Iterator[Bytes]:
        """The frames that each piece of one recording completes."""
        from tritbm.encoding.sound.kernel import run_bank  # numba is slow to import.

        outputs, held = np.zeros((2, self.bands), np.int32), np.zeros(2, np.int16)
        for piece in pieces:
            held = np.concatenate([held, piece], casting="safe", dtype=np.int16)
            frames = np.empty(((len(held) - 2) // self.hop, self.bands), np.uint8)
            run_bank(held, self.hop, self._coefficients, outputs, frames)
            held = held[len(frames) * self.hop :]
            yield frames

    @cached_property
    def _coefficients(self) -> NDArray[np.int32]:
        return np.array([self.a, self.b], np.int32)

    def describe(self) -> dict[str, Any]:
        sizes = {"rate": self.rate, "hop": self.hop, "bands": self.bands}
        return sizes | {"a": list(self.a), "b": list(self.b), "formula": FORMULA}
