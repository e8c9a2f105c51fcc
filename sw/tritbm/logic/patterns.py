"""Reads a model of patterns as shapes over its named channels."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from tritbm.layers import Concatenation, Convolution, SumPool
from tritbm.layers.graph import sources_of
from tritbm.logic.names import channel_names, spell
from tritbm.network import Network, TernaryNetwork
from tritbm.text import table


@dataclass(frozen=True)
class Pattern:
    """On wherever the bytes under `shape`, `dilation` rows apart, sum to `threshold` or more.

    Attributes
    ----------
    shape : the codes of each channel that it reads, from the earliest row.
    weights : what it adds, if it is on throughout a window, to each class or target.
    """

    name: str
    shape: dict[str, list[int]]
    dilation: int
    threshold: int
    weights: dict[str, float]

    @property
    def strength(self) -> float:
        return max(map(abs, self.weights.values()))

    def __str__(self) -> str:
        name = max(self.weights, key=lambda name: abs(self.weights[name]))
        verb = "raises" if self.weights[name] > 0 else "lowers"
        apart = "in a row" if self.dilation == 1 else f"{self.dilation} rows apart"
        head = f"{self.name} {verb} {spell(name)}: bytes {apart} sum to {self.threshold} or more"
        rows = [
            ("", spell(channel), " ".join("·+−"[code] for code in codes))
            for channel, codes in self.shape.items()
        ]
        return f"{head}\n{table(rows)}"


@dataclass(frozen=True, repr=False)
class PatternRules:
    """A model's `patterns`, from the one that moves its answers most."""

    network: TernaryNetwork
    patterns: tuple[Pattern, ...]

    @classmethod
    def of(cls, network: TernaryNetwork) -> Self:
        head = network.layers[-1].weights
        outputs = [str(name) for name in network.classes or network.targets or ()]
        found: list[Pattern] = []
        for kernels, pool in zip(*_branches(network), strict=True):
            window = kernels.geometry
            assert isinstance(window, Convolution) and kernels.steps is not None
            names = channel_names(network, window.channels)
            for unit, codes in enumerate(kernels.codes.T.reshape(kernels.units, -1, len(names))):
                shape = {name: own.tolist() for name, own in zip(names, codes.T, strict=True)}
                weights = head[len(found)] * pool.weights[0, unit] * pool.geometry.terms
                found.append(
                    Pattern(
                        f"p{len(found)}",
                        {name: own for name, own in shape.items() if any(own)},
                        window.dilation[1],
                        int(kernels.steps[0, unit]),
                        dict(zip(outputs, weights.tolist(), strict=True)),
                    )
                )
        order = np.argsort(-np.linalg.norm(head, axis=1), kind="stable")
        return cls(network, tuple(found[index] for index in order))

    def text(self, most: int | None = None) -> str:
        shown, count = self.patterns[:most], len(self.patterns)
        title = f"Patterns ({len(shown):,} of {count:,}): + adds a byte, − subtracts it, · skips it"
        return "\n".join([title, *map(str, shown)])

    def __repr__(self) -> str:
        return self.text()

    def to_json(self) -> dict[str, Any]:
        return {"patterns": list(map(asdict, self.patterns))}


def _branches(network: Any) -> tuple[list[Any], list[Any]]:
    """The layers that read the input, and the layer after each."""
    firsts = [index for index, sources in enumerate(sources_of(network.layers)) if 0 in sources]
    return [network.layers[at] for at in firsts], [network.layers[at + 1] for at in firsts]


def has_patterns(network: Network) -> bool:
    """Whether one dense layer answers from counts of one-bit kernels along a signal."""
    if not isinstance(network, TernaryNetwork) or not network.has_answers:
        return False
    *lower, last = network.layers
    branches = len(lower) // 2
    kinds = [Convolution, SumPool] * branches + [Concatenation] * (branches > 1)
    if not (branches and last.geometry.is_dense and [type(a.geometry) for a in lower] == kinds):
        return False
    kernels, pools = _branches(network)
    return (
        len(kernels) == branches
        and all(a.levels == 2 and a.trits == 1 and a.geometry.groups == 1 for a in kernels)
        and all(a.geometry.padded[0] == 1 for a in kernels)
        and all(pool.geometry.positions == 1 for pool in pools)
    )
