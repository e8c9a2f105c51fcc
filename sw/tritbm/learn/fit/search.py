"""Finds a network for some data: gathers the kinds that suit it, and holds their contest."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritbm.learn.examples import Examples
from tritbm.learn.fit import wiring
from tritbm.learn.fit.candidates import candidates
from tritbm.learn.fit.contest import Candidate, Winner, contest, run_on_folds
from tritbm.learn.fit.limits import limits_candidates
from tritbm.learn.fit.room import within_room
from tritbm.learn.fit.rounds import DenseNetworks
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.sliding import sliding_candidates
from tritbm.learn.health import TrainingWarning
from tritbm.learn.run import Run


def search(data: Examples, asked: FitSettings, run: Run, folds: Sequence[Examples] = ()) -> Winner:
    """A new classifier or regressor for labelled `data`, and otherwise an autoencoder.

    Any `folds` are splits of all of `data`, and judge the candidates.
    """
    with warnings.catch_warnings():
        # Units that lie idle after one stage are a fault of no setting that the user chose.
        warnings.simplefilter("ignore", TrainingWarning)
        if asked.for_wires and wiring.suits_single_bits(data, asked):
            network, epochs = wiring.train_single_bits(data, asked, run)
            on_folds = run_on_folds(data, run)
            others = [wiring.train_single_bits(fold, asked, on_folds)[0] for fold in folds]
            return Winner(network, "one-bit", epochs, folds=others)
        options = candidates(data, wiring.narrowed(data, asked) if asked.for_wires else asked)
        rivals = _rivals(data, replace(asked, trim=next(iter(options.values())).trim))
        if asked.fits:
            options, rivals = within_room(data, options, rivals, asked.fits, bool(asked.hidden))
        dense = [DenseNetworks(data, options, run)] if options else []
        return contest([*dense, *rivals], data, folds, run)


def _rivals(data: Examples, asked: FitSettings) -> list[Candidate]:
    """There are none if a setting describes the layers of a dense network."""
    of_layers = asked.hidden, asked.activation, asked.steps, asked.fan_in, asked.pretrain_epochs
    if asked.for_wires or any(of_layers) or np.size(asked.trits or 1) > 1:
        return []
    rivals = limits_candidates(data, asked) + sliding_candidates(data, asked)
    has_widths = asked.trits or asked.bits or asked.input_bits
    return [rival for rival in rivals if rival.takes_widths or not has_widths]
