"""What `compress` tells a user of its result, and when it refuses one."""

import warnings

import numpy as np

from tritbm.compression.answers import Answers, Loss, is_eight_bit
from tritbm.compression.paper import is_rbm_stack
from tritbm.errors import InputError, call, parameter
from tritbm.layers.graph import is_dense_chain
from tritbm.layers.trits import MAX_TRITS
from tritbm.network import Fidelity, FloatNetwork, Network, TernaryNetwork
from tritbm.notices import Notify

# Of the answers, or as R² against them.
_LEAST_KEPT = 0.9


class CompressionWarning(UserWarning):
    """The compressed model is less faithful than `compress` aims for."""


def _or_fine_tune(network: Network, purpose: str) -> str:
    """The end of a sentence of advice, if fine-tuning takes such a network."""
    if not is_dense_chain(network.chain):
        return "."
    return f", or {purpose} with {call('finetune', ternary=True)}."


def check_best(network: Network, loss: Loss, answers: Answers) -> None:
    problem = (
        f"even {MAX_TRITS} trits {answers.harm.format(loss.mean)}, as values between layers have "
        "only 8 bits and a fixed range."
    )
    if loss.at_least > answers.limit:
        raise InputError(
            f"{problem} Accept the loss with {parameter('trits', MAX_TRITS)}. Or train again on "
            "inputs of like size with no long tails"
            + _or_fine_tune(network, "train through the codes")
        )
    if loss.at_least > answers.concern or loss.mean > 2 * answers.concern:
        advice = f"Measure the result on test data with {parameter('evaluation')}."
        warnings.warn(f"{problem} {advice}", CompressionWarning, stacklevel=6)


def check_variety(network: Network, answers: Answers) -> None:
    """The first rows of a sorted file would give ranges that suit their own classes alone."""
    if network.task != "classifier":
        return
    seen = len(np.unique(answers.outputs.argmax(axis=1)))
    if 2 * seen <= network.outputs and len(answers.outputs) >= 4 * network.outputs:
        warnings.warn(
            f"the model finds only {seen:,} of its {network.outputs:,} classes in the calibration "
            "data, so its answers for the others are unchecked. Calibrate on samples of every "
            "class, scaled as in training.",
            CompressionWarning,
            stacklevel=6,
        )


def advise(
    original: Network,
    result: TernaryNetwork,
    has_data: bool,
    prune: float,
    trits: int | None,
    notify: Notify,
) -> None:
    if original.threshold is not None and result.threshold is None:
        notify(
            "The anomaly threshold was set on other weights, so it is dropped. Set a new one with "
            f"{call('with_threshold', normal=...)}."
        )
    if original.task == "features" and (trits == 1 or is_rbm_stack(original)):
        return
    is_float = isinstance(original, FloatNetwork)
    if is_float and trits == 1:
        notify(
            f"One trit can cost this model its answers. Leave out {parameter('trits')} to keep "
            f"them{_or_fine_tune(result, 'reach one trit without loss')}"
        )
    elif prune and not has_data and original.task != "features":
        notify(f"Pruning loses less if you give {parameter('calibration')}.")
    elif is_float and trits is None and not has_data:
        has = "keeps its weights" if is_eight_bit(original) else "has enough trits to be safe"
        notify(
            f"With no data, each layer {has}. With {parameter('calibration')}, it will most "
            "likely take fewer trits."
        )


def check_pruned(result: TernaryNetwork, fidelity: Fidelity) -> None:
    kept = fidelity.explained if fidelity.agreement is None else fidelity.agreement
    if kept is not None and kept < _LEAST_KEPT:
        warnings.warn(
            f"pruning has cost this model its answers: {fidelity.findings()['agreement']}. Prune "
            f"less{_or_fine_tune(result, 'win them back')}",
            CompressionWarning,
            stacklevel=4,
        )
