"""Made-up words, which are whistles that rise, fall or stay, and a plain filter bank."""

from pathlib import Path

import numpy as np
import soundfile

PITCHES = {"rise": (500, 2000), "fall": (2000, 500), "hum": (300, 300)}


def whistle(word, rate=8000, seconds=0.4, rng=None):
    """Floats in -1…1. With `rng`, it has its own pitch, loudness and place, and some noise."""
    shift, gain, start = (
        (1, 0.2, 0.2) if rng is None else rng.uniform([0.9, 0.05, 0], [1.1, 0.4, 0.4])
    )
    sound, count = np.zeros(round(rate * seconds)), round(0.6 * rate * seconds)
    if word in PITCHES:
        hertz = shift * np.linspace(*PITCHES[word], count)
        at = round(start * 0.99 * len(sound))
        sound[at : at + count] = (
            gain * np.hanning(count) * np.sin(2 * np.pi * hertz.cumsum() / rate)
        )
    return sound if rng is None else sound + rng.normal(0, 0.002, len(sound))


def write_words(folder, words=(*PITCHES, "silence"), people=12, rate=8000, seed=0):
    rng = np.random.default_rng(seed)
    for word in words:
        Path(folder, word).mkdir(parents=True)
        for person in range(people):
            path = Path(folder, word, f"p{person}_0.wav")
            soundfile.write(path, whistle(word, rate, rng=rng), rate)
    return Path(folder)


def plain_frames(bank, sound):
    """The documented formula, in Python's own integers."""
    x = [0, 0, *map(int, sound)]
    columns = []
    for a, b in zip(bank.a, bank.b, strict=True):
        y = [0, 0]
        for t in range(2, len(x)):
            y.append(x[t] - x[t - 2] + (a * y[-1] - b * y[-2]) // 16384)
        starts = range(2, len(y) - bank.hop + 1, bank.hop)
        digits = [f"{256 + sum(map(abs, y[at : at + bank.hop])):b}" for at in starts]
        columns.append([8 * (len(bits) - 1) + int(bits[1:4], 2) - 64 for bits in digits])
    return np.array(columns).T


def loudest(bank, count):
    """A square wave at full scale, at the pitch where the bank has most gain."""
    wave = np.sin(2 * np.pi * bank.centres[0] * np.arange(count) / bank.rate)
    return np.where(wave > 0, 32767, -32768).astype(np.int16)
