"""What every kind of layer must say about the way that it reads its inputs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import dropwhile
from math import prod
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.samples import Floats, Integers

Shape = tuple[int, int, int]
"""Height, width and channels. A sequence has a height of 1, and a plain vector a width of 1 too."""


def spell_shape(shape: Shape) -> str:
    """Such as `32×32×3`, `128×6` for a sequence, or `10`."""
    return "×".join(map(str, [*dropwhile(lambda side: side == 1, shape[:2]), shape[2]]))


@dataclass(frozen=True)
class Geometry(ABC):
    """Which of a layer's inputs meet which of its weights.

    A value is flat, with its channels last. At each of P `positions`, a layer gathers one *patch*
    of K numbers for each of its G `groups`. Its J units are divided evenly among the groups, in
    order, and each multiplies its group's patch by its own column of the weights (K, J).

    Input channels are counted through all the sources, in order.
    """

    key: ClassVar[str]
    """Its name in a model file."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What a user calls such a layer."""

    @property
    @abstractmethod
    def input_shapes(self) -> tuple[Shape, ...]:
        """How it views each source. Any value of the right size will do."""

    @property
    @abstractmethod
    def output_area(self) -> tuple[int, int]:
        """The height and width of what it gives."""

    @property
    @abstractmethod
    def patch_channels(self) -> Integers:
        """The input channel (G, K) of each number in each group's patch."""

    @abstractmethod
    def patches(self, values: Sequence[NDArray[Any]], fill: Any = None) -> NDArray[Any]:
        """Each source's (N, size) values as (N, P, G, K). Padding is `fill` (channels,), or 0."""

    @abstractmethod
    def narrowed(self, kept: Integers) -> Self:
        """The same geometry for only the `kept` input channels, given by rising indices."""

    @property
    def terms(self) -> int:
        """How many inputs are added up to make one number of a patch."""
        return 1

    @property
    def reads_padding(self) -> bool:
        """Whether `fill` can change a patch."""
        return False

    @property
    def is_dense(self) -> bool:
        return False

    @property
    def positions(self) -> int:
        return prod(self.output_area)

    @property
    def channels(self) -> int:
        return sum(shape[2] for shape in self.input_shapes)

    @property
    def input_sizes(self) -> tuple[int, ...]:
        return tuple(map(prod, self.input_shapes))

    @property
    def group_count(self) -> int:
        return self.channels

    @property
    def patch_size(self) -> int:
        return 1

    @property
    def reads(self) -> int:
        """How many inputs each unit reads at one position."""
        return self.patch_size

    def weight_channels(self, units: int) -> Integers:
        """The input channel (K, J) that each weight multiplies."""
        return np.repeat(self.patch_channels.T, units // self.group_count, axis=1)

    def plain_weights(self) -> Floats:
        """Those (K, G) with which a pool, an add or a concatenation is only that."""
        return np.full((self.patch_size, self.group_count), 1 / self.terms)

    def check_weights(self, rows: int, units: int) -> None:
        if rows != self.patch_size or units != self.group_count:
            raise InputError(
                f"this {self.name} needs weights of shape ({self.patch_size}, {self.group_count}), "
                f"not ({rows}, {units})."
            )

    def sums(self, values: Sequence[NDArray[Any]], weights: Floats, fill: Any = None) -> Floats:
        """The patches times `weights` (K, J), as (N, P, J)."""
        patches = self.patches(values, fill)
        count, positions, groups, size = patches.shape
        by_group = patches.reshape(count * positions, groups, size).swapaxes(0, 1)
        if groups == weights.shape[1]:
            sums = np.einsum("gnk,kg->ng", by_group, weights)
        else:
            sums = (by_group @ weights.reshape(size, groups, -1).swapaxes(0, 1)).swapaxes(0, 1)
        return np.asarray(sums.reshape(count, positions, weights.shape[1]))

    def describe(self) -> str:
        """Its name, with the sizes that the shapes on either side do not show."""
        return self.name

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.key, **asdict(self)}

    def _settle(self, name: str, length: int | None, least: int = 1) -> None:
        """Makes a field `length` whole numbers of `least` or more, or for None, a single one."""
        given = getattr(self, name)
        numbers = [given] * (length or 1) if isinstance(given, Integral) else list(given)
        if len(numbers) != (length or 1) or not all(
            isinstance(number, Integral) and int(number) >= least for number in numbers
        ):
            wanted = f"{length} whole numbers" if length else "a whole number"
            raise InputError(f"a layer's {name} must be {wanted} from {least} up, not {given!r}.")
        object.__setattr__(self, name, tuple(map(int, numbers)) if length else int(numbers[0]))
