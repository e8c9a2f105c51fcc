"""Types for the values of flags. A bad value is refused while parsing, before any work."""

import math
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TypeVar

Number = TypeVar("Number", int, float)


def _number(
    text: str, convert: Callable[[str], Number], fits: Callable[[Number], bool], wanted: str
) -> Number:
    try:
        value = convert(text)
        if math.isfinite(value) and fits(value):
            return value
    except (ValueError, OverflowError):
        pass
    raise ArgumentTypeError(f"needs {wanted}, not {text!r}")


def positive_int(text: str) -> int:
    return _number(text, int, lambda value: value > 0, "a whole number of 1 or more")


def non_negative_int(text: str) -> int:
    return _number(text, int, lambda value: value >= 0, "a whole number of 0 or more")


def positive_float(text: str) -> float:
    return _number(text, float, lambda value: value > 0, "a number above 0")


def non_negative_float(text: str) -> float:
    return _number(text, float, lambda value: value >= 0, "a number of 0 or more")


def several(convert: Callable[[str], Number]) -> Callable[[str], tuple[Number, ...]]:
    """For one value or more, with commas between them."""
    return lambda text: tuple(map(convert, text.split(",")))


def percentage(text: str) -> float:
    """`40%` gives 0.4. The sign is required, as a bare 0.4 could mean either."""
    return _number(
        text,
        lambda text: float(text[:-1]) / 100 if text.endswith("%") else math.nan,
        lambda value: 0 <= value < 1,
        "a percentage under 100, with its % sign, such as 40%",
    )


def changed(args: Namespace, **values: object) -> Namespace:
    """A copy of `args`, for a second file to which some flags do not apply."""
    return Namespace(**vars(args) | values)
