"""Files to samples. A command must do something with them, so it runs a model of one unit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import soundfile
from PIL import Image
from pyarrow import csv

import tritbm
from door_parts.door import Door, Script
from tritbm.encoding import FilterBank
from tritbm.layers import TernaryLayer

RATE = 8000


def readings(rows: int, rng: Any) -> pd.DataFrame:
    frame = pd.DataFrame(rng.normal(size=(rows, 8)).round(4), columns=[*"abcdefgh"])
    return frame.assign(label=np.where(frame.a * frame.b + frame.c > 0, "ok", "worn"))


def write_csv(frame: pd.DataFrame, path: str) -> None:
    plain = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path, plain)


def _door(work: str, path: str, peer: str, theirs: Script, **options: Any) -> Door:
    known = tritbm.read_data(path, None, tritbm.DataOptions(**options))
    layer = TernaryLayer(np.ones((known.inputs, 1), int), [1], [0])
    tritbm.TernaryNetwork([layer], input_format=known.input_format).save("model.tritbm")
    setup = "import tritbm; model = tritbm.load('model.tritbm')"
    ours = Script(setup, f"tritbm.read_data({path!r}, model)")
    return Door(work, ours, f"features model.tritbm {path} -o out.npy", peer, theirs)


def tables(rng: Any) -> Iterator[Door]:
    """tritbm also checks each cell and turns it into a byte. pandas only parses."""

    def door(work: str, spelling: str = "", scale: bool = True, fill: bool = False) -> Door:
        theirs = Script("import pandas", f"pandas.read_csv('table.csv', {spelling})")
        options = {"scale": scale, "fill": fill, "wants_labels": True}
        return _door(f"Read {work}", "table.csv", "pandas", theirs, **options)

    for rows in (200, 500_000):
        write_csv(frame := readings(rows, rng), "table.csv")
        yield (plain := door(f"{rows:,} rows of 8 readings and a label"))
    setup = "import tritbm; options = tritbm.DataOptions(scale=True, wants_labels=True)"
    ours = Script(setup, "tritbm.read_data('table.csv', None, options)")
    yield Door("Read the same, and choose its scaling", ours, None, plain.peer, plain.theirs)

    text = Path("table.csv").read_text()
    Path("table.csv").write_text(text.replace(",", ";").replace(".", ","))
    yield door("the same with decimal commas", "sep=';', decimal=','")
    write_csv(frame.mask(rng.random(frame.shape) < 0.01), "table.csv")
    yield door("the same with 1% of its cells empty", fill=True)
    times = pd.date_range("2024-01-01", periods=rows, freq="s", unit="s")
    log = frame.iloc[:, 4:].assign(time=times, mode=rng.choice(["run", "idle", "wash"], rows))
    write_csv(log, "table.csv")
    yield door(f"{rows:,} rows with a time and a category")
    pixels = rng.integers(0, 256, (10_000, 784)) * (rng.random((10_000, 784)) < 0.2)
    write_csv(pd.DataFrame(pixels).add_prefix("pixel "), "table.csv")
    yield door("10,000 rows of 784 pixels", scale=False)


def sound(rng: Any) -> Iterator[Door]:
    bank = FilterBank.mel()
    # Any matrix of this shape takes as long as mel filters do.
    setup = f"""import glob, numpy as np, soundfile
from scipy.signal import ShortTimeFFT
spectra = ShortTimeFFT.from_window("hann", {RATE}, 256, 256 - {bank.hop})
mels = np.ones(({bank.bands}, len(spectra.f)))"""
    for count in (10, 1000):
        Path(folder := f"clips{count}").mkdir()
        for number in range(count):
            soundfile.write(f"{folder}/{number}.wav", rng.normal(0, 0.1, RATE), RATE)
        work = f"""for file in glob.glob("{folder}/*"):
    np.log(mels @ spectra.spectrogram(soundfile.read(file)[0]))"""
        peer = "soundfile and SciPy's log-mel spectra"
        yield _door(f"Read {count:,} sounds of a second", folder, peer, Script(setup, work))


def pictures(rng: Any) -> Iterator[Door]:
    for count in (10, 500):
        Path(folder := f"photos{count}").mkdir()
        for number in range(count):
            blotches = Image.fromarray(rng.integers(0, 256, (30, 40, 3), np.uint8))
            blotches.resize((320, 240)).save(f"{folder}/{number}.jpg")
        work = f"""for file in glob.glob("{folder}/*"):
    np.asarray(Image.open(file).convert("RGB").resize((32, 32)))"""
        theirs = Script("import glob, numpy as np; from PIL import Image", work)
        name = f"Read {count:,} JPEGs of 320×240, as 32×32"
        yield _door(name, folder, "Pillow", theirs, size=(32, 32), colour=True)
