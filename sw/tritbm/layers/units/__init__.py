"""The kinds of unit. A layer names its kind, and everything else asks the kind what to do."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from tritbm.errors import InputError
from tritbm.layers.units.clip import Clip
from tritbm.layers.units.gaussian import Gaussian
from tritbm.layers.units.identity import Identity
from tritbm.layers.units.kind import UnitKind
from tritbm.layers.units.leaky import LeakyRamp, LeakyRelu
from tritbm.layers.units.relu import Relu
from tritbm.layers.units.sigmoid import Sigmoid
from tritbm.layers.units.tanh import Tanh

__all__ = [
    "UNIT_KINDS",
    "VISIBLE_KINDS",
    "Activation",
    "Clip",
    "LeakyRelu",
    "UnitKind",
    "unit_kind",
]

Activation = str
"""The name of a kind of unit, with any numbers that it takes, as in "leaky_relu(0.1)"."""

UNIT_KINDS: dict[Activation, UnitKind] = {
    kind.name: kind for kind in (Sigmoid(), Relu(), Tanh(), Identity())
}

VISIBLE_KINDS: dict[str, UnitKind] = {
    "sigmoid": UNIT_KINDS["sigmoid"],
    "gaussian": Gaussian(),
    "identity": UNIT_KINDS["identity"],
}
"""What an RBM's visible units can be while it learns."""


_NAMED = UNIT_KINDS | {"relu6": Clip(0, 6)}
_WITH_NUMBERS: dict[str, Callable[..., UnitKind]] = {
    "clip": Clip,
    "leaky_relu": LeakyRelu,
    "leaky_ramp": LeakyRamp,
}


def unit_kind(name: Activation) -> UnitKind:
    if isinstance(name, str) and (kind := _NAMED.get(name) or _with_numbers(name)):
        return kind
    raise InputError(
        f"units must be one of {', '.join(map(repr, _NAMED))}, 'leaky_relu(SLOPE)' or "
        f"'clip(LOW, HIGH)', not {name!r}."
    )


@cache
def _with_numbers(name: str) -> UnitKind | None:
    number = r" *-?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?)"
    if call := re.fullmatch(rf"(\w+)\(({number}(?:,{number})*)\)", name):
        with suppress(KeyError, TypeError):
            return _WITH_NUMBERS[call[1]](*map(float, call[2].split(",")))
    return None
