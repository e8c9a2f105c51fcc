"""Random networks of every kind of layer, drawn once and built in any framework.

A framework is an object with the methods that `Drawn.build` calls. Sizes and weights are given
channels last, as Keras has them.
"""

import numpy as np

ACTIVATIONS = [None, "relu", "relu6", "leaky", "tanh", "sigmoid"]


class Drawn:
    def __init__(self, seed):
        self.seed, random = seed, np.random.default_rng(seed)
        sides = random.integers(5, 12, random.choice([1, 2, 2]))
        self.shape = (*map(int, sides), int(random.choice([1, 2, 3, 4])))
        # Far from 0, so that a border padded with anything else would show.
        self.samples = random.normal(1, 2, (12, *self.shape)).astype(np.float32)

    def build(self, framework, x):
        self.framework, self.random = framework, np.random.default_rng([self.seed, 1])
        blocks = [self.convolution, self.pool, self.residual, self.branches, self.padded, self.norm]
        for index in self.random.integers(len(blocks), size=self.random.integers(2, 5)):
            x = blocks[index](x)
        x = self.convolution(x)
        if (head := self.choose("average", "max", "flat", "flat", None)) is None:
            return x
        x = framework.flatten(x) if head == "flat" else framework.global_pool(x, head)
        inputs = framework.shape(x)[-1]
        return framework.dense(x, self.weights(inputs, 3), self.weights(3))

    def choose(self, *options):
        return options[self.random.integers(len(options))]

    def weights(self, *shape):
        return np.float32(self.random.normal(size=shape) / np.sqrt(np.prod(shape[:-1])))

    def window(self, x, dilates, keeps_size=False):
        """A kernel, strides, dilations and whether it pads, which leave at least one position."""
        sides = np.array(self.framework.shape(x)[:-1])
        kernel, spread = self.random.integers(1, [[5], [3]], (2, len(sides)))
        is_dilated, ones = dilates and self.choose(False, True), np.ones_like(sides)
        dilation = spread if is_dilated else ones
        stride = ones if is_dilated or keeps_size else ones * self.choose(1, 2, 2, 3)
        same = keeps_size or self.choose(False, True) or ((kernel - 1) * dilation >= sides).any()
        return *(tuple(map(int, a)) for a in (kernel, stride, dilation)), bool(same)

    def convolution(self, x, channels=None):
        inputs = self.framework.shape(x)[-1]
        groups = self.choose(1, 1, inputs, 2 - inputs % 2)
        kernel, *window = self.window(x, dilates=True, keeps_size=channels is not None)
        units = channels or groups * self.choose(1, 2, 3)
        weights = self.weights(*kernel, inputs // groups, units)
        return self.activate(self.framework.convolution(x, weights, self.weights(units), *window))

    def activate(self, x):
        name = self.choose(*ACTIVATIONS)
        return self.framework.activate(x, name) if name else x

    def pool(self, x):
        kernel, stride, _, same = self.window(x, dilates=False)
        return self.framework.pool(x, self.choose("average", "max"), kernel, stride, same)

    def norm(self, x):
        gain, bias, mean, variance = self.weights(1, 4 * self.framework.shape(x)[-1]).reshape(4, -1)
        return self.activate(self.framework.norm(x, gain, bias, mean, 0.5 + np.abs(variance)))

    def residual(self, x):
        inner = self.norm(x) if self.choose(False, True) else x
        return self.activate(
            self.framework.add(x, self.convolution(inner, self.framework.shape(x)[-1]))
        )

    def branches(self, x):
        return self.framework.concatenate([self.convolution(x, self.framework.shape(x)[-1]), x])

    def padded(self, x):
        pairs = self.random.integers(3, size=(len(self.shape) - 1, 2)).tolist()
        return self.choose(self.convolution, self.pool)(self.framework.pad(x, pairs))


class Torch:
    """Channels first. Its pools pad both ends alike, and may round up or leave the padding out."""

    def __init__(self, seed):
        import torch

        self.torch, self.functions, self.seed = torch, torch.nn.functional, seed

    def shape(self, x):
        return (*map(int, x.shape[2:]), int(x.shape[1]))

    def convolution(self, x, weights, biases, stride, dilation, same):
        spans = (np.array(weights.shape[:-2]) - 1) * dilation
        if same and (spans % 2).any():
            x, same = self.pad(x, np.c_[spans // 2, spans - spans // 2].tolist()), False
        kernel = self.torch.tensor(np.moveaxis(weights, (-1, -2), (0, 1)).copy())
        convolve = getattr(self.functions, f"conv{len(stride)}d")
        settings = stride, (same * spans // 2).tolist(), dilation
        groups = self.shape(x)[-1] // weights.shape[-2]
        return convolve(x, kernel, self.torch.tensor(biases), *settings, groups)

    def pool(self, x, kind, kernel, stride, same):
        settings = {"ceil_mode": bool(self.seed % 2), "padding": [same * k // 2 for k in kernel]}
        if kind == "average":
            kind, settings["count_include_pad"] = "avg", bool(self.seed % 3)
        return getattr(self.functions, f"{kind}_pool{len(kernel)}d")(x, kernel, stride, **settings)

    def global_pool(self, x, kind):
        return x.flatten(2).mean(-1) if kind == "average" else x.amax(list(range(2, x.ndim)))

    def activate(self, x, name):
        if name == "leaky":
            return self.functions.leaky_relu(x, 0.2)
        return getattr(self.functions, name)(x)

    def norm(self, x, *arrays):
        gain, bias, mean, variance = map(self.torch.tensor, arrays)
        return self.functions.batch_norm(x, mean, variance, gain, bias)

    def pad(self, x, pairs):
        return self.functions.pad(x, np.ravel(pairs[::-1]).tolist())

    def add(self, x, y):
        return x + y

    def concatenate(self, values):
        return self.torch.cat(values, 1)

    def flatten(self, x):
        return x.view(x.size(0), -1)

    def dense(self, x, weights, biases):
        return self.functions.linear(x, *map(self.torch.tensor, (weights.T.copy(), biases)))


class Keras:
    def __init__(self, keras, dimensions):
        self.layers, self.dimensions = keras.layers, dimensions

    def shape(self, x):
        return x.shape[1:]

    def _call(self, name, x, *arguments, weights=(), **settings):
        layer = getattr(self.layers, name.replace("#", f"{self.dimensions}D"))
        result = (layer := layer(*arguments, **settings))(x)
        layer.set_weights(weights)
        return result

    def convolution(self, x, weights, biases, stride, dilation, same):
        *kernel, inputs, units = weights.shape
        channels, padding = x.shape[-1], "same" if same else "valid"
        settings = {"strides": stride, "dilation_rate": dilation, "padding": padding}
        if inputs == 1:
            settings |= {"depth_multiplier": units // channels}
            arrays = weights.reshape(*kernel, channels, -1), biases
            return self._call("DepthwiseConv#", x, kernel, weights=arrays, **settings)
        settings |= {"groups": channels // inputs}
        return self._call("Conv#", x, units, kernel, weights=(weights, biases), **settings)

    def pool(self, x, kind, kernel, stride, same):
        return self._call(f"{kind.title()}Pooling#", x, kernel, stride, "same" if same else "valid")

    def global_pool(self, x, kind):
        return self._call(f"Global{kind.title()}Pooling#", x)

    def activate(self, x, name):
        special = {"leaky": ("LeakyReLU", 0.2), "relu6": ("ReLU", 6.0)}
        kind, setting = special.get(name, ("Activation", name))
        return self._call(kind, x, setting)

    def norm(self, x, *arrays):
        return self._call("BatchNormalization", x, weights=arrays)

    def pad(self, x, pairs):
        return self._call("ZeroPadding#", x, pairs if len(pairs) > 1 else pairs[0])

    def add(self, x, y):
        return self._call("Add", [x, y])

    def concatenate(self, values):
        return self._call("Concatenate", values)

    def flatten(self, x):
        return self._call("Flatten", x)

    def dense(self, x, weights, biases):
        return self._call("Dense", x, len(biases), weights=(weights, biases))
