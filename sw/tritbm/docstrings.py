"""Lets a parameter be described once, and still be shown by `help` wherever it is taken."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

_SECTION = re.compile(r"(?ms)^Parameters\n-+\n(.*?)(?=\n\n|\Z)")


def _parameters_in(thing: object) -> dict[str, str]:
    """The `name, name : meaning` entries of its own docstring, by their names."""
    section = _SECTION.search(inspect.cleandoc(thing.__doc__ or ""))
    return dict(re.findall(r"(?m)^(\w[\w, ]*) : (.*(?:\n .*)*)", section[1] if section else ""))


def borrows_parameters(*lenders: object) -> Callable[[Documented], Documented]:
    """Adds the entries that a docstring lacks, from the `lenders` or else from a class's bases."""

    def complete(thing: Documented) -> Documented:
        order, entries = list(inspect.signature(thing).parameters), {}
        missing = set(order)
        for source in (thing, *(lenders or getattr(thing, "__mro__", ()))):
            for names, meaning in _parameters_in(source).items():
                if missing.issuperset(own := names.split(", ")):
                    missing.difference_update(own)
                    entries[order.index(own[0])] = f"{names} : {meaning}"
        section = "\n".join(["Parameters", "----------", *(entries[n] for n in sorted(entries))])
        thing.__doc__ = _SECTION.sub(lambda _: section, inspect.cleandoc(thing.__doc__ or ""))
        return thing

    return complete
