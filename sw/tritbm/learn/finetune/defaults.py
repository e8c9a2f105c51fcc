"""Chooses, from the network and the data, the settings of fine-tuning that a user has left open."""

from itertools import cycle

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.layers import BYTE, Layer, Levels, TernaryLayer
from tritbm.layers.graph import is_dense_chain, sources_of
from tritbm.learn.backprop.dense import Precision
from tritbm.learn.backprop.distortion import Distortion
from tritbm.learn.defaults import BATCH_SIZE, WIDEST_TABLE, Length, or_default
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.learner import FinetuneSchedule
from tritbm.learn.finetune.settings import FinetuneSettings
from tritbm.network import Network

_LENGTH = Length(steps=3000, least_epochs=30, most_epochs=300)
_RATE, _DROPOUT = 0.01, 0.1


def schedule_for(start: Network, data: Examples, settings: FinetuneSettings) -> FinetuneSchedule:
    batch_size, labelled = or_default(settings.batch_size, BATCH_SIZE), data.labelled
    # A convolution's few weights, each shared by many inputs, cannot learn those by heart.
    is_noisy = labelled and is_dense_chain(start.layers)
    return FinetuneSchedule(
        precisions=_precisions(start, settings),
        epochs=or_default(settings.epochs, _LENGTH.epochs(data.training, batch_size)),
        batch_size=batch_size,
        learning_rate=or_default(settings.learning_rate, _RATE),
        output_boost=or_default(settings.output_boost, 1.0),
        # A classifier's gradient comes from a few hard samples, and a strong pull would drown it.
        pull=or_default(settings.pull, 0.1 if labelled else 0.5),
        weight_decay=or_default(settings.weight_decay, usual_decay(data) if labelled else 0.0),
        dropout=or_default(settings.dropout, _DROPOUT if labelled else 0.0),
        noise=or_default(settings.noise, usual_noise(data) if is_noisy else 0.0),
        trim=or_default(settings.trim, 0.0),
        distortion=Distortion.of(data, settings.shift, settings.warp),
        seed=settings.seed,
    )


def usual_decay(data: Examples) -> float:
    return min(0.1, 500 / len(data.training))


def usual_noise(data: Examples) -> float:
    """The fewer samples there are for each input, the more a network would learn them by heart."""
    return min(0.5, 4 * data.inputs / len(data.training)) if data.inputs > WIDEST_TABLE else 0.0


def _precisions(start: Network, settings: FinetuneSettings) -> tuple[Precision | None, ...]:
    chain = start.chain
    # Behind a linear bottleneck nothing can run in fixed point, so codes would gain nothing.
    coded = chain if start.layers[-1].kind.gives_levels else start.layers
    if not is_dense_chain(chain):
        if not settings.through_codes or len(coded) < len(chain):
            raise InputError(
                "a convolutional network is trained only through its codes, with no linear layer "
                f"before a decoder. Add {parameter('ternary', True)}, or {parameter('trits')}."
            )
    elif not settings.through_codes:
        return (None,) * len(chain)
    trits = np.ravel(or_default(settings.trits, 1)).tolist()
    if len(trits) not in (1, len(coded)):
        raise InputError(
            f"{parameter('trits')} has {len(trits)} numbers, but the network has {len(coded)} "
            "layers of codes. Give one number for all, or one for each."
        )
    edges = [Levels.of_bits(settings.input_bits) if settings.input_bits else chain[0].takes]
    edges += [_hidden_levels(layer, settings.bits) for layer in chain[:-1]] + [BYTE]
    # A class or a target needs all its evidence. Rebuilt inputs are too many to be spared.
    fan_ins = [settings.fan_in] * (len(chain) - 1) + [settings.fan_in if start.decoder else None]
    takes = [edges[sources[0]] for sources in sources_of(coded)]
    precisions = list(map(Precision, cycle(trits), takes, edges[1:], fan_ins))
    return (*precisions, *[None] * (len(chain) - len(coded)))


def _hidden_levels(layer: Layer, bits: int | None) -> Levels:
    if bits and layer.kind.gives_levels:
        return Levels.of_bits(bits)
    return Levels(layer.levels) if isinstance(layer, TernaryLayer) else BYTE
