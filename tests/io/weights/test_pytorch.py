"""State dicts, and modules in memory. The module itself gives each expected value."""

from collections import OrderedDict

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

import tritbm
from support.files import refusal
from tritbm.io.weights.outline import AssumptionWarning

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

X = torch.randn(30, 6, generator=torch.Generator().manual_seed(0)) * 3
RELU = {"activation": "relu", "last_layer": "numbers"}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def trained(*layers, **named):
    module = nn.Sequential(OrderedDict(named)) if named else nn.Sequential(*layers)
    module(X)
    return module.eval()


@pytest.fixture
def saved(tmp_path):
    def saved(module, save=torch.save):
        save(module.state_dict(), tmp_path / "w.bin")
        return tmp_path / "w.bin"

    return saved


def assert_same(network, module):
    assert np.allclose(network.transform(X.numpy()), module(X).detach(), atol=1e-5)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda layer: prune.l1_unstructured(layer, "weight", 0.5),
        lambda layer: prune.l1_unstructured(layer, "bias", 0.5),
        nn.utils.weight_norm,
        nn.utils.spectral_norm,
        parametrizations.weight_norm,
        parametrizations.spectral_norm,
    ],
)
def test_masks_and_weight_norms_are_folded_in(saved, wrap):
    module = trained(wrap(nn.Linear(6, 5)), nn.ReLU(), nn.Linear(5, 3))
    for parameter in module.parameters():
        parameter.data *= 1.5
    assert_same(tritbm.as_network(module, last_layer="numbers"), module)
    assert_same(tritbm.load(saved(module), **RELU), module)


def test_batch_norm_in_a_named_module_is_refused_in_a_file_and_followed_in_memory(saved):
    module = trained(fc1=nn.Linear(6, 9), bn1=nn.BatchNorm1d(9), act=nn.ReLU(), fc2=nn.Linear(9, 3))
    assert "where the batch norm bn1 stands" in refusal(tritbm.load, saved(module), **RELU)
    assert_same(tritbm.as_network(module, last_layer="numbers"), module)


def squared(layer):
    return parametrize.register_parametrization(layer, "weight", nn.Softplus())


@pytest.mark.parametrize(
    ("layers", "key", "kind"),
    [
        ([nn.LayerNorm(6)], "0.weight (6)", "layer_norm"),
        ([nn.Linear(6, 6), nn.RMSNorm(6)], "1.weight (6)", "rms_norm"),
        (
            [nn.Unflatten(1, (1, 6)), nn.Conv1d(1, 3, 5), nn.Flatten()],
            "1.weight (3×1×5)",
            "`as_network(shape=",
        ),
    ],
)
def test_another_layer_is_refused_by_name(saved, layers, key, kind):
    module = trained(*layers, nn.Linear(6, 3))
    assert key in refusal(tritbm.load, saved(module), **RELU)
    assert key in refusal(tritbm.load, saved(module), weights=f"{len(layers)}.weight", **RELU)
    assert kind in refusal(tritbm.as_network, module)


def test_an_unknown_parametrisation_is_refused_in_a_file_and_followed_in_memory(saved):
    module = trained(squared(nn.Linear(6, 5)), nn.ReLU(), nn.Linear(5, 3))
    assert "0.parametrizations.weight.original" in refusal(tritbm.load, saved(module), **RELU)
    assert_same(tritbm.as_network(module, last_layer="numbers"), module)


def test_layers_keep_the_files_order_or_are_refused_where_it_is_lost(saved):
    encoder = nn.Sequential(nn.Linear(6, 4), nn.ReLU(), nn.Linear(4, 2), nn.ReLU())
    decoder = nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 6))
    module = trained(encoder=encoder, decoder=decoder)
    assert_same(tritbm.load(saved(module), **RELU), module)
    path = saved(module, safetensors.torch.save_file)
    assert "nothing gives the order" in refusal(tritbm.load, path, **RELU)
    order = [f"{half}.{at}.weight" for half in ("encoder", "decoder") for at in (0, 2)]
    assert_same(tritbm.load(path, weights=order, **RELU), module)


def test_the_command_line_asks_for_the_activation(cli, saved):
    module = trained(nn.Linear(6, 5), nn.ReLU(), nn.Linear(5, 1))
    np.save("x.npy", X)
    command = ("predict", saved(module), "x.npy", "--last-layer", "classes", "-o", "y.npy")
    assert "--activation relu" in cli(*command).refusal()
    assert cli(*command, "--activation", "relu").status == 0
    assert np.array_equal(np.load("y.npy"), module(X)[:, 0] > 0)


@pytest.mark.filterwarnings("ignore")
def test_a_sound_file_that_cannot_be_read_is_not_called_corrupt(saved, tmp_path):
    module = trained(nn.Linear(6, 5), nn.ReLU(), nn.Linear(5, 3))
    quantised = torch.ao.quantization.quantize_dynamic(module)
    assert "quantised by PyTorch" in refusal(tritbm.load, saved(quantised))
    torch.jit.trace(module, X).save(tmp_path / "script.pt")
    assert "TorchScript" in refusal(tritbm.load, tmp_path / "script.pt")


def test_a_module_in_training_is_read_as_in_evaluation_and_left_as_it_was():
    relu = nn.ReLU()
    layers = nn.Linear(6, 5), nn.BatchNorm1d(5), relu, nn.Dropout(), nn.Linear(5, 5), relu
    module = trained(*layers, nn.Linear(5, 3)).train()
    statistics = module[1].running_mean.clone()
    with pytest.warns(AssumptionWarning, match="read as a classifier's logits"):
        network = tritbm.as_network(module)
    assert module[3].training
    assert torch.equal(module[1].running_mean, statistics)
    assert_same(network, module.eval())


class Module(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.dense, self.code = nn.Linear(6, 6), forward

    def forward(self, x):
        return self.code(self.dense, x)


def test_a_modules_own_code_and_hooks_are_followed():
    module = Module(lambda dense, x: 1 - torch.cat([x + dense(x).relu_(), x.view(len(x), -1)], 1))
    module.dense.register_forward_hook(lambda _, __, output: 2 * output)
    assert_same(tritbm.as_network(module, last_layer="numbers"), module)


def changes_a_view(dense, x):
    y = dense(x)
    y.view(-1, 2, 3).relu_()
    return y


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda dense, x: dense(x) if x.sum() > 0 else x, "call of sum is not supported"),
        (lambda dense, x: dense(x).softmax(0), "softmax does not run over two or more classes"),
        (lambda dense, x: dense(x) * x, "call of mul multiplies"),
        (lambda dense, x: dense(x).to(torch.int32), "rounds to whole numbers"),
        (lambda dense, x: (dense(x), x), "its output is not one tensor"),
        (changes_a_view, "as PyTorch does"),
    ],
)
def test_a_module_that_cannot_be_followed_is_refused(forward, cause):
    assert cause in refusal(tritbm.as_network, Module(forward))
