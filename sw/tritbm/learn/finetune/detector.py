"""Makes an anomaly detector: an autoencoder of normal data, with a threshold on its error."""

import warnings
from dataclasses import replace

from tritbm.errors import InputError, call, parameter
from tritbm.layers import FloatLayer
from tritbm.layers.units.relu import Relu
from tritbm.learn.examples import Examples
from tritbm.learn.finetune import starts
from tritbm.learn.finetune.finetuning import finetune
from tritbm.learn.finetune.settings import FinetuneSettings, levels_of
from tritbm.learn.health import TrainingWarning
from tritbm.learn.run import Run
from tritbm.network import Network
from tritbm.network.threshold import samples_needed, threshold_for

# An RBM rebuilds normal data already. Taught faster, it learns to rebuild anomalies too.
_GENTLE_RATE = 0.002


def fit_detector(
    network: Network,
    data: Examples,
    settings: FinetuneSettings,
    false_alarm: float,
    run: Run | None = None,
) -> Network:
    """Fine-tune on the training part, and set the threshold on the validation part.

    `false_alarm` is the share of normal samples that may be flagged.
    """
    warn_of_shortfall(data, false_alarm)
    _check_unseen(network, data)
    starts.check_fits(network, data)
    start, data = starts.encoded(network, data, levels_of(settings.input_bits), reserve_ends=True)
    if settings.learning_rate is None and starts.can_be_unrolled(start, data):
        settings = replace(settings, learning_rate=_GENTLE_RATE)
    if settings.through_codes:
        start = _ending_in_bytes(start, data)
    return with_alarm(finetune(start, data, settings, run), data, false_alarm)


def with_alarm(autoencoder: Network, data: Examples, false_alarm: float) -> Network:
    """The detector that flags the share `false_alarm` of the held-out samples, at most."""
    scores = autoencoder.on_bytes().anomaly_scores(data.parts["validation"].samples)
    threshold = threshold_for(scores, false_alarm, autoencoder.far_out_score)
    return replace(autoencoder, threshold=threshold)


def describe_alarm(detector: Network, false_alarm: float) -> str:
    return (
        f"Scores above {detector.threshold:,} are flagged. "
        f"Expect that of {100 * false_alarm:.3g}% of normal samples."
    )


def _ending_in_bytes(network: Network, data: Examples) -> Network:
    """A core compares bytes with bytes, so linear visible units are clipped to 0…1."""
    if any(layer.kind.linear for layer in network.layers):
        raise InputError(
            "a ternary anomaly detector needs sigmoid or ReLU units throughout, but this model has "
            f"a linear layer. Make one from the data alone, with {call('fit', task='detect')}."
        )
    network = network.unrolled() if starts.can_be_unrolled(network, data) else network
    if not (network.decoder and network.decoder[-1].kind.linear):
        return network
    *lower, last = network.decoder
    clipped = FloatLayer(last.weights, last.biases, Relu.name)
    return replace(network, decoder=(*lower, clipped))


def _check_unseen(network: Network, data: Examples) -> None:
    """A model fits its own training data too well, and a threshold set there flags too much."""
    if network.held_out is None or network.held_out >= data.held_out:
        return
    raise InputError(
        f"the threshold needs {data.held_out:.0%} of the data that the model has never seen, but "
        f"its training held out {network.held_out:.0%}. Train it with "
        f"{parameter('validation_fraction', round(data.held_out, 2))}, or set the threshold later "
        f"with {call('with_threshold', normal=...)}."
    )


def warn_of_shortfall(data: Examples, false_alarm: float) -> None:
    if problem := shortfall(data, false_alarm):
        warnings.warn(f"{problem} Expect more false alarms.", TrainingWarning, stacklevel=3)


def refuse_shortfall(data: Examples, false_alarm: float) -> None:
    if problem := shortfall(data, false_alarm):
        raise InputError(
            f"{problem} Give more data, or raise {parameter('validation_fraction')} or "
            f"{parameter('false_alarm')}."
        )


def shortfall(data: Examples, false_alarm: float) -> str | None:
    """Refuse what can give no detector. Say so if too little is held out for this rate."""
    needed = samples_needed(false_alarm)
    if data.labelled:
        raise InputError("an anomaly detector learns from normal data alone. Give it no labels.")
    if data.validation is None:
        raise InputError("the threshold is set on held-out data. Hold out more than 0%.")
    if len(data.validation) >= needed:
        return None
    return (
        f"a false-alarm rate of {100 * false_alarm:g}% needs {needed:,} held-out samples, "
        f"but there are {len(data.validation):,}."
    )
