"""Reads a PyTorch module that is in memory, by tracing the calls that it makes as it runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np

from tritbm import limits
from tritbm.errors import InputError, call
from tritbm.io.weights import checking
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.tensors import TRACED_BATCH, Tensor, traced


def outline_module(module: Any, shape: Sequence[int] | None) -> Outline:
    """What `module` computes in evaluation mode on samples of `shape`, checked by running it."""
    import torch

    from tritbm.io.weights.torch_import.tracing import Tracer, array_of

    like = next(module.parameters(), torch.zeros(1))

    def run(samples: Any) -> Any:
        return module(torch.tensor(samples).to(like))

    with _evaluating(module), torch.no_grad():
        shape = _shape_that_runs(module, shape, run)
        output: Tensor = traced((1, *shape), TRACED_BATCH, lambda x: Tracer(like).trace(module, x))
        outline = Outline.of(output)
        samples = checking.probes(checking.SAMPLES, outline.inputs)
        theirs = array_of(run(samples.reshape(-1, *shape)))
    tolerance = max(checking.TOLERANCE, 16 * torch.finfo(like.dtype).eps)
    wrong = checking.wrong_answers(output, outline, outline.run(samples), theirs, tolerance)
    checking.require_agreement(outline, wrong, "PyTorch")
    return outline


def _shape_that_runs(module: Any, shape: Sequence[int] | None, run: Any) -> tuple[int, ...]:
    """A module does not record its input's shape, but one of dense layers alone shows its width."""
    shapes = [] if shape is None else [tuple(shape)]
    if not any(hasattr(part, "kernel_size") for part in module.modules()):
        dense = (part for part in module.modules() if hasattr(part, "in_features"))
        shapes += [(part.in_features,) for part in dense]
    problems = []
    for tried in dict.fromkeys(shapes):
        limits.check_layer(prod(tried), 1, "its input")
        try:
            run(np.zeros((TRACED_BATCH, *tried), np.float32))
            return tried
        except (RuntimeError, ValueError, IndexError, TypeError) as error:
            problems.append(f"it does not run on samples of shape {tried} ({error})")
    raise InputError(
        f"{[*problems, 'it does not record the shape of its input'][0]}. Give that of one sample, "
        f"as in {call('as_network', shape=(3, 32, 32))}, or calibration data of that shape."
    )


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training
