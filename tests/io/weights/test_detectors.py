"""An imported autoencoder as a detector. PyTorch gives the expected errors."""

import numpy as np
import pytest
import torch
from torch import nn

import tritbm

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
MIXING = rng.normal(size=(2, 6))


def readings(count):
    """Six readings that follow two hidden ones."""
    return np.float32(rng.uniform(-1, 1, (count, 2)) @ MIXING + rng.normal(0, 0.03, (count, 6)))


def trained(path, samples, *top):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(6, 3), nn.Tanh(), nn.Linear(3, 6), *top)
    for _ in range(400):
        module.zero_grad()
        (module(torch.tensor(samples)) - torch.tensor(samples)).square().sum(1).mean().backward()
        for parameter in module.parameters():
            parameter.data -= (2.0 if top else 0.1) * parameter.grad
    torch.onnx.export(module, (torch.zeros(1, 6),), path, dynamo=False)
    return module


def test_score_gives_the_modules_errors_and_a_threshold_from_normal_samples(cli):
    module, samples = trained("m.onnx", readings(200)), readings(50)
    samples[7, 0] += 2
    np.save("x.npy", samples), np.save("normal.npy", readings(999))
    assert cli("score", "m.onnx", "x.npy", "-o", "s.npy").status == 0
    errors = np.square(module(torch.tensor(samples)).detach().numpy() - samples).sum(axis=1)
    assert np.allclose(np.load("s.npy") / 255**2, errors, 1e-3, 1e-4)
    options = "--normal", "normal.npy", "--false-alarm", "0.1%", "--save", "d.tritbm"
    assert cli("score", "m.onnx", "x.npy", *options).status == 0
    assert np.flatnonzero(tritbm.load("d.tritbm").predict(samples) < 0).tolist() == [7]


@pytest.mark.parametrize("top", [(), (nn.Sigmoid(),)])
def test_a_compressed_one_becomes_a_detector_that_a_core_can_score(tmp_path, top):
    def draw(count):
        return (readings(count) / 5 + 0.5).clip(0, 1) if top else readings(count)

    trained(tmp_path / "m.onnx", draw(200), *top)
    detector = tritbm.compress(tmp_path / "m.onnx", draw(400), trits=5).with_threshold(draw(400))
    assert detector.plan.head == "score"
    assert np.mean(detector.predict(draw(400)) < 0) < 0.04
    assert np.mean(detector.predict(rng.permuted(draw(400), axis=0)) < 0) > 0.85
