"""tritbm beside ONNX Runtime and scikit-learn."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from sklearn.neural_network import BernoulliRBM

import tritbm
from cpu_parts.timing import Rows, Workload, compared, in_parts, race
from tritbm.fixed.plan import LayerPlan, SteppedPlan
from tritbm.layers import TernaryLayer
from tritbm.layers.trits import largest_code
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes

ONNX = "ONNX Runtime int8"
_contributed = partial(helper.make_node, domain="com.microsoft")


def onnx_runner(
    nodes: list[Any], constants: dict[str, Any], inputs: int, output: int, threads: int = 1
) -> Callable[[Bytes], Any]:
    """For a graph from the rows of bytes `x` to `y`, whose type is `output`."""
    graph = helper.make_graph(
        nodes,
        "peer",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, ["N", inputs])],
        [helper.make_tensor_value_info("y", output, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin on, and take a core from whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda samples: session.run(None, {"x": samples})[0]


def quantised_layer(layer: TernaryLayer, threads: int = 1) -> Callable[[Bytes], Bytes]:
    """The same sigmoid layer as `QGemm` with a scale for each column, then `QLinearSigmoid`."""
    constants = _gemm_constants(layer, step=1 / 16, middle=128)
    nodes = [
        _contributed("QGemm", ["x", *constants], ["sums"]),
        _contributed("QLinearSigmoid", ["sums", "step", "middle", "byte", "zero"], ["y"]),
    ]
    return onnx_runner(nodes, constants, layer.inputs, TensorProto.UINT8, threads)


def quantised_relu(layer: TernaryLayer) -> Callable[[Bytes], Bytes]:
    """The same ReLU layer as one `QGemm`, whose saturation to a byte is the ReLU."""
    constants = _gemm_constants(layer, step=1 / 255, middle=0)
    node = _contributed("QGemm", ["x", *constants], ["y"])
    return onnx_runner([node], constants, layer.inputs, TensorProto.UINT8)


def _gemm_constants(layer: TernaryLayer, step: float, middle: int) -> dict[str, Any]:
    return {
        "byte": np.float32(1 / 255),
        "zero": np.uint8(0),
        "codes": layer.codes,
        "scales": layer.scales.astype(np.float32),
        "zeros": np.zeros(layer.units, np.int8),
        "biases": np.rint(255 * layer.biases / layer.scales).astype(np.int32),
        "step": np.float32(step),
        "middle": np.uint8(middle),
    }


def bare_product(layer: TernaryLayer) -> Callable[[Bytes], Any]:
    """The sums alone, with no scale, bias or sigmoid: the least that any int8 graph must do."""
    node = helper.make_node("MatMulInteger", ["x", "codes"], ["y"])
    return onnx_runner([node], {"codes": layer.codes}, layer.inputs, TensorProto.INT32)


def kernel(workload: Workload) -> Rows:
    ours, layer = workload.network.transform_fixed, workload.network.layers[0]
    digits, dense = workload.samples.values()
    peer = quantised_layer(layer)
    # The peer's pre-activations are 8 bits wide, so its bytes are a little off.
    if np.abs(peer(digits).astype(int) - ours(digits)).max() > 6:
        raise SystemExit("the peer's graph does not compute the same features")

    def versus(theirs: Callable[[Bytes], Any], samples: Bytes, calls: int = 1) -> tuple[str, ...]:
        runs = partial(ours, samples), partial(theirs, samples)
        return compared(*race(*runs, repeats=21, calls=calls))

    yield "10,000 digits", ONNX, *versus(peer, digits)
    yield "10,000 rows of dense bytes", ONNX, *versus(peer, dense)
    yield "One digit, call to return", ONNX, *versus(peer, digits[:1], calls=1000)
    if numba.config.NUMBA_NUM_THREADS > 1:
        numba.set_num_threads(2)
        yield "10,000 digits, two threads", ONNX, *versus(quantised_layer(layer, 2), digits)
        numba.set_num_threads(1)
    product = bare_product(layer)
    yield "10,000 digits", "Its `MatMulInteger` alone", *versus(product, digits)
    yield "10,000 rows of dense bytes", "Its `MatMulInteger` alone", *versus(product, dense)

    rbm = BernoulliRBM()
    rbm.components_ = workload.rbm.layers[0].weights.T.astype(np.float32)
    rbm.intercept_hidden_ = workload.rbm.layers[0].biases.astype(np.float32)
    floats = digits / np.float32(255)
    times = versus(lambda _: rbm.transform(floats), digits)
    yield "10,000 digits", "`BernoulliRBM.transform`", *times


def relu(workload: Workload) -> Rows:
    """The RBM's own weights, rounded to each number of trits, under ReLU units."""
    rbm = workload.rbm.layers[0]
    for trits in (1, 2, 3, 5):
        scales = np.abs(rbm.weights).max(axis=0) / largest_code(trits)
        layer = TernaryLayer(np.rint(rbm.weights / scales), scales / 16, rbm.biases / 16, "relu")
        ours, peer = TernaryNetwork([layer]).transform_fixed, quantised_relu(layer)
        for name, samples in workload.samples.items():
            if np.abs(peer(samples).astype(int) - ours(samples)).max() > 2:
                raise SystemExit("the peer's graph does not compute the same outputs")
            times = race(partial(ours, samples), partial(peer, samples), repeats=21)
            yield f"ReLU, {trits}-trit codes, {name}", ONNX, *compared(*times)


def thresholded_chain(plans: Sequence[LayerPlan]) -> Callable[[Bytes], Any]:
    """Layers of one bit as `QGemm`s that saturate to 0 or 255. A layer of numbers gives sums."""
    nodes, constants = [], {"one": np.float32(1), "zero": np.uint8(0), "no_offset": np.int8(0)}
    names = ["x", *(f"hidden{n}" for n in range(len(plans) - 1)), "y"]
    for plan, (source, target) in zip(plans, pairwise(names), strict=True):
        codes, biases = "codes" if source == "x" else f"{target}_codes", f"{target}_biases"
        constants[codes] = plan.codes.astype(np.int8)
        if not isinstance(plan, SteppedPlan):
            nodes.append(helper.make_node("MatMulInteger", [source, codes], [target]))
            return onnx_runner(nodes, constants, plans[0].inputs, TensorProto.INT32)
        constants[biases] = np.int32(255 * (1 - plan.thresholds[0]))
        inputs = [source, "one", "zero", codes, "one", "no_offset", biases, "one", "zero"]
        nodes.append(_contributed("QGemm", inputs, [target]))
    return onnx_runner(nodes, constants, plans[0].inputs, TensorProto.UINT8)


def one_bit(workload: Workload) -> Rows:
    """The peer gets its inputs as bits already, in parts of the size that it is fastest with."""
    rbm = replace(workload.network.layers[0], input_levels=2, levels=2)
    examples = sorted(Path(__file__).parents[2].glob("examples/mnist-wired*.tritbm"))
    networks = {f"`{path.stem}`": tritbm.load(path) for path in examples} | {
        "FINN's TFC": tritbm.compress(tritbm.load(workload.folder / "qonnx/TFC_1W1A.onnx")),
        "The RBM on bits": TernaryNetwork([rbm]),
    }
    for name, network in networks.items():
        samples, last = network.to_bytes(workload.samples["digits"]), network.plan.layers[-1]
        ours, peer = network.on_bytes().transform_fixed, thresholded_chain(network.plan.layers)
        bits = network.plan.first_levels(samples) * np.uint8(255)
        theirs = peer(bits) // 255
        if (ours(samples) != (theirs if last.gives.bits == 1 else last.outputs(theirs))).any():
            raise SystemExit(f"the peer's graph does not compute {name}")
        runs = [partial(in_parts, peer, size, bits) for size in (100, 1000, len(bits))]
        mine, *times = race(partial(ours, samples), *runs, repeats=5, clock=time.process_time)
        work = f"{name}, {network.shape}"
        yield f"{work}, 10,000 digits", ONNX, *compared(mine, min(times, key=np.median))
        runs = [partial(ours, samples[:1]), partial(peer, bits[:1])]
        times = race(*runs, repeats=11, calls=100, clock=time.process_time)
        yield f"{work}, one digit", ONNX, *compared(*times)


def training(workload: Workload) -> Rows:
    """Whole calls of `fit`, each given the same float32 array."""
    floats = workload.mnist.train.images / np.float32(255)
    estimators = [
        tritbm.RBM(500, rule="cd", epochs=1, batch_size=100, verbose=False),
        tritbm.RBM(500, rule="reba", epochs=1, batch_size=100, verbose=False),
        BernoulliRBM(500, n_iter=1, batch_size=100, random_state=0),
    ]
    for estimator in estimators:
        estimator.fit(floats[:500])
    *ours, peer = race(*(partial(each.fit, floats) for each in estimators), repeats=7, warm=False)
    for rule, seconds in zip(("CD-1", "REBA-1"), ours, strict=True):
        yield f"An epoch of {rule}", "`BernoulliRBM.fit`", *compared(seconds, peer)
