"""MLPerf Tiny's five models, beside LiteRT and ONNX Runtime int8 on the same weights."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mlperf_answers import interpreter, read
from onnx import TensorProto, helper

import tritbm
from cpu_parts.peers import onnx_runner
from cpu_parts.timing import Rows, Workload, duration, in_parts, race, spread
from tritbm.layers import Add, Convolution, FloatLayer, SumPool
from tritbm.layers.graph import sources_of
from tritbm.network import FloatNetwork

NAMES = ("keywords", "resnet", "people", "wakeword", "anomalies")
BATCH = 1000


class QuantisedGraph:
    """An imported 8-bit model in ONNX Runtime's own integer operators, with channels last."""

    def __init__(self, network: FloatNetwork, zero_level: int) -> None:
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = {}
        # The first layer reads bytes as 0…1, where these operators want 0 at the zero level.
        first, *others = network.layers
        ones, zero = np.ones(first.geometry.channels), zero_level / 255
        layers = [first.reading(ones, zero * ones), *others]
        self._ranges = [(-zero, 1 - zero), *(layer.output_range for layer in network.layers)]
        operators = {Convolution: self._convolve, SumPool: self._average, Add: self._add}
        values = ["x", *(f"v{value}" for value in range(1, len(layers))), "y"]
        pairs = zip(layers, sources_of(layers), strict=True)
        for value, (layer, sources) in enumerate(pairs, start=1):
            shaped = [
                [self._node("Reshape", values[source], np.int64([-1, *shape])), *self._grid(source)]
                for source, shape in zip(sources, layer.geometry.input_shapes, strict=True)
            ]
            result = operators[type(layer.geometry)](layer, shaped, value)
            self._node("Identity", result, out=values[value])
        self._run = onnx_runner(self._nodes, self._constants, network.inputs, TensorProto.UINT8)

    def __call__(self, samples: Any) -> Any:
        return self._run(samples).reshape(len(samples), -1)

    def _node(self, operator: str, *inputs: Any, out: str = "", **settings: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self._constants[name := f"c{len(self._constants)}"] = each
            names.append(each if isinstance(each, str) else name)
        name = out or f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [name], **settings))
        return name

    def _microsoft(self, operator: str, *inputs: Any, **settings: Any) -> str:
        return self._node(operator, *inputs, domain="com.microsoft", **settings)

    def _grid(self, value: int) -> list[Any]:
        low, high = self._ranges[value] or (-64, 63.5)
        return [np.float32((high - low) / 255), np.uint8(round(-255 * low / (high - low)))]

    def _convolve(self, layer: FloatLayer, shaped: list[Any], value: int) -> str:
        (source,), window = shaped, layer.geometry
        # Without VNNI its products of full bytes would saturate, so it advises seven bits.
        scales = np.abs(layer.weights).max(axis=0).clip(1e-7) / 63
        codes = np.rint(layer.weights / scales).astype(np.int8)
        biases = np.rint(layer.biases / scales / source[1]).clip(-(2**30), 2**30).astype(np.int32)
        numbers = [np.float32(scales), np.zeros(layer.units, np.int8)]
        if window.is_dense:
            rows = [self._node("Flatten", source[0]), *source[1:]]
            return self._microsoft("QGemm", *rows, codes, *numbers, biases, *self._grid(value))
        kernel = codes.reshape(*window.kernel, -1, layer.units).transpose(3, 2, 0, 1)
        return self._microsoft(
            "QLinearConv",
            *(*source, kernel, *numbers, *self._grid(value), biases),
            channels_last=1,
            group=window.groups,
            strides=window.stride,
            dilations=window.dilation,
            pads=[*window.padding[::2], *window.padding[1::2]],
        )

    def _average(self, layer: FloatLayer, shaped: list[Any], value: int) -> str:
        inputs = *shaped[0], *self._grid(value)
        if layer.geometry.kernel == layer.geometry.shape[:2]:
            return self._microsoft("QLinearGlobalAveragePool", *inputs, channels_last=1)
        window = {"kernel_shape": layer.geometry.kernel, "strides": layer.geometry.stride}
        return self._microsoft("QLinearAveragePool", *inputs, channels_last=1, **window)

    def _add(self, layer: FloatLayer, shaped: list[Any], value: int) -> str:
        return self._microsoft("QLinearAdd", *shaped[0], *shaped[1], *self._grid(value))


def litert(path: Path, together: int) -> Callable[[Any], None]:
    """Runs `together` samples in each call."""
    runner = interpreter(path)
    (takes,), (gives,) = runner.get_input_details(), runner.get_output_details()
    runner.resize_tensor_input(takes["index"], [together, *takes["shape"][1:]])
    runner.allocate_tensors()

    def run(samples: Any) -> None:
        for part in samples.reshape(-1, together, *takes["shape"][1:]):
            runner.set_tensor(takes["index"], part)
            runner.invoke()
            runner.get_tensor(gives["index"])

    return run


def models(workload: Workload) -> Rows:
    """Each peer takes a batch in parts of the size that it is fastest with."""
    for name in NAMES:
        path = workload.folder / f"mlperf/{name}.tflite"
        data, model = read(path, np.random.default_rng(0)), tritbm.load(path)
        X = np.resize(data.test, (BATCH, *data.test.shape[1:]))
        exact = tritbm.compress(model)
        small = tritbm.compress(
            model, X[:200] if data.calibration is None else data.calibration, trits=3
        )
        _, zero = interpreter(path).get_input_details()[0]["quantization"]
        onnx = QuantisedGraph(model, zero + 128)
        levels = exact.to_bytes(X)
        if (
            np.corrcoef(onnx(levels[:50]).ravel(), exact.transform_fixed(X[:50]).ravel())[0, 1]
            < 0.9
        ):
            raise SystemExit(f"the peer's graph does not compute {name}")

        for count, sizes in ((1, [1]), (BATCH, [1, 10, 100])):
            runs = [partial(each.transform_fixed, X[:count]) for each in (exact, small)]
            runs += [partial(litert(path, size), X[:count]) for size in sizes]
            runs += [partial(in_parts, onnx, size, levels[:count]) for size in sizes]
            repeats, calls = (3, 1) if count > 1 else (15, 20)
            times = race(*runs, repeats=repeats, calls=calls, clock=time.process_time)
            theirs = [min(peer, key=np.median) for peer in np.split(times[2:], 2)]
            faster = min(theirs, key=np.median)
            speeds = (spread(faster / ours, "×") for ours in times[:2])
            yield name, f"{count:,}", *map(duration, [*times[:2], *theirs]), *speeds
