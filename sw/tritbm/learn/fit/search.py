"""Trains the candidates in rounds of growing length, and keeps what does best on unseen samples."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from tritbm.learn.defaults import is_truth_table
from tritbm.learn.examples import Examples
from tritbm.learn.fit import wiring
from tritbm.learn.fit.candidates import candidates
from tritbm.learn.fit.judging import held_out_loss
from tritbm.learn.fit.room import within_room
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.sliding import Candidate, sliding_candidates
from tritbm.learn.fit.starts import Starts
from tritbm.learn.fit.trial import Trial
from tritbm.learn.health import TrainingWarning
from tritbm.learn.run import Run
from tritbm.network import Network
from tritbm.splitting import FOLDS

_ROUNDS, _GROWTH = 3, 3
_FIRST_UPDATES, _FIRST_EPOCHS = 300, 5
# Weights times samples seen, in one round: about a minute on one core.
_MOST_WORK = 1e12
_ENOUGH_TO_JUDGE = 2000
_HARD_TO_OVERFIT, _CLEARLY_WORSE = 12_000, 1.5
# A network that slides must leave no more than this share of a dense one's loss.
_CLEARLY = 0.95


@dataclass(frozen=True)
class Winner:
    """The best network, its candidate's name, its epochs of fine-tuning, and how it started.

    `folds` has what the same training gave on each of the folds that were asked for.
    """

    network: Network
    candidate: str
    epochs: int
    pretrained: bool = False
    folds: Sequence[Network] = ()


def search(data: Examples, asked: FitSettings, run: Run, folds: Sequence[Examples] = ()) -> Winner:
    """A new classifier or regressor for labelled `data`, and otherwise an autoencoder.

    Any `folds` are splits of all of `data`, and judge the candidates.
    """
    # On a small table, many short runs would bury the progress of the one that counts.
    on_folds = Run(run.progress and len(data.training) > FOLDS * _ENOUGH_TO_JUDGE, curves=False)
    with warnings.catch_warnings():
        # Units that lie idle after one stage are a fault of no setting that the user chose.
        warnings.simplefilter("ignore", TrainingWarning)
        if asked.for_wires and wiring.suits_single_bits(data, asked):
            network, epochs = wiring.train_single_bits(data, asked, run)
            others = [wiring.train_single_bits(fold, asked, on_folds)[0] for fold in folds]
            return Winner(network, "one-bit", epochs, folds=others)
        options = candidates(data, wiring.narrowed(data, asked) if asked.for_wires else asked)
        rivals = sliding_candidates(data, replace(asked, trim=next(iter(options.values())).trim))
        if asked.fits:
            options, rivals = within_room(data, options, rivals, asked.fits, bool(asked.hidden))
        if rivals:
            return _contest(data, options, rivals, folds, run, on_folds)
        return _search(data, options, folds, run, on_folds)


def _contest(
    data: Examples,
    options: dict[str, FitSettings],
    rivals: Sequence[Candidate],
    folds: Sequence[Examples],
    run: Run,
    on_folds: Run,
) -> Winner:
    """A dense network, unless brief training shows that a sliding one clearly beats it."""
    is_enough = len(data.validation or ()) >= _ENOUGH_TO_JUDGE
    judges = folds or ([data] if is_enough else _folds(data)[:1])
    if options and not judges:
        return _search(data, options, folds, run, on_folds)
    quiet, least = Run(curves=False), math.inf
    if options:
        # Where most samples have no label, the dense network to beat learns from those too.
        pretrains = data.has_few_labels and "pre-trained" in options
        name = "pre-trained" if pretrains else next(iter(options))
        run.tell(f"Trying a dense network briefly, beside: {', '.join(a.name for a in rivals)}.")
        brief, starts = _round_lengths(data, options[name])[:2], Starts(data, run)
        if len(data.training) >= FOLDS * _ENOUGH_TO_JUDGE:
            # Whole rounds would give it many times the passes that its rivals get.
            batches = data.training.batch_count(options[name].batch_size or 1)
            brief = [min(brief[0], -(-_FIRST_UPDATES // batches))]
        dense = _race(judges, {name: options[name]}, brief, quiet, starts)[2]
        least = _CLEARLY * _loss(dense, judges, rivals)
    trained = [[rival.train(split, quiet, briefly=True)[0] for split in judges] for rival in rivals]
    losses = [_loss(each, judges, rivals) for each in trained]
    loss, leader, networks = min(zip(losses, rivals, trained, strict=True), key=lambda a: a[0])
    if loss >= least:
        winner = _search(data, options, folds, run, on_folds)
        # Trained in full, a dense network may learn its few people by heart, and so lose after all.
        if not folds or loss >= _CLEARLY * _loss(winner.folds, folds, rivals):
            return winner
    if leader.takes_long:
        networks = [leader.train(fold, on_folds)[0] for fold in folds]
    network, epochs = leader.train(data, run)
    return Winner(network, leader.name, epochs, folds=networks if folds else ())


def _loss(
    networks: Sequence[Network], splits: Sequence[Examples], rivals: Sequence[Candidate]
) -> float:
    pairs, trim = zip(networks, splits, strict=True), rivals[0].asked.trim
    return sum(held_out_loss(network, split.validation, trim) for network, split in pairs)


def _search(
    data: Examples,
    options: dict[str, FitSettings],
    folds: Sequence[Examples],
    run: Run,
    on_folds: Run,
) -> Winner:
    name, rounds, starts = next(iter(options)), 1, Starts(data, run)
    lengths = _round_lengths(data, options[name])
    if is_truth_table(data.training) and len(data.training) <= 2**data.inputs:
        # No row says anything of another, and each must be learnt.
        options, lengths = {name: options[name]}, [sum(lengths)]
    has_choice = len(options) * len(lengths) > 1
    if has_choice and len(data.validation or ()) >= _ENOUGH_TO_JUDGE:
        name, rounds, (network,) = _race([data], options, lengths, run, starts)
        return Winner(network, name, sum(lengths[:rounds]), bool(options[name].pretrain_epochs))

    # Few held-out samples would choose badly, and then flatter their choice in the report.
    networks: Sequence[Network] = ()
    if judges := folds or (_folds(data) if has_choice else ()):
        run.tell(f"Trying {len(options)} network(s) on {len(judges)} fold(s).")
        name, rounds, networks = _race(judges, options, lengths, on_folds, starts)
    trial, pretrained = Trial(name, data, options[name], run, starts), options[name].pretrain_epochs
    for epochs in lengths[:rounds]:
        trial.train(epochs)
    others = networks if folds else ()
    return Winner(trial.network(), name, sum(lengths[:rounds]), bool(pretrained), others)


def _race(
    splits: Sequence[Examples],
    options: dict[str, FitSettings],
    lengths: list[int],
    run: Run,
    starts: Starts,
) -> tuple[str, int, list[Network]]:
    """The candidate and the number of rounds with the least loss, and each split's network.

    A candidate stops when a round does not improve it. After two rounds only the leader goes on.
    A long log with no named groups may be followed by data like any part of it, which longer
    training suits. There a round counts as better unless it is clearly worse on every fold.
    """
    part = splits[0].training if len(splits) > 1 else None
    is_patient = part and part.groups is None and len(part) >= _HARD_TO_OVERFIT
    first_losses: dict[str, list[float]] = {}
    running = {
        name: [Trial(name, split, settings, run, starts) for split in splits]
        for name, settings in options.items()
    }
    losses = dict.fromkeys(options, math.inf)
    for rounds, epochs in enumerate(lengths, start=1):
        for name, trials in list(running.items()):
            for trial in trials:
                trial.train(epochs)
            each = [trial.validation_loss() for trial in trials]
            loss, pairs = sum(each), zip(each, first_losses.setdefault(name, each), strict=True)
            if is_patient and any(now < _CLEARLY_WORSE * first for now, first in pairs):
                loss = min(loss, math.nextafter(losses[name], 0))
            if loss < min(losses.values()):
                best = name, rounds, [trial.network() for trial in trials]
            if loss < losses[name]:
                losses[name] = loss
            else:
                del running[name]
        if rounds > 1:
            running = {name: trials for name, trials in running.items() if name == best[0]}
    return best


def _round_lengths(data: Examples, settings: FitSettings) -> list[int]:
    if settings.epochs is not None:
        return [settings.epochs]
    assert settings.hidden and settings.batch_size
    updates = data.training.batch_count(settings.batch_size)
    first = max(_FIRST_EPOCHS, -(-_FIRST_UPDATES // updates))
    weights = sum(a * b for a, b in pairwise([data.inputs, *settings.hidden]))
    later = (first * _GROWTH**number for number in range(1, _ROUNDS))
    return [first, *(n for n in later if n * len(data.training) * weights <= _MOST_WORK)]


def _folds(data: Examples) -> list[Examples]:
    """Splits of the training part alone, until enough samples are held out. None if it is tiny."""
    count = len(data.training)
    # A few groups differ too much for some of them to judge alone.
    share = 1 / FOLDS if data.splitter.is_scarce else min(1 / FOLDS, _ENOUGH_TO_JUDGE / count)
    wanted = FOLDS if data.splitter.is_scarce else round(_ENOUGH_TO_JUDGE / (share * count))
    return list(map(data.divided, data.splitter.folds(share, min(FOLDS, wanted))))
