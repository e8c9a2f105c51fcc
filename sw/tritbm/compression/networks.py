"""Compresses a whole network, by the method that suits it."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.advice import advise, check_pruned
from tritbm.compression.assembly import encode
from tritbm.compression.choosing import keep_answers, unjudged
from tritbm.compression.fidelity import measure_fidelity
from tritbm.compression.holding_out import Calibration, Trial
from tritbm.compression.paper import is_rbm_stack, on_unit_inputs, suits_unit_inputs, to_one_trit
from tritbm.compression.pruning import has_papers_form
from tritbm.compression.pruning_codes import prune_codes
from tritbm.compression.sampling import some_rows
from tritbm.errors import InputError, parameter
from tritbm.io.any_model import network_of, source_of
from tritbm.labels import check_label_count
from tritbm.layers.trits import MAX_TRITS
from tritbm.network import FloatNetwork, Network, TernaryNetwork
from tritbm.notices import Notify, say_nothing


def compress(
    model: Any,
    calibration: Any = None,
    prune: float = 0.0,
    *,
    trits: int | None = None,
    groups: Any = None,
    validation_data: Any = None,
    evaluation: Any = None,
    labels: Any = None,
    notify: Notify = say_nothing,
) -> TernaryNetwork:
    """Turns each unit's weights into small whole numbers, its codes, and one scale.

    An RBM or a stack of them gets one trit a weight, by the paper's method. Any other model keeps
    its answers: each layer gets the fewest trits that do, judged on a quarter of `calibration`
    that is held out. A model that is already ternary is only pruned.

    Parameters
    ----------
    model : a network, a model's file, a fitted tritbm or scikit-learn estimator or `Pipeline`, or a
        PyTorch module.
    calibration : typical raw data (N, I), with no labels. It sets the range of each input and
        channel, and the codes are fitted to it. A model whose ranges are known, such as an 8-bit
        file, can do without. An imported network keeps a DataFrame's column names.
    prune : the fraction of each hidden layer's units or channels to drop, lowest scores first. A
        classifier or a regressor needs data for that.
    trits : 1 to 6 for every layer, whatever that costs. A weight of `k` trits has 3ᵏ values.
    groups : each calibration sample's person or machine (N,). Whole groups are then held out.
    validation_data : raw data that judges the trits, so that none of `calibration` is held out.
    evaluation : raw data on which to measure the result's `fidelity`; by default, what was held
        out, or else `calibration`.
    labels : that data's classes or targets (N,). With them `fidelity` has the accuracy or R² lost.
    notify : is given a sentence for each choice that you should know of.

    Raises
    ------
    InputError : if data is needed and there is none, or if even six trits lose the answers.

    Examples
    --------
    >>> from tritbm.layers import FloatLayer
    >>> rng = np.random.default_rng(0)
    >>> hidden = FloatLayer(rng.normal(size=(8, 16)), np.zeros(16), "relu")
    >>> top = FloatLayer(rng.normal(size=(16, 1)), np.zeros(1), "identity")
    >>> network = compress(FloatNetwork([hidden, top], targets=["wear"]), rng.random((400, 8)))
    >>> network.fidelity.explained > 0.999
    True
    """
    network = network_of(model, calibration)
    named = network.input_format.named_by(calibration, network.inputs)
    if named is not network.input_format:
        network = replace(network, input_format=named)
    source = source_of(network)
    samples, validation, measured = (
        None if data is None else source.to_samples(data)
        for data in (calibration, validation_data, evaluation)
    )
    if groups is not None and samples is not None:
        groups = np.asarray(network.input_format.by_sample(groups, len(samples)))
    return compress_samples(
        network,
        samples,
        prune,
        trits=trits,
        groups=groups,
        validation=validation,
        evaluation=measured,
        labels=labels,
        source=source,
        notify=notify,
    )


def compress_samples(
    network: Network,
    calibration: NDArray[Any] | None,
    prune: float = 0.0,
    *,
    trits: int | None = None,
    groups: NDArray[Any] | None = None,
    places: NDArray[Any] | None = None,
    validation: NDArray[Any] | None = None,
    evaluation: NDArray[Any] | None = None,
    labels: Any = None,
    source: Network | None = None,
    notify: Notify = say_nothing,
) -> TernaryNetwork:
    """`compress`, for data as `source.to_samples` gives it. `places` are `Splitter`'s.

    The result is measured against `source`, which is `network` or else `source_of` it.
    """
    source = source or network
    check_trits(trits)
    _check_data(calibration, validation, evaluation, groups)
    fitted = calibration
    measured = next((a for a in (evaluation, validation, calibration) if a is not None), None)
    _check_measuring(network, measured, labels, prune)
    trial = None
    if isinstance(network, TernaryNetwork):
        levels = None if calibration is None else encode(source, network, calibration)
        result = _from_ternary(network, levels, prune, trits, notify)
        if result is source and labels is None:
            # It would only be measured against itself.
            measured = None
        fitted = calibration if prune else None
    else:
        assert isinstance(network, FloatNetwork)
        given = (
            None if calibration is None else Calibration(calibration, groups, places, validation)
        )
        result, trial = _from_floats(network, given, prune, trits, notify)
    if trial is not None:
        fitted = trial.samples[trial.fitted]
        if evaluation is None and validation is None:
            measured = trial.samples[trial.held_out]
            labels = None if labels is None else np.asarray(labels)[trial.origins[trial.held_out]]

    if calibration is not None:
        result = result.with_density(encode(source, result, calibration))
    # Planning refuses a model that fixed point cannot hold; better now than at its first use.
    _ = result.plan
    advise(network, result, calibration is not None, prune, trits, notify)
    if measured is None:
        return result
    fidelity = measure_fidelity(
        source, result, measured, labels, 0 if fitted is None else len(fitted)
    )
    if prune:
        check_pruned(result, fidelity)
    return replace(result, fidelity=fidelity)


def check_trits(trits: int | None) -> None:
    if trits is not None and not (isinstance(trits, Integral) and 1 <= trits <= MAX_TRITS):
        raise InputError(
            f"{parameter('trits')} must be a whole number from 1 to {MAX_TRITS}, not {trits!r}."
        )


def _check_data(calibration: Any, validation: Any, evaluation: Any, groups: Any) -> None:
    if any(data is not None and len(data) == 0 for data in (calibration, validation, evaluation)):
        raise InputError("the data has no samples.")
    for name, given in (("validation_data", validation), ("groups", groups)):
        if given is not None and calibration is None:
            raise InputError(f"{parameter(name)} goes with {parameter('calibration')}. Give both.")
    if groups is not None and np.shape(groups) != (len(calibration),):
        raise InputError(
            f"there are {np.size(groups):,} groups for {len(calibration):,} calibration samples. "
            "Give one for each."
        )


def _check_measuring(
    network: Network, measured: NDArray[Any] | None, labels: Any, prune: float
) -> None:
    if prune and network.has_answers and measured is None:
        raise InputError(
            "pruning can ruin this model's answers, and only data shows whether it has. Give some "
            f"hundreds of typical samples with {parameter('calibration')}; they need no labels."
        )
    if labels is None:
        return
    if measured is None or not (network.classes or network.targets):
        raise InputError(
            "labels need a model with classes or targets, and the data that they belong to."
        )
    check_label_count(len(labels), len(measured))


def _from_floats(
    network: FloatNetwork,
    calibration: Calibration | None,
    prune: float,
    trits: int | None,
    notify: Notify,
) -> tuple[TernaryNetwork, Trial | None]:
    samples = calibration.samples if calibration else None
    as_in_the_paper = trits == 1 and samples is None and has_papers_form(network)
    if as_in_the_paper or (trits in (None, 1) and is_rbm_stack(network)):
        return to_one_trit(network, samples, prune), None
    if calibration and (trial := calibration.trial(network)):
        return keep_answers(network, trial, prune, trits), trial
    if samples is None and suits_unit_inputs(network):
        network = on_unit_inputs(network)
        notify(
            "With no data, the inputs are taken to lie in 0…1, and others will be refused. "
            f"For another range, give {parameter('calibration')}."
        )
    return unjudged(network, samples, prune, trits), None


def _from_ternary(
    network: TernaryNetwork,
    samples: NDArray[Any] | None,
    prune: float,
    trits: int | None,
    notify: Notify,
) -> TernaryNetwork:
    has = max(layer.trits for layer in network.layers)
    if trits is not None and trits < has:
        raise InputError(
            f"this model is already ternary, with up to {has} trits a weight. Compress its float "
            f"weights, or leave out {parameter('trits')}."
        )
    if not prune:
        notify("This model is already ternary, so its codes stay as they are.")
        return network
    values = None if samples is None else network.input_values(some_rows(samples, network))
    return prune_codes(network, values, prune)
