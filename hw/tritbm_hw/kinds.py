"""The kinds of core. A new one is a package, and a line in `_KINDS`."""

from collections.abc import Callable, Iterator, Mapping
from pkgutil import resolve_name
from typing import NamedTuple

from tritbm.errors import InputError, parameter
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
# Each is asked for by a keyword and a flag of its own name.
OTHER_KINDS = tuple(name for name in _KINDS if name != DEFAULT_KIND)


class CoreKind(NamedTuple):
    """`candidates(plan, request, period)` gives designs that take at most `period` cycles a sample.

    The best comes first. It raises `InputError` for a request that no period would satisfy.
    `settings` are the fields of a request that only this kind reads, and `usual_mhz(request)` is
    its clock when none is asked for. One that `volunteers` need not be asked for.
    """

    design: type[Design]
    candidates: Callable[..., Iterator[Design]]
    settings: tuple[str, ...]
    usual_mhz: Callable[..., float]
    volunteers: bool = True


def kinds_for(plan: NetworkPlan, switches: Mapping[str, bool | None] | None = None) -> list[str]:
    """The kinds to try, in order. A switch of True asks for its kind, and False rules it out."""
    switches = switches or {}
    asked = [name for name, is_on in switches.items() if is_on]
    if len(asked) > 1:
        raise InputError(f"a core is of one kind. Leave out {' or '.join(map(parameter, asked))}.")
    is_dense = is_dense_chain(plan.layers)
    able = [
        name
        for name in _KINDS
        if switches.get(name) is None
        and (kind := core_kind(name)).volunteers
        and (is_dense or kind.design.takes_turns)
    ]
    # If none is able, the default names the layer that it cannot take.
    return asked or able or [DEFAULT_KIND]


def core_kind(name: str) -> CoreKind:
    if name not in _KINDS:
        raise InputError(f"there is no {name!r} kind of core. Choose from {', '.join(_KINDS)}.")
    kind: CoreKind = resolve_name(_KINDS[name])
    return kind
