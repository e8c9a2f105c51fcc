"""Shrinks each candidate until it fits a board, before any of them is trained."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from tritbm.errors import InputError, parameter
from tritbm.learn.examples import Examples
from tritbm.learn.fit.contest import Candidate
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.trial import Trial
from tritbm.learn.run import Run
from tritbm.network import Network, TernaryNetwork

_THINNINGS = (1, 2, 4, 8)
Sized = TypeVar("Sized")


def as_built(network: Network) -> TernaryNetwork:
    """Only with an alarm's threshold does a core hold the decoder and the score."""
    assert isinstance(network, TernaryNetwork)
    return replace(network, threshold=0) if network.decoder else network


def within_room(
    data: Examples,
    options: dict[str, FitSettings],
    rivals: Sequence[Candidate],
    fits: Callable[[TernaryNetwork], bool],
    keeps_hidden: bool,
) -> tuple[dict[str, FitSettings], list[Candidate]]:
    """Each of the dense `options` and their `rivals` at its largest size that `fits`, if any."""
    few = replace(data, training=data.training.probe(), without_labels=None)

    def largest(sizes: Iterable[Sized], outline: Callable[[Sized], Network]) -> Sized | None:
        return next((size for size in sizes if fits(as_built(outline(size)))), None)

    def dense_outline(settings: FitSettings) -> Network:
        trial = Trial("outline", few, replace(settings, pretrain_epochs=0), Run(curves=False))
        trial.train(1)
        return trial.network()

    def dense_sizes(settings: FitSettings) -> Iterable[FitSettings]:
        for by in _THINNINGS[: 1 if keeps_hidden else None]:
            yield replace(settings, hidden=[max(1, units // by) for units in settings.hidden or ()])

    dense = {name: largest(dense_sizes(each), dense_outline) for name, each in options.items()}
    others = [largest(map(a.thinned, _THINNINGS), lambda each: each.outline(few)) for a in rivals]
    if not any([*dense.values(), *others]):
        raise InputError(
            f"no network for {data.inputs:,} inputs fits that board. Use a shorter "
            f"{parameter('window')}, a smaller {parameter('size')} or {parameter('hidden')}, or a "
            "larger board."
        )
    return {name: each for name, each in dense.items() if each}, [a for a in others if a]
