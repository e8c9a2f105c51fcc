"""Trains one RBM on data that arrives a piece at a time."""

from dataclasses import replace

import numpy as np

from tritbm import limits
from tritbm.layers import FloatLayer
from tritbm.learn.examples import Examples, Part
from tritbm.learn.health import check_bounded
from tritbm.learn.rbm.defaults import layer_schedule
from tritbm.learn.rbm.pretraining import new_learner
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.rbm.stacking import as_kinds, as_learnt
from tritbm.samples import Bytes


class OnlineRBM:
    """Keeps the momentum and the chains from one piece to the next.

    The `first` piece settles the defaults. Without a `start`, the weights start at random.
    """

    def __init__(
        self,
        first: Bytes,
        settings: RBMSettings,
        start: FloatLayer | None,
        rng: np.random.Generator,
    ) -> None:
        self.settings = settings
        self._rng = rng
        # A conjunctive machine needs the whole table, and to know when training will end.
        settings = replace(settings, conjunctive=False)
        if start is not None:
            settings = settings.like(start)
        data = Examples(Part(first))
        schedule = layer_schedule(settings, 0, data)
        limits.check_layer(data.inputs, schedule.units, "layer 1")
        self._kinds = settings.hidden_kinds
        self._learner = new_learner(data, schedule, rng)
        if start is not None:
            self._learner.start_from(as_learnt(start))

    def learn(self, samples: Bytes) -> FloatLayer:
        """Takes one step for each batch of `samples` (N, I), and gives the RBM as it then is."""
        learner, schedule = self._learner, self._learner.schedule
        with np.errstate(over="ignore", invalid="ignore"):
            for batch in Part(samples).batches(schedule.batch_size, self._rng):
                learner.step(batch, self._rng, 0)
        check_bounded(learner.parameters, "layer 1", 1, schedule.learning_rate)
        return as_kinds([learner.layer()], self._kinds)[0]
