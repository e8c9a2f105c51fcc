import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import tritbm
from support.models import random_network, random_rbms, random_samples
from tritbm.io.model_file import pack_codes
from tritbm.layers import LabelUnits, OutputScale, TernaryLayer
from tritbm.network import TernaryNetwork

SAMPLES = random_samples(20, 9)
MODELS = {
    "stack": replace(random_rbms(9, 7, 3), curves={"z": [2, 1], "a": [0.5]}, held_out=0.2),
    "joint": replace(
        random_rbms(9, 3), classes=["∧", "b"], label_units=LabelUnits(np.eye(2, 3), np.ones(2))
    ),
    "pruned": tritbm.compress(random_rbms(9, 7), SAMPLES, prune=0.3),
    "classifier": random_network(9, 5, 3, head="class"),
    "detector": random_network(9, 5, 9, head="score"),
    "wide": random_network(9, 5, 3, activation="relu", trits=6, levels=40, input_levels=4),
    "stepped": TernaryNetwork(
        [TernaryLayer([[5, -1]], [1, 1], [0, 0], "relu", levels=3, thresholds=[[1, -9], [7, 0]])]
    ),
    "regressor": replace(
        random_network(9, 2, head="int32", trits=3),
        targets=["wear", "°C"],
        output_scale=OutputScale([1e-9, 1e9], [0, 5]),
    ),
}


def as_plain_data(value):
    if hasattr(value, "__dataclass_fields__"):
        fields = value.__dataclass_fields__
        return type(value), {name: as_plain_data(getattr(value, name)) for name in fields}
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    if isinstance(value, dict):
        return list(value.items())
    return [as_plain_data(item) for item in value] if isinstance(value, tuple) else value


@pytest.fixture
def path(tmp_path):
    MODELS["pruned"].save(tmp_path / "model.tritbm")
    return tmp_path / "model.tritbm"


@pytest.mark.parametrize("network", MODELS.values(), ids=MODELS)
def test_a_model_comes_back_whole_with_its_files_hash(network, path):
    network.save(path)
    loaded = tritbm.load(path)
    assert as_plain_data(loaded) == as_plain_data(network)
    assert loaded.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_codes_are_packed_four_to_a_byte():
    assert pack_codes(np.array([[1, -1, 0], [1, -1, 0]], np.int8)).tolist() == [0b01001101, 0b0011]


def test_codes_of_several_trits_are_stored_plane_by_plane(path):
    MODELS["stepped"].save(path)
    # 5 is (−1, −1, +1) and −1 is (−1, 0, 0), from the least significant digit.
    assert safetensors.numpy.load_file(path)["layers.0.codes"].tolist() == [0b00111111, 0b0001]


def test_every_damaged_byte_is_refused_by_name_or_harmless(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert as_plain_data(tritbm.load(path)) == as_plain_data(MODELS["pruned"])
        except tritbm.InputError as error:
            assert str(error).startswith(str(path))


@pytest.mark.parametrize("length", [0, 5, 100, -1])
def test_a_truncated_file_is_refused_by_name(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(tritbm.InputError, match=r"model\.tritbm is corrupt, truncated"):
        tritbm.load(path)


@pytest.mark.parametrize("version", ["format", "arithmetic"])
def test_a_newer_version_is_refused_by_name(path, version):
    with safetensors.safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["tritbm"]) | {f"{version}_version": 4}
    safetensors.numpy.save_file({}, path, {"tritbm": json.dumps(description)})
    with pytest.raises(
        tritbm.InputError, match=rf"model\.tritbm has the newer {version} version 4"
    ):
        tritbm.load(path)
