"""Reads data for a model, by the format that it keeps and what its user adds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Dataset, ImageSize, InputFormat, ValueRange, questions
from tritbm.encoding.applying import apply, channels_last, say_clipped, unambiguous
from tritbm.encoding.byte_rule import USUAL_RANGES
from tritbm.encoding.dataset import cut_stream
from tritbm.encoding.fitting import typical_values
from tritbm.encoding.ranges import BYTE_RANGE, UNIT_RANGE
from tritbm.encoding.spelling import listed
from tritbm.errors import InputError, parameter
from tritbm.io.data.rows import Rows
from tritbm.io.data.sources import ArraySource

_MOST_FILLED_FROM = 1 << 24


def as_samples(rows: Rows, inputs: int) -> Iterator[Dataset]:
    """Its parts have the format that a model which goes on to learn from them must keep."""
    source, options, total = rows.source, rows.options, rows.total
    known, resize_from = _with_shape(rows, inputs)
    if options.fill and not known.fills:
        known = replace(known, fills=True)
        known = known if known.typical else _filling_from(rows, known, inputs)
    is_array = source.in_memory and (options.all_inputs or not source.is_table)
    by_type = is_array and not (options.range or options.as_is)
    if not (by_type or source.is_sound):
        known = (_settle_numbers if known.raw or known.scaling else _settle_range)(rows, known)

    def parts() -> Iterator[tuple[int, Dataset]]:
        counts = np.zeros(3, int)
        for block in rows.blocks():
            values = block.values(known)
            values = values if source.are_images else channels_last(known, values)
            if by_type:
                values = unambiguous(known, values)
            elif rows.dtype is None and values.itemsize == 1:
                values = values.astype(np.float64)  # A table's types are its writer's choice.
            name = None if by_type else block.cells.source
            samples, clipped = apply(known, values, resize_from, source=name)
            counts += clipped
            found: dict[str, Any] = {"input_format": known, "total": total, "clipped": clipped[0]}
            yield block.number, replace(block.facts, samples=np.ascontiguousarray(samples), **found)
        if counts[0]:
            rows.report(say_clipped(tuple(counts), known, rows.name))

    recordings = (map(itemgetter(1), own) for _, own in groupby(parts(), itemgetter(0)))
    return (part for own in recordings for part in (cut_stream(own) if rows.window else own))


def _with_shape(rows: Rows, inputs: int) -> tuple[InputFormat, ImageSize | None]:
    """Also gives the size of images that are to be resized."""
    kept, source, options, width = rows.known, rows.source, rows.options, len(rows.roles.inputs)
    if source.is_sound or (kept.shape and source.are_images and width == inputs):
        return kept, None
    size = ImageSize(*options.size) if options.size else kept.image_size
    if size and size.pixels != inputs:
        raise InputError(
            f"{parameter('size', tuple(size))} gives {size.pixels:,} values, but the model takes "
            f"{inputs:,}. {_size_hint(kept, inputs)}"
        )
    known = replace(kept, image_size=size, resizes=kept.resizes or bool(options.size))
    if size and known.resizes and (resize_from := source.size_to_resize(width, size)):
        return known, resize_from
    _check_width(rows, inputs)
    if source.names:
        known = rows.with_places_of_columns(known)
        known = known.named([source.names[at] for at in rows.roles.inputs], inputs)
    return known, None


def _check_width(rows: Rows, inputs: int) -> None:
    kept, source, width = rows.known, rows.source, len(rows.roles.inputs)
    expected = len(kept.columns) if kept.columns and source.is_table else inputs // kept.rows
    if width in (expected, len(kept.columns or ())) or (kept.window and width == inputs):
        return
    turned = math.prod(source.array.shape[:-1]) if isinstance(source, ArraySource) else 0
    if width == expected + 1:
        way_out = f"If one is a label, name it with {parameter('label_column')}: "
        way_out += "a name, `first` or `last`."
    elif turned == expected and source.count > 1:
        way_out = f"If the samples lie along its last axis, add {parameter('samples_last', True)}."
    elif source.image_size or (math.isqrt(width) ** 2 == width > 9 and not kept.columns):
        way_out = _size_hint(kept, inputs)
    elif source.is_table and source.width >= expected:
        taken = listed(map(source.first.name, rows.roles.inputs))
        way_out = f"They are {taken}. Name the right ones with {parameter('inputs')}."
    else:
        way_out = "Use data like that which it was trained on."
    raise InputError(
        f"{source.name} has {width:,} values a {'row' if kept.window else 'sample'}, "
        f"but the model takes {expected:,}. {way_out}"
    )


def _size_hint(kept: InputFormat, inputs: int) -> str:
    side = math.isqrt(inputs)
    size = kept.image_size or ((side, side) if side * side == inputs else None)
    if kept.shape:
        return f"Its input has the shape {kept.shape}."
    return f"Resize with {parameter('size', tuple(size) if size else ...)}."


def _filling_from(rows: Rows, known: InputFormat, inputs: int) -> InputFormat:
    parts, size = [], 0
    for values in rows.numbers(known):
        parts.append(channels_last(known, values).reshape(-1, inputs // known.rows))
        if (size := size + values.size) > _MOST_FILLED_FROM:
            break
    rows.report(f"{rows.name}: the model keeps no values to fill with, so took this file's.")
    return replace(known, typical=typical_values(np.concatenate(parts), known.columns))


def _numbers(rows: Rows, known: InputFormat) -> Iterator[NDArray[Any]]:
    return map(np.nan_to_num, rows.numbers(known)) if known.fills else rows.numbers(known)


def _settle_numbers(rows: Rows, known: InputFormat) -> InputFormat:
    """For a raw network or a scaling."""
    options, dtype = rows.options, rows.dtype
    if options.as_is:
        return replace(known, whole_numbers="as is")
    if options.range is None:
        if known.whole_numbers == "unsettled" and dtype == np.uint8:
            questions.refuse_bits(known, _numbers(rows, known), rows.name)
        questions.refuse_unclear(known, _numbers(rows, known), dtype, rows.name)
        return known
    given = ValueRange(*options.range)
    if known.scaling is None:
        # As bytes, they leave fractions free to mean 0…1, as they do to the network itself.
        are_bytes = tuple(options.range) == questions.BYTES and all(
            map(BYTE_RANGE.covers, _numbers(rows, known))
        )
        return replace(known, raw=False, value_range=BYTE_RANGE if are_bytes else given)
    if known.whole_numbers == "as is":
        raise InputError(
            f"the model keeps the scaling that it was made with. Leave out {parameter('range')}."
        )
    scaling = known.scaling.after(given) if known.whole_numbers == "unsettled" else given.line
    return replace(known, scaling=scaling, whole_numbers="as is")


def _settle_range(rows: Rows, known: InputFormat) -> InputFormat:
    """For a model that takes one range, or has yet to be given one."""
    options, dtype, chosen = rows.options, rows.dtype, known.value_range
    if options.as_is:
        raise InputError(
            f"the model takes values from a range, so {parameter('as_is', True)} does not apply. "
            f"Give the values that stand for off and on, with {parameter('range')}."
        )
    if options.range:
        return replace(known, value_range=ValueRange(*options.range), by_type=False)
    if chosen in USUAL_RANGES and (rows.source.are_images or dtype == np.bool_):
        return replace(known, value_range=UNIT_RANGE if dtype == np.bool_ else BYTE_RANGE)
    is_float = dtype is not None and dtype.kind == "f"
    if chosen and known.by_type and (is_float or dtype == np.uint8):
        chosen = UNIT_RANGE if is_float else BYTE_RANGE
    if chosen == BYTE_RANGE:
        questions.refuse_bits(known, _numbers(rows, known), rows.name)
    if chosen is None:
        telling = next((a for a in _numbers(rows, known) if not questions.are_bits(a)), None)
        if telling is None and not is_float and any(a.any() for a in _numbers(rows, known)):
            raise questions.bits_or_bytes(rows.name)
        chosen = BYTE_RANGE if telling is not None and telling.max() > 1.5 else UNIT_RANGE
        rows.report(f"{rows.name}: read as values in {chosen}, as the model keeps no range.")
    return replace(known, value_range=chosen)
