"""Trains a small quantised classifier with Brevitas, and exports it as QONNX."""

from itertools import pairwise

import numpy as np


def brevitas_file(path, sizes, bits, samples, labels, steps=12):
    """Weights and hidden values have `bits` bits, with a scale a unit and quantised biases."""
    import torch
    from brevitas import nn as quantised
    from brevitas.quant import Int32Bias

    torch.manual_seed(0)
    layers = [quantised.QuantIdentity(bit_width=6, return_quant_tensor=True)]
    for inputs, units in pairwise(sizes):
        weights = {"weight_bit_width": bits, "weight_scaling_per_output_channel": True}
        layers += [
            quantised.QuantLinear(inputs, units, bias_quant=Int32Bias, **weights),
            torch.nn.BatchNorm1d(units),
            quantised.QuantReLU(bit_width=bits, return_quant_tensor=True),
        ]
    return _trained_file(path, torch.nn.Sequential(*layers[:-2]), samples, labels, steps)


def brevitas_cnn_file(path, samples, labels, steps=12):
    """For pictures (N, 2, 8, 8). It has padding, a stride, groups, both pools and both joins."""
    import torch
    from brevitas import nn as quantised

    def convolution(inputs, units, **settings):
        weights = {"weight_bit_width": 3, "weight_scaling_per_output_channel": True}
        layer = quantised.QuantConv2d(inputs, units, 3, padding=1, **weights, **settings)
        return torch.nn.Sequential(layer, torch.nn.BatchNorm2d(units))

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.branch = convolution(2, 4), convolution(4, 4, groups=4)
            self.last = convolution(8, 8, stride=2)
            self.top = quantised.QuantLinear(8, int(labels.max()) + 1, weight_bit_width=4)
            self.signed = torch.nn.ModuleList(quantised.QuantIdentity(bit_width=n) for n in (6, 5))
            self.relus = torch.nn.ModuleList(quantised.QuantReLU(bit_width=n) for n in (4, 3, 6, 4))

        def forward(self, x):
            x = self.relus[0](torch.max_pool2d(self.first(self.signed[0](x)), 2))
            # One quantiser gives both sides of the add their scale, and both parts of the join.
            added = self.signed[1](x) + self.signed[1](self.branch(x))
            x = torch.cat([self.relus[1](added), self.relus[1](x)], 1)
            x = self.relus[2](torch.nn.functional.avg_pool2d(x, 2, 1))
            x = torch.nn.functional.adaptive_avg_pool2d(self.relus[3](self.last(x)), 1)
            return self.top(x.flatten(1))

    torch.manual_seed(0)
    return _trained_file(path, Network(), samples, labels, steps)


def _trained_file(path, model, samples, labels, steps):
    import torch
    from brevitas.export import export_qonnx

    samples, labels = torch.tensor(samples), torch.tensor(labels).long()
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for rows in torch.randint(len(samples), (steps, 128)):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(samples[rows]), labels[rows]).backward()
        optimiser.step()
    export_qonnx(model.eval(), samples[:1], str(path), dynamo=False)
    return path


def misses(classes, logits):
    """Marks each class that lacks the top logit. Float32's own rounding may part two that tie."""
    chosen = np.take_along_axis(logits, np.asarray(classes, int)[:, None], axis=1)[:, 0]
    return logits.max(axis=1) - chosen > 4 * np.spacing(np.abs(logits).max())
