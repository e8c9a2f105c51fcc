"""Times the filter bank beside mel spectra, and tests a model of words on changed clips.

python bench/sound.py words.tritbm DIR/words/test
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import ShortTimeFFT, firwin, lfilter

import tritbm
from tritbm.encoding import FilterBank

RATE, SECONDS = 8000, 600


def least_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    network, files = tritbm.load(args.model), sorted(args.folder.glob("*/*"))

    bank, rng = FilterBank.mel(), np.random.default_rng(0)
    noise = rng.integers(-9000, 9000, SECONDS * RATE).astype(np.int16)
    spectra = ShortTimeFFT.from_window("hann", RATE, 256, 256 - bank.hop)
    # Any matrix of this shape takes as long as mel filters do.
    mels = rng.random((bank.bands, len(spectra.f)))
    for name, work in {
        "the filter bank": lambda: bank.encode(noise),
        "SciPy's log-mel spectra": lambda: np.log(mels @ spectra.spectrogram(noise)),
    }.items():
        print(f"{name}: {SECONDS / least_time(work):,.0f} times as fast as the sound")
    seconds = least_time(lambda: tritbm.read_data(args.folder, network))
    print(f"read_data: {len(files) / seconds:,.0f} files a second")

    read = (soundfile.read(file)[0] for file in files)
    clips = np.array([np.pad(clip, (0, RATE))[:RATE] for clip in read])
    labels, late = [file.parent.name for file in files], RATE // 8
    for name, changed in {
        "as they are": clips,
        "12 dB softer": clips / 4,
        "12 dB louder, and clipped": (clips * 4).clip(-1, 1),
        "125 ms earlier": np.roll(clips, -late, axis=1),
        "125 ms later": np.roll(clips, late, axis=1),
        "cut off above 3.4 kHz": lfilter(firwin(49, 3650, fs=RATE), 1, clips),
    }.items():
        print(f"{name}: {np.mean(network.predict(changed) == labels):.1%}")


if __name__ == "__main__":
    main()
