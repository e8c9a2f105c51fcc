"""A filter bank, as a streaming front end sees it."""

from dataclasses import dataclass

import numpy as np

from tritbm.encoding import FilterBank
from tritbm.samples import Bytes
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.sound.resonators import STEPS, WORD, Resonators, sample_cycles
from tritbm_hw.streaming.encoder import HIGHEST, LOWEST, Encoder, Readings


@dataclass(frozen=True)
class BankEncoder(Encoder):
    bank: FilterBank
    c_template = "bank.j2"

    @property
    def columns(self) -> int:
        return 1

    @property
    def width(self) -> int:
        return self.bank.bands

    @property
    def hop(self) -> int:
        return self.bank.hop

    @property
    def cycles(self) -> int:
        return max(sample_cycles(self.bank))

    @property
    def frame_cycles(self) -> int:
        usual, last = sample_cycles(self.bank)
        return usual * (self.hop - 1) + last

    def encode(self, rows: Readings) -> Bytes:
        return self.bank.encode(rows[:, 0])

    def directed_rows(self, rng: np.random.Generator) -> Readings:
        """Silence, noise from faint to full, and a square wave where the bank has most gain."""
        noise = rng.integers(LOWEST, HIGHEST, (4, self.hop)) >> np.array([[14], [10], [5], [0]])
        hertz = self.bank.centres[np.argmax(self.bank.b)]
        wave = np.sin(2 * np.pi * hertz / self.bank.rate * np.arange(3 * self.hop))
        parts = [np.zeros(self.hop), noise.ravel(), np.where(wave > 0, HIGHEST, LOWEST)]
        return np.concatenate(parts).astype(np.int16)[:, None]

    def gateware(self) -> Resonators:
        return Resonators(self.bank)

    def resources(self, family: Family) -> Resources:
        words, factors = (Memory(WORD.width, STEPS * self.width, a) for a in ("buffer", "rom"))
        memories = family.memory(words) + family.memory(factors)
        return family.logic(290, 70) + family.multiplier(WORD.width, WORD.width) + memories
