"""MLPerf Tiny's models, against LiteRT."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import tritbm


def litert_classes(path, X):
    runner, classes = Interpreter(str(path), num_threads=1), []
    runner.allocate_tensors()
    (takes,), (gives,) = runner.get_input_details(), runner.get_output_details()
    for sample in X:
        runner.set_tensor(takes["index"], sample[None])
        runner.invoke()
        classes.append(runner.get_tensor(gives["index"]).argmax())
    return np.array(classes)


def samples_for(name, folder):
    if name == "keywords":
        return np.random.default_rng(0).permutation(np.load(folder / "keywords_inputs.npz")["x"])
    return np.int8(np.load(folder / "cifar10.npz")["x_test"][:2200].astype(int) - 128)


@pytest.mark.parametrize(("name", "at_three_trits"), [("keywords", 0.96), ("resnet", 0.945)])
def test_a_model_keeps_its_classes_with_no_data_and_at_three_trits(real_data, name, at_three_trits):
    path = real_data / "mlperf" / f"{name}.tflite"
    typical, X = np.split(samples_for(name, path.parent), [200])
    theirs = litert_classes(path, X)
    assert np.mean(tritbm.compress(path).predict(X) == theirs) >= 0.98
    assert np.mean(tritbm.compress(path, typical, trits=3).predict(X) == theirs) >= at_three_trits
