"""Reads fitted scikit-learn estimators and pipelines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neural_network import BernoulliRBM, MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from tritbm.encoding import Column, InputFormat, Scaling
from tritbm.encoding.ranges import UNIT_RANGE
from tritbm.errors import InputError
from tritbm.io.weights.folding import float_network
from tritbm.io.weights.outline import Answer, Outline, warn
from tritbm.io.weights.stages import chain
from tritbm.io.weights.steps import Affine, Linear, Step, UnitCurve, dense_steps, standardise
from tritbm.layers import BYTE, FloatLayer, Layer
from tritbm.layers.units import Clip
from tritbm.network import FloatNetwork, Network

_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_CURVES = {"relu": "relu", "logistic": "sigmoid", "tanh": "tanh"}
_LEAST_VARYING = 1e-14
_TAKES = (
    "tritbm takes its own estimators, MLPClassifier, MLPRegressor, BernoulliRBM, "
    "LogisticRegression, a Pipeline of those behind linear scalers, and a torch.nn.Module."
)


def read_estimator(model: Any) -> Network:
    stages = list(_stages(model))
    if any(_own_network(stage) is not None for stage in stages):
        return _with_rbms(stages)
    network = float_network(_outline(stages).settled(None, warn))
    # scikit-learn takes every type of number as it is, bytes too.
    read_as = replace(network.input_format, columns=_columns(stages[0]), whole_numbers="as is")
    return replace(network, input_format=read_as)


def _stages(model: Any) -> Iterator[Any]:
    """The fitted estimators that a sample passes through."""
    if isinstance(model, FrozenEstimator):
        yield from _stages(model.estimator)
    elif isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from () if step in (None, "passthrough") else _stages(step)
    elif hasattr(model, "best_estimator_"):
        yield from _stages(model.best_estimator_)
    else:
        try:
            if hasattr(model, "fit"):
                check_is_fitted(model)
        except NotFittedError:
            raise InputError(
                f"this {type(model).__name__} is not fitted. Call fit first."
            ) from None
        yield model


def _outline(stages: Sequence[Any]) -> Outline:
    steps = [step for stage in stages for step in _steps(stage)]
    last: Any = stages[-1] if stages else None
    if not any(hasattr(last, name) for name in ("predict", "components_")):
        raise InputError(f"the Pipeline does not end in a layer. {_TAKES}")
    # A multi-label classifier has no one class to give, so it gives each label's probability.
    multilabel = isinstance(last, MLPClassifier) and steps[-1] == UnitCurve("sigmoid")
    if hasattr(last, "classes_") and not (multilabel and last.n_outputs_ > 1):
        return Outline(chain(steps), "classes", tuple(last.classes_))
    answer: Answer = "numbers" if hasattr(last, "predict") else "features"
    return Outline(chain(steps), answer)


def _steps(stage: Any) -> list[Linear | Step]:
    if isinstance(stage, _SCALERS):
        return _scaler(stage)
    if isinstance(stage, MLPClassifier | MLPRegressor):
        return list(_perceptron(stage))
    if isinstance(stage, LogisticRegression | LinearRegression | Ridge):
        weights = stage.coef_.toarray() if hasattr(stage.coef_, "toarray") else stage.coef_
        return dense_steps(np.atleast_2d(weights).T, stage.intercept_)
    if isinstance(stage, PCA):
        deviation = np.sqrt(stage.explained_variance_) if stage.whiten else np.ones(1)
        # Whitening a component that never varied gives nothing but its rounding, blown up.
        deviation[deviation <= _LEAST_VARYING * deviation.max()] = np.inf
        return [Affine(1.0, -stage.mean_), *dense_steps(stage.components_.T / deviation, None)]
    if isinstance(stage, TransformedTargetRegressor) and isinstance(stage.transformer_, _SCALERS):
        target = _affine(stage.transformer_)
        steps = [step for inner in _stages(stage.regressor_) for step in _steps(inner)]
        return [*steps, standardise(target.offsets, target.scales)]
    raise InputError(f"cannot read a {type(stage).__name__} as a network. {_TAKES}")


def _perceptron(model: MLPClassifier | MLPRegressor) -> Iterator[Linear | Step]:
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, biases, name in zip(model.coefs_, model.intercepts_, activations, strict=True):
        yield from dense_steps(weights, biases)
        if name in _CURVES:
            yield UnitCurve(_CURVES[name])
        elif name not in ("identity", "softmax"):
            raise InputError(
                f"the {type(model).__name__} ends in {name} units, which tritbm does not have. "
                "Fit it with the default loss."
            )


def _scaler(scaler: Any) -> list[Linear | Step]:
    if not getattr(scaler, "clip", False):
        return [_affine(scaler)]
    return [_affine(scaler), UnitCurve(Clip(*getattr(scaler, "feature_range", (-1, 1))).name)]


def _affine(scaler: Any) -> Affine:
    if isinstance(scaler, MinMaxScaler):
        return Affine(scaler.scale_, scaler.min_)
    centre = scaler.mean_ if getattr(scaler, "with_mean", False) else None
    centre = getattr(scaler, "center_", centre)
    return standardise(*(b if a is None else a for a, b in [(centre, 0.0), (scaler.scale_, 1.0)]))


def _own_network(stage: Any) -> Network | None:
    """The network of a stage that takes bytes: an RBM, or anything of tritbm's."""
    if isinstance(stage, BernoulliRBM):
        layer = FloatLayer(
            stage.components_.T, stage.intercept_hidden_, visible_biases=stage.intercept_visible_
        )
        return FloatNetwork((layer,), input_format=InputFormat(columns=_columns(stage)))
    return stage if isinstance(stage, Network) else getattr(stage, "network_", None)


def _with_rbms(stages: list[Any]) -> Network:
    scaler = stages.pop(0) if isinstance(stages[0], MinMaxScaler) else None
    networks = []
    while stages and (network := _own_network(stages[0])) is not None:
        networks.append(network)
        stages.pop(0)
    if not networks or (scaler is not None and tuple(scaler.feature_range) != (0, 1)):
        raise InputError(
            f"the Pipeline has a {type(scaler or stages[0]).__name__} before an RBM or a tritbm "
            "model, where only a MinMaxScaler with feature_range=(0, 1) can stand. tritbm's own "
            "estimators need no scaler."
        )
    input_format = networks[0].input_format
    for network in networks[scaler is None :]:
        own = network.input_format
        is_scaled = own.scaling or own.contrast or own.value_range not in (None, UNIT_RANGE)
        if is_scaled or own.channels_first:
            raise InputError(
                "a tritbm model in the Pipeline scales or reorders its own inputs, so it must come "
                "first. Fit it on the raw data."
            )
    if scaler is not None:
        input_format = InputFormat(scaling=_scaling(scaler), columns=_columns(scaler))
    if stages:
        networks.append(float_network(_outline(stages).settled(None, warn)))
    if len(networks) == 1:
        return replace(networks[0], input_format=input_format) if scaler else networks[0]
    return _stacked(networks, input_format)


def _stacked(networks: Sequence[Network], input_format: InputFormat) -> FloatNetwork:
    *lower, last = networks
    ternary = [a for n in networks for a in n.layers if not isinstance(a, FloatLayer)]
    # As floats, these would lose their clipping, their rounding or their scale.
    if any(n.output_scale for n in lower) or any(
        a.kind.integer_form == "clipped" or a.is_narrow for a in ternary
    ):
        raise InputError(
            "the Pipeline has a compressed network that cannot be joined to its neighbours. "
            "Put the float network there, and compress the whole."
        )
    if last.threshold is not None:
        raise InputError(
            "the Pipeline ends in an anomaly detector, which must score the first inputs "
            "themselves. Fit it on the raw data, and give it alone."
        )
    layers: list[FloatLayer] = []
    for network in networks:
        layers += [_in_floats(layer, len(layers)) for layer in network.layers]
    return FloatNetwork(
        tuple(layers),
        classes=last.classes,
        label_units=last.label_units,
        input_format=input_format,
        targets=last.targets,
        output_scale=last.output_scale,
    )


def _in_floats(layer: Layer, layers_before: int) -> FloatLayer:
    """A ternary layer goes in as its weights, from which compression gets the same codes back."""
    return FloatLayer(
        layer.weights,
        layer.biases,
        layer.activation,
        geometry=layer.geometry,
        sources=tuple(layers_before + source for source in layer.sources),
        padding_values=layer.padding_values,
        output_range=layer.output_range if isinstance(layer, FloatLayer) else None,
    )


def _columns(model: Any) -> tuple[Column, ...] | None:
    return tuple(Column(str(name)) for name in getattr(model, "feature_names_in_", ())) or None


def _scaling(scaler: MinMaxScaler) -> Scaling:
    gain = BYTE.top * scaler.scale_.astype(np.float64) / np.ptp(scaler.feature_range)
    return Scaling(tuple(scaler.data_min_), tuple(gain))
