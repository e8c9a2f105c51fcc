"""Small random changes to training signals, which teach a network to ignore them."""

from dataclasses import dataclass

import numpy as np

from tritbm.layers import BYTE
from tritbm.learn.convolution.kernels import warp_signals
from tritbm.learn.units import Float32
from tritbm.samples import Bytes


@dataclass(frozen=True)
class SignalChanges:
    """Each is drawn evenly, up to its size either way. Levels are in bytes.

    Attributes
    ----------
    steps, means : a signal's length, and the level about which each channel's gain turns.
    shift, stretch : a share of the length, and the logarithm of a change of speed.
    gain : the logarithm of one factor for all channels.
    offsets : each channel's own change of level.
    loudness, tilt, pitch : for a spectrum: one change of level for all its bands, one that grows
        from the lowest band to the highest, and a move along them.
    """

    steps: int
    means: tuple[float, ...]
    shift: float = 0.0
    stretch: float = 0.0
    gain: float = 0.0
    offsets: tuple[float, ...] = (0.0,)
    loudness: float = 0.0
    tilt: float = 0.0
    pitch: float = 0.0

    def apply(self, samples: Bytes, rng: np.random.Generator) -> Float32:
        """Bytes (N, I) to changed values (N, I) from 0 to 1."""
        count, channels, middle = len(samples), len(self.means), (self.steps - 1) / 2
        sizes = self.shift, self.stretch, self.gain, self.loudness, self.tilt, self.pitch
        shift, stretch, gain, loudness, tilt, pitch = (
            rng.uniform(-1, 1, (6, count)) * np.array(sizes)[:, None]
        )
        speed, gain = np.exp(stretch), np.exp(gain)
        maps = np.c_[speed, middle * (1 - speed) + shift * self.steps, pitch]
        offsets = (
            np.outer(1 - gain, self.means) + rng.uniform(-1, 1, (count, channels)) * self.offsets
        )
        offsets += loudness[:, None] + np.outer(tilt, np.linspace(-0.5, 0.5, channels))
        signals = np.ascontiguousarray(samples).reshape(count, self.steps, channels)
        numbers = (a.astype(np.float32) for a in (maps, gain / BYTE.top, offsets / BYTE.top))
        return np.asarray(warp_signals(signals, *numbers).reshape(count, -1))
