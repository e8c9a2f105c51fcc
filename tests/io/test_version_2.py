"""Files of format 2 must give the same bytes and answers in every later release.

Never write the files in `version-2/` again, and never change a digest here: the release that wrote
the files computed them.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tritbm

FOLDER = Path(__file__).with_name("version-2")
DIGESTS = {
    "contrast": "8c2ca4df5624680f",
    "narrow": "702e26e8f64f4360",
    "readings": "1ebb4700fd0b4fcc",
    "regressor": "2256079f601df498",
    "tanh": "9b0167dc6a526ce2",
    "thresholds": "dc1d2ac8307736c6",
    "windows": "4fad672c915c89f5",
    "wired": "439487e93db72332",
}


def noise(count, width):
    content = hashlib.shake_128(b"tritbm").digest(count * width)
    return np.frombuffer(content, np.uint8).reshape(count, width)


def data_for(name, network):
    """A table that goes past the training range at both ends, or else plain bytes."""
    if name in ("narrow", "thresholds", "tanh", "contrast"):
        return noise(500, network.inputs)
    heat, load, mode = noise(500, 3).T.astype(float)
    table = pd.DataFrame({"heat": heat * heat / 64, "load": load / 4 + 18})
    return table if name == "windows" else table.assign(mode=np.where(mode > 99, "eco", "fast"))


def digest_of(name, network):
    data = data_for(name, network)
    if name == "tanh":
        found = np.rint(network.transform(data) * 1000)
    else:
        run = network.anomaly_scores if name == "windows" else network.transform_fixed
        found = np.c_[network.to_bytes(data), run(data)]
    return hashlib.sha256(found.astype("<i8").tobytes()).hexdigest()[:16]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", DIGESTS)
def test_a_file_gives_what_it_gave_even_once_it_is_saved_in_the_current_format(name, tmp_path):
    path = FOLDER / f"{name}.tritbm"
    network = tritbm.load(path)
    assert network.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert digest_of(name, network) == DIGESTS[name]
    replace(network).save(tmp_path / "again.tritbm")
    assert digest_of(name, tritbm.load(tmp_path / "again.tritbm")) == DIGESTS[name]
