"""Files of format 1 must open whole, and give the same bytes, in every later release.

Never write the files in `version-1/` again, and never change a digest here.
"""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import tritbm

FOLDER = Path(__file__).with_name("version-1")
NAMES = ["classifier", "detector", "encoder", "joint", "pruned", "stack", "table"]
OUTPUT_DIGESTS = {
    "classifier": "05f1a170be78bf15",
    "detector": "2a1dc97fae5a932f",
    "encoder": "bffc0b6e80ea9530",
    "pruned": "5ab20970652ca46a",
}


def read_as_documented(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["tritbm"]), safetensors.numpy.load_file(path)


def spelt_out(packed, shape):
    codes = [{0: 0, 1: 1, 3: -1}[byte >> at & 3] for byte in packed.tolist() for at in (0, 2, 4, 6)]
    return np.reshape(codes[: shape[0] * shape[1]], shape)


@pytest.mark.parametrize("name", NAMES)
def test_every_tensor_and_field_is_kept(name):
    fields, tensors = read_as_documented(FOLDER / f"{name}.tritbm")
    network = tritbm.load(FOLDER / f"{name}.tritbm")
    assert fields["format_version"] == 1

    owners = {"labels": network.label_units}
    for part in ("layers", "decoder"):
        for index, (layer, said) in enumerate(
            zip(getattr(network, part), fields[part], strict=True)
        ):
            owners[f"{part}.{index}"] = layer
            assert all(getattr(layer, key) == said[key] for key in said.keys() - {"kind"})
    for key, stored in tensors.items():
        owner, _, member = key.rpartition(".")
        loaded = getattr(owners[owner], member)
        assert np.array_equal(
            loaded, spelt_out(stored, loaded.shape) if member == "codes" else stored
        )

    fidelity = getattr(network, "fidelity", None)
    kept = {
        "classes": network.classes,
        "threshold": network.threshold,
        "input_format": {key: asdict(network.input_format)[key] for key in fields["input_format"]},
        "curves": list(network.curves.items()),
        "held_out": network.held_out,
        "fidelity": fidelity and {key: getattr(fidelity, key) for key in fields["fidelity"]},
    }
    assert json.loads(json.dumps(kept)) == {key: fields.get(key) for key in kept}


@pytest.mark.parametrize("name", NAMES)
def test_a_file_keeps_its_hash_even_when_it_is_saved_again(name, tmp_path):
    content = (FOLDER / f"{name}.tritbm").read_bytes()
    network = tritbm.load(FOLDER / f"{name}.tritbm")
    network.save(tmp_path / "copy.tritbm")
    assert network.sha256 == hashlib.sha256(content).hexdigest()
    assert (tmp_path / "copy.tritbm").read_bytes() == content


def test_a_changed_model_gets_a_new_hash_and_the_current_format(tmp_path):
    network = tritbm.load(FOLDER / "detector.tritbm")
    changed = replace(network, threshold=network.threshold + 1)
    changed.save(tmp_path / "changed.tritbm")
    assert changed.sha256 != network.sha256
    assert read_as_documented(tmp_path / "changed.tritbm")[0]["format_version"] == 3


def test_a_table_is_read_as_it_was_in_training(tmp_path):
    (tmp_path / "fruit.csv").write_text("ripe,colour,weight\nno,red,177.5\nyes,blue,111.5\n")
    dataset = tritbm.read_data(tmp_path / "fruit.csv", tritbm.load(FOLDER / "table.tritbm"))
    # The weights ran from 100.5 to 177.5, and 255 · 11 / 77 is 36.4.
    assert dataset.samples.tolist() == [[255, 0, 0, 255, 0], [36, 255, 0, 0, 255]]


@pytest.mark.parametrize("name", OUTPUT_DIGESTS)
def test_arithmetic_1_gives_the_bytes_that_it_always_gave(name):
    network = tritbm.load(FOLDER / f"{name}.tritbm").on_bytes()
    noise = hashlib.shake_128(b"tritbm").digest(10_000 * network.inputs)
    samples = np.frombuffer(noise, np.uint8).reshape(-1, network.inputs)
    run = network.anomaly_scores if name == "detector" else network.transform_fixed
    digest = hashlib.sha256(run(samples).astype("<i8").tobytes()).hexdigest()
    assert digest[:16] == OUTPUT_DIGESTS[name]
