"""Reads training data as it is: which units a row has, and their values."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding import Column, ImageSize, InputFormat, Readings, ValueRange
from tritbm.encoding.columns import column_of_words, require_distinct, unit_slices
from tritbm.encoding.ranges import BYTE_RANGE, UNIT_RANGE
from tritbm.encoding.schema import Shape, long_axes
from tritbm.encoding.spelling import listed
from tritbm.encoding.suspects import doubt, is_person
from tritbm.errors import InputError, parameter
from tritbm.io.data.roles import is_label_name
from tritbm.io.data.rows import Block, Rows, joined


def as_readings(rows: Rows) -> Readings:
    source, roles, options = rows.source, rows.roles, rows.options
    if options.as_is:
        flag = parameter("as_is", True)
        raise InputError(f"{flag} is for a network that was trained elsewhere. Leave it out.")
    size = ImageSize(*options.size) if options.size else None
    resize_from = size and source.size_to_resize(len(roles.inputs), size)
    size = size or source.image_size
    if shape := _shape_of(rows):
        size = ImageSize(shape[1], shape[0]) if shape[2:] == (1,) else None
    width = (size.pixels if size else len(roles.inputs)) * rows.known.rows
    limits.check_sample_width(width, rows.name)
    rows.check_size(width)
    asks = source.is_table and not (options.inputs or options.all_inputs)
    for at in roles.inputs if asks else ():
        if is_person(source.first, at) and at not in roles.categorical:
            raise roles.question(at, "names a person", options)
    if options.all_inputs and roles.left_out:
        names = listed(map(source.first.name, roles.left_out))
        warnings.warn(f"left out {names}: times and row numbers are no inputs.", stacklevel=2)

    blocks, columns = _find_columns(rows)
    has_words = any(column.kind != "number" for column in columns)
    is_named = source.names and not resize_from and not all(c.name.isdigit() for c in columns)
    size = None if has_words or rows.window else size
    if shape and has_words:
        words = listed(column.name for column in columns if column.kind != "number")
        raise InputError(
            f"{parameter('shape')} is for numbers, but {rows.name} has words in {words}. "
            f"Leave those out, with {parameter('ignore_columns')}."
        )
    layout = InputFormat(
        raw=True,
        whole_numbers="as is",
        columns=columns if has_words or is_named else None,
        image_size=size,
        resizes=bool(size and options.size),
        shape=shape,
        window=rows.window,
        sound=rows.known.sound,
        fills=options.fill,
        contrast=options.contrast,
    )
    layout = rows.with_places_of_columns(layout)
    require_distinct([column.name for column in columns], source.name)
    require_distinct(layout.names or (), source.name)
    limits.check_sample_width(len(layout.names or ()), rows.name)

    narrowed = _narrowed if source.is_table else np.asarray
    parts = (replace(block.facts, samples=narrowed(block.values(layout))) for block in blocks)
    recording, grouped_by = rows.with_groups(rows.with_labels(joined(parts, rows.name)))
    _check_columns(rows, columns, recording.samples, asks)
    value_range = ValueRange(*options.range) if options.range else None
    if not options.scale and (source.are_images or source.is_sound or rows.dtype == np.bool_):
        value_range = value_range or (UNIT_RANGE if rows.dtype == np.bool_ else BYTE_RANGE)
    recording = replace(recording, input_format=layout)
    return Readings(
        recording, rows.lengths, rows.name, grouped_by, value_range, options.scale, resize_from
    )


def _shape_of(rows: Rows) -> Shape | None:
    """The one that was given, or else that of the source's own samples."""
    options, source, width = rows.options, rows.source, len(rows.roles.inputs)
    if options.colour and (source.shape or ())[2:] != (3,):
        raise InputError(
            f"{parameter('colour', True)} is for image files, which {rows.name} does not hold. "
            f"Say how a row's values lie with {parameter('shape')}."
        )
    if options.shape is None:
        is_whole = width == source.width and (source.are_images or not options.size)
        return rows.known.shape or (source.shape if is_whole and not rows.window else None)
    shape, own = options.shape, source.shape
    own = own or (source.image_size and source.image_size[::-1])
    if math.prod(shape) != width or (own and long_axes(own) != long_axes(shape)):
        raise InputError(
            f"{parameter('shape', shape)} takes {math.prod(shape):,} values, with channels last, "
            f"but a sample of {rows.name} has {own or f'{width:,}'}. Give its true shape."
        )
    return shape


def _find_columns(rows: Rows) -> tuple[Iterable[Block], tuple[Column, ...]]:
    """The kind of each input column. Categories are known only once all the rows have been read."""
    roles, blocks = rows.roles, rows.blocks()
    if not (rows.source.is_table or roles.categorical):
        return blocks, ()
    first, held, columns = rows.source.first, list[Block](), []
    for index, at in enumerate(roles.inputs):
        if at not in roles.categorical and first.kind(at) == "number":
            columns.append(Column(first.name(at)))
            continue
        held = held or list(blocks)
        words = Counter[str]()
        for block in held:
            words.update(block.cells.words(block.inputs[index], rows.options.fill).tolist())
        columns.append(column_of_words(first.name(at), words, at in roles.categorical, rows.name))
    if categories := [column.name for column in columns if column.categories]:
        rows.report(f"{rows.name}: one unit for each category of {listed(categories)}.")
    return held or blocks, tuple(columns)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """A table of pixels would take eight bytes for each. As uint8 they would be taken for bytes."""
    return values.astype(np.int16) if values.itemsize > 2 and BYTE_RANGE.covers(values) else values


def _check_columns(
    rows: Rows, columns: tuple[Column, ...], values: NDArray[Any], asks: bool
) -> None:
    """Refuses a column with no value, and asks about one that looks like no reading."""
    empty = []
    for at, column, units in zip(rows.roles.inputs, columns, unit_slices(columns), strict=False):
        own = values[:, units]
        if np.isnan(own[0, 0]) and np.isnan(own).all():
            empty.append(column.name)
        elif asks and columns[1:] and not column.name.isdigit():
            series = own[:, 0] if own.shape[1] == 1 else own.argmax(axis=1)
            by_runs = rows.options.wants_labels and not is_label_name(column.name)
            if cause := doubt(series, column, len(rows.lengths), by_runs):
                raise rows.roles.question(at, cause, rows.options)
    if empty:
        way_out = f"Leave such columns out, with {parameter('ignore_columns', empty)}"
        raise InputError(f"{rows.name} has no value at all in {listed(empty)}. {way_out}.")
