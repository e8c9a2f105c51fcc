"""A rate is planned for the data that a model learnt from, or else for the worst case."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tritbm
from support.models import random_network, random_rbms
from tritbm_hw import Accelerator

MNIST = Path(__file__).parents[2] / "examples" / "mnist.tritbm"
# Three inputs in four are lit.
SAMPLES = np.random.default_rng(0).integers(1, 256, (60, 8), np.uint8) * np.uint8([1, 1, 1, 0] * 2)


def test_training_fine_tuning_and_calibration_record_the_density(cli):
    np.save("lit.npy", SAMPLES)
    np.save("half.npy", SAMPLES * np.uint8([1, 1, 0, 0] * 2))
    cli("train", "lit.npy", "-o", "rbm.tritbm", "--hidden", 4, "--epochs", 1)
    cli("compress", "rbm.tritbm", "-o", "rounded.tritbm")
    cli("finetune", "rbm.tritbm", "half.npy", "-o", "tuned.tritbm", "--epochs", 1)
    found = [tritbm.load(f"{name}.tritbm").density for name in ("rbm", "rounded", "tuned")]
    assert found == [0.75, 0.75, 0.5]
    assert tritbm.compress(random_rbms(8, 4), SAMPLES).density == 0.75


def test_narrow_inputs_count_by_their_level():
    samples = np.uint8([[0, 127, 128, 255]])
    assert random_network(4, 2, input_levels=2).with_density(samples).density == 0.5


@pytest.mark.parametrize("density", [None, 1.0])
def test_a_target_rate_holds_for_dense_readings(density):
    network = replace(random_network(64, 16), density=density)
    found = Accelerator(network, target_rate=500_000).estimate(np.full((200, 64), 0.5))
    assert found.rate(found.data.cycles_per_sample) >= 500_000


def test_a_sparse_model_gets_a_smaller_core():
    network = random_network(64, 16)
    sparse, dense = (
        Accelerator(replace(network, density=share), target_rate=500_000) for share in (0.1, 1.0)
    )
    assert sparse.estimate().resources.luts < dense.estimate().resources.luts
    assert "10% non-zero" in str(sparse.estimate())


def test_one_bit_inputs_get_the_boards_rate_on_any_data_unless_told_otherwise():
    narrow = MNIST.with_name("mnist-narrow.tritbm")
    found = Accelerator(narrow, "ulx3s").estimate()
    assert found.rate(found.worst_case.cycles_per_sample) >= 880_000
    assert Accelerator(narrow, "ulx3s", density=0.14).estimate().resources.brams < 100


def test_hardware_follows_the_model_and_not_its_files_version():
    first_format = tritbm.load(Path(__file__).parents[1] / "io" / "version-1" / "classifier.tritbm")
    for network in (first_format, tritbm.load(MNIST)):
        loaded, copied = (Accelerator(n, target_rate=100_000) for n in (network, replace(network)))
        assert loaded.request == copied.request
    assert loaded.request.stated_density == 0.2
