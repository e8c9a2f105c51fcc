"""Failures that a user can act on. Each message names the thing, the cause and the way out.

A message names a setting with `parameter`, and another step with `call`. Both give Python's own
spelling, unless a front end such as the command line has put its `Dialect` in force.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """A file, an array or a setting cannot be used."""


class MissingToolError(RuntimeError):
    """A program or an optional package is not installed."""


class ToolFailedError(RuntimeError):
    """A simulator, a synthesis tool or a board did not finish its job."""


class Dialect:
    """How messages spell settings and steps: as Python does. A value of `...` is left open."""

    def parameter(self, name: str, value: object) -> str:
        return f"`{self._keyword(name, value)}`"

    def call(self, function: str, settings: Mapping[str, object]) -> str:
        keywords = (self._keyword(name, value, "=…") for name, value in settings.items())
        return f"`{function}({', '.join(keywords)})`"

    def _keyword(self, name: str, value: object, open_value: str = "") -> str:
        return name + (open_value if value is ... else f"={value!r}")


_PYTHON = Dialect()
_dialect = ContextVar("dialect", default=_PYTHON)


def parameter(name: str, value: object = ...) -> str:
    """A setting as its user would write it, such as `size=(40, 30)`."""
    return _dialect.get().parameter(name, value)


def call(function: str, /, **settings: object) -> str:
    """A step as its user would write it, such as `compress(prune=0.35)`."""
    return _dialect.get().call(function, settings)


def check_count(name: str, value: Any, most: int | None = None, least: int = 1) -> None:
    """Refuses anything but a whole number from `least` to `most`, for the setting `name`."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and least <= value <= (value if most is None else most)):
        allowed = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise InputError(f"{parameter(name)} must be a whole number {allowed}, not {value!r}.")


@contextmanager
def speaking(dialect: Dialect) -> Iterator[None]:
    """Spells every message that is made within the block in `dialect`."""
    token = _dialect.set(dialect)
    try:
        yield
    finally:
        _dialect.reset(token)
