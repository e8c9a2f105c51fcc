"""Fine-tunes a trained network, as a classifier, a regressor or an unrolled autoencoder."""

from dataclasses import replace
from typing import TypeVar

from tritbm.errors import parameter
from tritbm.layers import TernaryLayer
from tritbm.learn.checkpoint import History
from tritbm.learn.defaults import or_default
from tritbm.learn.examples import Examples
from tritbm.learn.finetune import starts
from tritbm.learn.finetune.defaults import schedule_for
from tritbm.learn.finetune.learner import Finetuner
from tritbm.learn.finetune.settings import FinetuneSettings, levels_of
from tritbm.learn.run import Run, stream
from tritbm.network import Network, TernaryNetwork

Trained = TypeVar("Trained", bound=Network)


def finetune(
    network: Network,
    data: Examples,
    settings: FinetuneSettings,
    run: Run | None = None,
    stage: str | None = None,
) -> Network:
    """A classifier or a regressor if `data` has labels, and otherwise an autoencoder.

    A classifier minimises cross-entropy, and the others their squared error. The result reads its
    inputs as `data` was read. `stage` names the run in its progress and its curves.
    """
    run, stage = run or Run(), stage or settings.stage
    starts.check_fits(network, data)
    start, data = starts.encoded(network, data, levels_of(settings.input_bits))
    rng = stream(settings.seed, stage, 0)
    levels = levels_of(settings.bits)
    start = starts.completed(start.on_bytes(), data, levels, rng, settings.through_codes)
    learner = Finetuner(start, schedule_for(start, data, settings), data.training)
    # A network that cannot exist in the end is refused now.
    learner.network()
    _tell_of_lost_trits(start, settings, run)
    curves = run.train(stage, learner, data)
    result = with_history(learner.network(), data, curves, network)
    if isinstance(result, TernaryNetwork):
        # Scales that fixed point cannot hold are refused here, before anyone saves them.
        _ = result.plan
    return result


def with_history(
    trained: Trained, data: Examples, curves: History, start: Network | None = None
) -> Trained:
    """`trained`, with the format of the data that it learnt from, after any `start`'s history."""
    start = start or trained
    return replace(
        trained,
        input_format=data.input_format,
        curves={**start.curves, **curves},
        held_out=min(or_default(start.held_out, 1.0), data.held_out),
    ).with_density(data.training.samples)


def _tell_of_lost_trits(start: Network, settings: FinetuneSettings, run: Run) -> None:
    own = [a.trits if isinstance(a, TernaryLayer) else 1 for a in start.chain]
    if settings.through_codes and settings.trits is None and max(own) > 1:
        run.tell(
            f"Training every layer down to one trit. To keep what they have, use "
            f"{parameter('trits', tuple(own))}."
        )
