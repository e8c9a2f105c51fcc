"""States an input format exactly, for whoever writes the code that feeds a core."""

from typing import Any

from tritbm.encoding import contrast
from tritbm.encoding.byte_rule import ByteRule
from tritbm.encoding.columns import Column
from tritbm.encoding.curves import FORMULA, Curves
from tritbm.encoding.ranges import TOP_BYTE, Scaling


def describe(known: ByteRule) -> dict[str, Any]:
    ends = (1, TOP_BYTE - 1) if known.reserves_ends else (0, TOP_BYTE)
    first_step = _formula(known)
    if known.contrast:
        first_step["formula"] += "; then normalise the image of those bytes, as `contrast` says"
    if known.sound:
        first_step["formula"] = "a row is a frame of the filter bank, as `sound` says"
        first_step |= {"sound": known.sound.describe(), "shape": list(known.shape or ())}
    elif known.shape:
        first_step["formula"] += "; input i takes the entry at i mod their number"
        first_step |= {"shape": list(known.shape), "arrays_channels_first": known.channels_first}
    return first_step | {
        "clip": [0, TOP_BYTE],
        "order": known.names and list(known.names),
        "columns": known.columns and [_column(column, *ends) for column in known.columns],
        "image": known.image_size
        and {**known.image_size._asdict(), "order": "row by row", "resize": "box filter"},
        "contrast": known.contrast and {"width": known.contrast, "formula": contrast.FORMULA},
        "window": known.window
        and {
            "rows": known.window.length,
            "stride": known.window.stride,
            "order": "row by row, the oldest first",
        },
        "fill": known.fill and list(known.fill),
        "far_out_bytes": [0, TOP_BYTE] if known.reserves_ends else None,
    }


def _formula(known: ByteRule) -> dict[str, Any]:
    if known.raw:
        return {"formula": "the values as they are, with no bytes", "offset": None, "gain": None}
    scaling = known.scaling
    if isinstance(scaling, Curves):
        curves, scaling = scaling.curves, scaling.as_scaling()
        if scaling is None:
            return {
                "formula": f"input i takes curve i mod {len(curves)}; {FORMULA}",
                "offset": None,
                "gain": None,
                "curves": [
                    {"start": list(c.starts), "base": list(c.bases), "gain": list(c.gains)}
                    for c in curves
                ],
            }
    given = known.value_range
    offset: Any = given.low if given else 0.0
    gain: Any = given.gain if given else 1.0
    if scaling is not None:
        offset, gain = list(scaling.offset * known.rows), list(scaling.gain * known.rows)
    formula = "byte = clip(round_half_even((value - offset) * gain), 0, 255)"
    return {"formula": formula, "offset": offset, "gain": gain}


def _column(column: Column, off: int, on: int) -> dict[str, Any]:
    encoding = {
        "number": "one byte, by the formula",
        "flag": f"one byte: {on} for yes, {off} for no",
        "category": f"one byte a category: {on} for the row's own, {off} for the others",
    }
    fields = {"name": column.name, "kind": column.kind, "encoding": encoding[column.kind]}
    return fields | {"categories": list(column.categories)}


def summarise(known: ByteRule) -> str:
    if (bank := known.sound) and known.window:
        return (
            f"{bank.seconds(known.rows):g} s of sound at {bank.rate:,} Hz, as {known.rows:,} "
            f"frames of {bank.bands} bands, every {bank.seconds(known.window.stride):g} s"
        )
    parts = [
        known.window and f"windows of {known.window.length:,} rows, every {known.window.stride:,}",
        known.image_size and f"{known.image_size} images",
        known.shape and f"shape {'x'.join(map(str, known.shape))}, channels last",
        known.columns and f"{len(known.columns):,} named columns",
        known.raw and "numbers as they are",
        known.scaling and _scaling_in_words(known.scaling),
        known.value_range and f"values in {known.value_range}",
        known.contrast and f"contrast normalised over {known.contrast}x{known.contrast} pixels",
        known.fill and "missing cells filled",
        known.reserves_ends and "far-out readings marked",
    ]
    return ", ".join(part for part in parts if part) or "range found from each data file"


def _scaling_in_words(scaling: Scaling | Curves) -> str:
    if isinstance(scaling, Curves) and scaling.curves[0].extent is None:
        return f"each input rounded to one of {len(scaling.curves[0].starts) + 1} levels"
    if len(scaling) == 1:
        return f"scaled from {scaling.ends[0][0]:g}…{scaling.ends[1][0]:g}"
    return "each input scaled to its own range"
