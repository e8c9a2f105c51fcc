"""Random networks of every layer give their framework's answers, borders too, or are refused.

A refusal by the framework's own runner would hide a misreading, so here that one is a failure.
"""

import numpy as np
import pytest
import torch
from onnxruntime import quantization

import tritbm
from support.drawn_networks import Drawn, Keras, Torch
from support.frameworks import import_keras
from support.onnx_graphs import runtime_outputs
from support.tflite_files import litert_outputs, tflite_content

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBERS = {"last_layer": "numbers"}


class Module(torch.nn.Module):
    def __init__(self, drawn):
        super().__init__()
        self.drawn = drawn

    def forward(self, x):
        return self.drawn.build(Torch(self.drawn.seed), x)


def pytorch(drawn, folder):
    samples = np.moveaxis(drawn.samples, -1, 1).copy()
    theirs = Module(drawn)(torch.tensor(samples)).numpy()
    return (
        lambda: tritbm.as_network(Module(drawn), shape=samples.shape[1:], **NUMBERS),
        samples,
        theirs,
    )


def onnx(drawn, folder):
    _, samples, theirs = pytorch(drawn, folder)
    names = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
    torch.onnx.export(
        Module(drawn), (torch.tensor(samples),), folder / "m.onnx", dynamo=False, **names
    )
    return lambda: tritbm.load(folder / "m.onnx", **NUMBERS), samples, theirs


def onnx_int8(drawn, folder):
    _, samples, _ = onnx(drawn, folder)
    batches = iter([{"x": samples}])

    class Reader(quantization.CalibrationDataReader):
        def get_next(self):
            return next(batches, None)

    path = folder / "q.onnx"
    quantization.quantize_static(folder / "m.onnx", path, Reader(), per_channel=drawn.seed % 4 > 0)
    return lambda: tritbm.load(path, **NUMBERS), samples, runtime_outputs(path, samples)


def keras(drawn, folder):
    keras, path = import_keras(), folder / ("m.h5" if drawn.seed % 2 else "m.keras")
    first = keras.Input(drawn.shape)
    model = keras.Model(first, drawn.build(Keras(keras, len(drawn.shape) - 1), first))
    model.save(path)
    return (
        lambda: tritbm.load(path, **NUMBERS),
        drawn.samples,
        model(drawn.samples).detach().numpy(),
    )


def tflite(drawn, folder, int8=False):
    (folder / "m.tflite").write_bytes(content := tflite_content(drawn.build, drawn.samples, int8))
    theirs = litert_outputs(content, drawn.samples)
    return lambda: tritbm.load(folder / "m.tflite", **NUMBERS), drawn.samples, theirs


def tflite_int8(drawn, folder):
    return tflite(drawn, folder, int8=True)


def check(save, seeds, folder):
    refusals = []
    for seed in seeds:
        if save is onnx_int8 and seed % 2:
            # With `ceil_mode`, ONNX Runtime's quantiser writes shapes that it cannot run itself.
            continue
        read, samples, theirs = save(Drawn(seed), folder)
        try:
            network = read()
        except tritbm.InputError as error:
            refusals.append(f"{seed}: {error}")
            continue
        errors = np.abs(network.transform(samples) - theirs.reshape(len(samples), -1))
        # In 8 bits, a sum that rounds the other way moves later values by a few levels.
        if "int8" in save.__name__:
            assert errors.mean(axis=0).max() <= 0.05 * np.abs(theirs).max(), seed
        else:
            assert errors.max() <= 1e-4 * np.abs(theirs).max(), seed
    assert not [refusal for refusal in refusals if "does not answer as" in refusal]
    assert len(refusals) <= len(seeds) // 5, refusals


COUNTS = {pytorch: 40, onnx: 16, onnx_int8: 16, keras: 5, tflite: 30, tflite_int8: 20}


@pytest.mark.parametrize("save", COUNTS)
def test_a_drawn_network_gives_its_frameworks_answers(tmp_path, save):
    check(save, range(COUNTS[save]), tmp_path)


@pytest.mark.thorough
@pytest.mark.parametrize("save", COUNTS)
def test_so_do_many_more(tmp_path, save):
    check(save, range(1000, 1000 + 8 * COUNTS[save]), tmp_path)
