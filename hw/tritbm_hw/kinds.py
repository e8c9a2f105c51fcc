"""The kinds of core. A new one is a package, and a line in `_KINDS`."""

from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import NamedTuple

from tritbm.errors import InputError
from tritbm.fixed.plan import NetworkPlan
from tritbm.layers.graph import is_dense_chain
from tritbm_hw.design import Design

# By name, because each kind is built on the modules that look it up.
_KINDS = {
    "folded": "tritbm_hw.folded.search:FOLDED",
    "wired": "tritbm_hw.wired.search:WIRED",
    "shared": "tritbm_hw.shared.search:SHARED",
}
# A board tells its host the number of its kind, so new ones go last.
KIND_NAMES = tuple(_KINDS)

DEFAULT_KIND = "folded"


class CoreKind(NamedTuple):
    """`candidates(plan, request, period)` gives designs that take at most `period` cycles a sample.

    The best comes first. It raises `InputError` for a request that no period would satisfy.
    `settings` are the fields of a request that only this kind reads, and `usual_mhz(request)` is
    its clock when none is asked for.
    """

    design: type[Design]
    candidates: Callable[..., Iterator[Design]]
    settings: tuple[str, ...]
    usual_mhz: Callable[..., float]


def usual_kind(plan: NetworkPlan) -> str:
    """The kind that a model gets if none is asked for, and if it fits."""
    return DEFAULT_KIND if is_dense_chain(plan.layers) else "shared"


def core_kind(name: str) -> CoreKind:
    if name not in _KINDS:
        raise InputError(f"there is no {name!r} kind of core. Choose from {', '.join(_KINDS)}.")
    kind: CoreKind = resolve_name(_KINDS[name])
    return kind
