"""What a user can set for each kind of training. `None` leaves the choice to the data."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self, get_args

from tritbm.errors import InputError, check_count


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every kind of training has. `epochs=0` leaves the weights as they start."""

    epochs: int | None = None
    batch_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_counts(epochs=0, batch_size=1, seed=0)

    def _check_counts(self, **leasts: int) -> None:
        for name, least in leasts.items():
            if (value := getattr(self, name)) is not None:
                check_count(name, value, least=least)

    @classmethod
    def read_from(cls, source: object, **overrides: Any) -> Self:
        """Take each setting from the attribute of that name on an estimator or a parser's result.

        A setting that is missing there, or None, keeps its default.
        """
        found = {field.name: getattr(source, field.name, None) for field in fields(cls)}
        return cls(**{name: v for name, v in (found | overrides).items() if v is not None})


def check(holds: bool, name: str, value: object, wanted: str) -> None:
    if not holds:
        raise InputError(f"{name} must be {wanted}, not {value!r}.")


def check_choice(name: str, value: object, choices: object) -> None:
    check(value in get_args(choices), name, value, " or ".join(map(repr, get_args(choices))))


def check_real(name: str, value: object, positive: bool = False, below: float = math.inf) -> None:
    if value is None:
        return
    fits = isinstance(value, Real) and 0 <= float(value) < below and not (positive and value == 0)
    wanted = "a number above 0" if positive else "a number of 0 or more"
    check(fits, name, value, wanted if below == math.inf else f"{wanted} and under {below:g}")
