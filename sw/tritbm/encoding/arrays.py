"""Applies a model's format to an array or a DataFrame that is given in Python."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.cells import FrameCells, is_frame
from tritbm.encoding.columns import Column, find_columns, unit_values
from tritbm.encoding.ranges import BYTE_RANGE, Spread
from tritbm.errors import InputError
from tritbm.samples import Bytes, OutOfRange, as_bytes, as_rows

if TYPE_CHECKING:
    from tritbm.encoding.format import InputFormat


def to_samples(
    known: "InputFormat", values: Any, inputs: int, out_of_range: OutOfRange
) -> NDArray[Any]:
    if known.shape:
        rows = np.reshape(values, (-1, inputs))
        if known.channels_first:
            rows = rows.reshape(len(rows), known.shape[-1], -1).swapaxes(1, 2)
        return known.encode(as_rows(rows, inputs), out_of_range)
    if known.columns and is_frame(values):
        rows = _frame_to_rows(known, known.columns, values, out_of_range)
        return known.window.cut(rows) if known.window else rows
    if known.resizes and known.image_size and np.ndim(values) == 3:
        rows = known.for_any_size().encode(as_rows(values), out_of_range)
        return known.image_size.resize(as_bytes(rows).reshape(np.shape(values)))
    if known.window and (np.shape(values)[1:] or (1,)) == (width := inputs // known.rows,):
        rows = as_rows(np.reshape(np.asarray(values), (-1, width)), width)
        return known.window.cut(known.encode(_unambiguous(known, rows), out_of_range))
    return known.encode(_unambiguous(known, as_rows(values, inputs)), out_of_range)


def _frame_to_rows(
    known: "InputFormat", columns: tuple[Column, ...], frame: Any, out_of_range: OutOfRange
) -> NDArray[Any]:
    cells = FrameCells(frame)
    positions = find_columns([column.name for column in columns], cells.names or (), cells.source)
    values = unit_values(columns, cells, positions, known.fills)
    if not known.has_words or known.scaling:
        return known.encode(_unambiguous(known, values), out_of_range)

    def convert(numbers: NDArray[Any]) -> Bytes:
        # Beside words, a frame's numbers have lost their type. Only their values can tell.
        counts = known.value_range == BYTE_RANGE
        if counts and len(numbers) and BYTE_RANGE.holds(Spread.of(numbers)):
            return numbers.astype(np.uint8)
        return known.by_range(numbers, out_of_range)

    return known.beside_words(known.filled(values), convert)


def _unambiguous(known: "InputFormat", rows: NDArray[Any]) -> NDArray[Any]:
    """Refuses whole numbers that could be read in two ways."""
    if rows.dtype.kind not in "iu" or not rows.size:
        return rows
    if rows.dtype == np.uint8:
        # The first row nearly always shows that these are bytes. `max` would outlast a model.
        starts_dark = known.value_range and not rows[0].tobytes().strip(b"\0\1")
        if starts_dark and known.could_be_bits(rows):
            raise InputError(
                "the data's largest byte is 1, but uint8 runs from 0 to 255, so every input "
                "would be nearly off. If 1 means on, pass X.astype(bool), or else X / 255."
            )
        if known.scaling and known.could_be_counts(rows):
            raise InputError(
                "uint8 stands for 0…1, but the model was calibrated on numbers like these as they "
                "are. Pass X.astype(float) for that, or else X / 255."
            )
    elif known.could_be_bytes(rows):
        raise InputError(
            "the data has whole numbers in 0…255, which could be bytes that stand for 0…1, or "
            "be meant as they are. Pass X.astype(np.uint8) for bytes, or X.astype(float)."
        )
    return rows
