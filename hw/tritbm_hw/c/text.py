"""Numbers and users' words as C, and the templates that they go into."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, pass_context
from jinja2.runtime import Context
from numpy.typing import ArrayLike, NDArray

from tritbm_hw.templating import source_templates

_WIDTH = 100
_INTEGERS = (np.uint8, np.int8, np.uint16, np.int16, np.int32, np.uint32, np.int64)
# The second character of whatever would open or close a comment, or begin a trigraph.
_ACTIVE_IN_COMMENT = re.compile(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?")


class Piece(NamedTuple):
    """Part of a module.

    Attributes
    ----------
    declarations, definitions : text for the header, after <stddef.h> and <stdint.h>, and the body.
    tables : the constant arrays that it defines, by identifier, each in its C type.
    code_bytes : no less than its functions take on a 32-bit microcontroller, at -Os.
    """

    declarations: str
    definitions: str
    tables: dict[str, NDArray[Any]]
    code_bytes: int


def quoted(text: object) -> str:
    """A user's word, in quotes, that can stand inside a comment."""
    return _ACTIVE_IN_COMMENT.sub(r"\\\g<0>", repr(str(text)))


def literal(text: object) -> str:
    """A string literal of the text's UTF-8."""
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in str(text).encode(errors="backslashreplace")
    )
    return f'"{"".join(characters)}"'


def narrowest(values: ArrayLike) -> NDArray[Any]:
    """Flat, as doubles or else in the narrowest type that holds all of `values`."""
    array = np.ravel(values)
    if array.dtype.kind == "f":
        return array.astype(np.float64)
    low, high = array.min(), array.max()
    return array.astype(
        next(kind for kind in _INTEGERS if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max)
    )


@pass_context
def constant(context: Context, values: ArrayLike, identifier: str) -> str:
    """Defines an array in flash, for `TRITBM_READ`. A float's shortest digits read back exactly."""
    table = context["tables"][identifier] = narrowest(values)
    type_name = "double" if table.dtype.kind == "f" else f"{table.dtype.name}_t"
    # textwrap would take seconds over a large model's codes.
    lines = re.findall(rf"(\S.{{0,{_WIDTH - 6}}},)", ", ".join(map(repr, table.tolist())) + ",")
    body = "".join(f"    {line}\n" for line in lines)
    return f"static const {type_name} {identifier}[{table.size}] TRITBM_FLASH = {{\n{body}}};"


def render(template: str, name: str, **values: Any) -> str:
    """Fills a template, in which `name` begins every identifier, and `NAME` every macro."""
    return _environment().get_template(template).render(name=name, NAME=name.upper(), **values)


def render_piece(stem: str, name: str, code_bytes: int, **values: Any) -> Piece:
    tables: dict[str, NDArray[Any]] = {}
    header, body = (render(f"{stem}.{part}.j2", name, tables=tables, **values) for part in "hc")
    return Piece(header.strip(), body.strip(), tables, code_bytes)


@cache
def _environment() -> Environment:
    environment = source_templates("tritbm_hw.c")
    environment.filters.update(quoted=quoted, literal=literal, constant=constant)
    return environment
