"""Reads a model that is in memory, whichever library fitted it."""

import sys
from collections.abc import Sequence
from typing import Any

from tritbm.errors import InputError, parameter
from tritbm.io.weights.folding import float_network
from tritbm.io.weights.outline import LastLayer, check_last_layer, warn
from tritbm.io.weights.torch_import import outline_module
from tritbm.network import Network


def as_network(
    model: Any, *, last_layer: LastLayer | None = None, shape: Sequence[int] | None = None
) -> Network:
    """The network that computes what a fitted model does.

    `compress` calls this itself. Call it first to say what a PyTorch module's outputs mean.

    Parameters
    ----------
    model : a `torch.nn.Module`; a fitted `MLPClassifier`, `MLPRegressor`, `BernoulliRBM` or
        `LogisticRegression`, alone or in a `Pipeline` behind linear scalers; or one of tritbm's
        own estimators or networks.
    last_layer : "classes" if the outputs are a classifier's logits, "numbers" if a regressor's,
        and "sigmoid" or "identity" for features. If the model does not say, the usual meaning is
        taken, with a warning.
    shape : that of one sample, such as (3, 32, 32), for a module with a convolution or a pool.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> line = LinearRegression().fit([[-10.0], [0.0], [10.0]], [-15.0, 5.0, 25.0])
    >>> as_network(line).predict([[-2.5]]).round(6).tolist()
    [0.0]
    """
    check_last_layer(last_layer)
    if type(model).__module__.startswith(("keras.", "tf_keras.")):
        raise InputError(
            "a Keras model is read from its file. Save it with model.save('model.keras'), and "
            "give that path."
        )
    # Whoever holds a module has imported PyTorch already, and nobody else should have to.
    if (torch := sys.modules.get("torch")) and isinstance(model, torch.nn.Module):
        name = type(model).__name__
        try:
            outline = outline_module(model, shape)
            return float_network(outline.settled(last_layer, lambda said: warn(f"{name}: {said}")))
        except InputError as error:
            raise InputError(f"cannot read this {name}: {error}") from None
    if shape is not None:
        raise InputError(f"{parameter('shape')} is only for a PyTorch module. Leave it out.")
    if last_layer is not None:
        raise InputError(
            f"a {type(model).__name__} says itself what its outputs mean. "
            f"Leave out {parameter('last_layer')}."
        )
    if isinstance(model, Network):
        return model
    from tritbm.io.weights.scikit_learn import read_estimator

    return read_estimator(model)
