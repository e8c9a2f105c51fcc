"""Writes TFLite files through LiteRT's own schema, and runs them. TensorFlow is too large."""

from itertools import chain

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

_ACTIVATIONS = {"relu": "RELU", "relu6": "RELU6", "tanh": "TANH", "sigmoid": "LOGISTIC"}
# LiteRT's 8-bit kernels demand these scales and zero points, or else those of their input.
_FIXED_LEVELS = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
_KEEP_LEVELS = ("MAX_POOL_2D", "AVERAGE_POOL_2D", "REDUCE_MAX", "PAD", "RESHAPE")


def interpreter_for(content):
    interpreter = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    return interpreter


def litert_outputs(content, samples):
    """Real values (N, J), for real samples or for the file's own whole numbers."""
    interpreter, rows = interpreter_for(content), []
    (first,), (last,) = interpreter.get_input_details(), interpreter.get_output_details()
    if samples.dtype != first["dtype"]:
        scale, zero_point = first["quantization"]
        samples = (np.rint(samples / scale) + zero_point).clip(-128, 127).astype(np.int8)
    for sample in samples:
        interpreter.set_tensor(first["index"], sample.reshape(first["shape"]))
        interpreter.invoke()
        rows.append(interpreter.get_tensor(last["index"]).ravel())
    scale, zero_point = last["quantization"]
    return (np.float64(rows) - zero_point) * (scale or 1)


class TFLite:
    """A framework for `Drawn`. A value is its tensor's number, and a sequence has a height of 1."""

    def __init__(self, shape, ranges=None):
        """`ranges` are those of each operator's result, and first the input's, for an int8 file."""
        self.rank, self.ranges = len(shape), ranges and iter(ranges)
        self.tensors, self.operators, self.codes, self.values = [], [], [], []
        self.buffers = [schema.BufferT()]
        self.input = self._value((1, *shape))
        self.first = self.reshape(self.input, (1, *[1] * (3 - self.rank), *shape))

    def content(self, output):
        graph = schema.SubGraphT(self.tensors, [self.input], [output], self.operators)
        model = schema.ModelT(3, self.codes, [graph], buffers=self.buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def measure(self, output, samples):
        interpreter, seen = interpreter_for(self.content(output)), []
        for sample in samples:
            interpreter.set_tensor(self.input, sample[None])
            interpreter.invoke()
            seen.append([interpreter.get_tensor(value) for value in self.values])
        return [(min(np.min(a), 0), max(np.max(a), 1e-2)) for a in zip(*seen, strict=True)]

    def _tensor(self, shape, dtype, levels=None, buffer=0, axis=0):
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.upper()), buffer)
        if levels:
            scales, zero_points = (np.ravel(a).tolist() for a in np.broadcast_arrays(*levels))
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=zero_points, quantizedDimension=axis
            )
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def _levels(self, x):
        return self.tensors[x].quantization.scale[0], self.tensors[x].quantization.zeroPoint[0]

    def _value(self, shape, levels=None):
        self.values.append(len(self.tensors))
        if self.ranges is None:
            return self._tensor(shape, "float32")
        low, high = next(self.ranges)
        scale = (high - low) / 255
        return self._tensor(shape, "int8", levels or (scale, int(np.rint(-128 - low / scale))))

    def constant(self, values, scales=None, dtype="int8", axis=0):
        values, levels = np.asarray(values), None
        if values.dtype.kind != "f":
            values = values.astype(np.int32)
        elif self.ranges:
            scales = np.abs(values).max() / 127 if scales is None else scales
            along = np.reshape(scales, (-1, *[1] * (values.ndim - 1 - axis)))
            values, levels = np.rint(values / along).astype(dtype), (scales, 0)
        self.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return self._tensor(values.shape, values.dtype.name, levels, len(self.buffers) - 1, axis)

    def operator(self, name, inputs, shape=None, options=None):
        code = getattr(schema.BuiltinOperator, name)
        self.codes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        levels = self._levels(inputs[0]) if self.ranges and name in _KEEP_LEVELS else None
        result = self._value(
            shape or self.tensors[inputs[0]].shape, _FIXED_LEVELS.get(name, levels)
        )
        kind = getattr(schema.BuiltinOptions, type(options).__name__[:-1], 0)
        self.operators.append(
            schema.OperatorT(len(self.codes) - 1, inputs, [result], kind, options)
        )
        return result

    def _with_biases(self, x, weights, biases, axis=0):
        scales = np.abs(np.moveaxis(weights, axis, 0)).reshape(len(biases), -1).max(axis=1) / 127
        products = self.ranges and scales * self._levels(x)[0]
        stored = self.constant(weights, scales, axis=axis)
        return [x, stored, self.constant(biases, products, "int32")]

    def _slide(self, x, kernel, stride, dilation, same):
        kernel, stride, dilation = (np.array([1, *a][-2:]) for a in (kernel, stride, dilation))
        sides = self.tensors[x].shape[1:3] - (not same) * (kernel - 1) * dilation
        settings = {"padding": int(not same), "strideH": int(stride[0]), "strideW": int(stride[1])}
        return (1, *(-(-sides // stride)).tolist()), settings, kernel.tolist(), dilation.tolist()

    def shape(self, x):
        return self.tensors[x].shape[1:][-self.rank :]

    def convolution(self, x, weights, biases, *window):
        area, settings, kernel, dilation = self._slide(x, weights.shape[:-2], *window)
        settings |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
        weights, shape = weights.reshape(*kernel, -1, len(biases)), (*area, len(biases))
        if weights.shape[2] > 1:
            inputs = self._with_biases(x, np.moveaxis(weights, -1, 0), biases)
            return self.operator("CONV_2D", inputs, shape, schema.Conv2DOptionsT(**settings))
        inputs = self._with_biases(x, np.moveaxis(weights, 2, 0), biases, axis=3)
        settings["depthMultiplier"] = len(biases) // self.shape(x)[-1]
        options = schema.DepthwiseConv2DOptionsT(**settings)
        return self.operator("DEPTHWISE_CONV_2D", inputs, shape, options)

    def pool(self, x, kind, kernel, stride, same):
        area, settings, (height, width), _ = self._slide(x, kernel, stride, (1, 1), same)
        options = schema.Pool2DOptionsT(filterHeight=height, filterWidth=width, **settings)
        return self.operator(f"{kind.upper()}_POOL_2D", [x], (*area, self.shape(x)[-1]), options)

    def global_pool(self, x, kind):
        name, inputs = "MEAN" if kind == "average" else "REDUCE_MAX", [x, self.constant([1, 2])]
        return self.operator(name, inputs, (1, self.shape(x)[-1]), schema.ReducerOptionsT())

    def activate(self, x, name):
        if name == "leaky":
            return self.operator("LEAKY_RELU", [x], options=schema.LeakyReluOptionsT(0.2))
        last = self.operators[-1].builtinOptions
        if name.startswith("relu") and isinstance(last, schema.Conv2DOptionsT):
            last.fusedActivationFunction = getattr(schema.ActivationFunctionType, name.upper())
            return x
        return self.operator(_ACTIVATIONS[name], [x])

    def norm(self, x, gain, bias, mean, variance):
        scales = gain / np.sqrt(variance)
        x = self.operator("MUL", [x, self.constant(scales)], options=schema.MulOptionsT())
        return self.add(x, self.constant(bias - mean * scales))

    def pad(self, x, pairs):
        pairs = np.array([*[(0, 0)] * (3 - len(pairs)), *pairs, (0, 0)])
        shape = (self.tensors[x].shape + pairs.sum(axis=1)).tolist()
        return self.operator("PAD", [x, self.constant(pairs)], shape)

    def add(self, x, y):
        return self.operator("ADD", [x, y], options=schema.AddOptionsT())

    def concatenate(self, values):
        shape = (*self.tensors[values[0]].shape[:-1], sum(self.shape(x)[-1] for x in values))
        if self.ranges:
            # As the converter does, this gives all the parts the range of the whole.
            self.ranges = chain([next(self.ranges)] * (len(values) + 1), self.ranges)
            values = [self.operator("QUANTIZE", [x]) for x in values]
        return self.operator("CONCATENATION", values, shape, schema.ConcatenationOptionsT(3))

    def reshape(self, x, shape):
        return self.operator("RESHAPE", [x, self.constant(shape)], shape)

    def flatten(self, x):
        return self.reshape(x, (1, int(np.prod(self.shape(x)))))

    def dense(self, x, weights, biases):
        inputs, options = self._with_biases(x, weights.T, biases), schema.FullyConnectedOptionsT()
        return self.operator("FULLY_CONNECTED", inputs, (1, len(biases)), options)


def tflite_content(build, samples, int8=False):
    """The file of what `build(framework, x)` makes. An int8 one has the ranges of `samples`."""
    file = TFLite(samples.shape[1:])
    output = build(file, file.first)
    if int8:
        file = TFLite(samples.shape[1:], file.measure(output, samples))
        output = build(file, file.first)
    return file.content(output)
