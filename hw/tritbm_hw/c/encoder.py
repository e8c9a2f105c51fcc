"""`NAME_encode`: a model's `to_bytes` in C, for the plain C export and the bus driver alike.

Every encoding is made of straight *lines*. The C follows Python's doubles along them bit for bit,
but in integers, so that a compiler with no 64-bit double gives the same bytes.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tritbm.encoding import InputFormat, contrast
from tritbm.encoding.curves import Curves
from tritbm.encoding.ranges import BYTE_RANGE, TOP_BYTE, UNIT_RANGE, Scaling, ValueRange
from tritbm.io.float32 import require_float32
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes, Floats, Integers
from tritbm_hw.c.text import Piece, render_piece

# Of a byte, in the quick estimate.
_FRACTION_BITS = 12
# A float's biased exponent and a double's add up to this, less the shift that the estimate needs.
_EXPONENTS = 127 + 1022 + 31 - _FRACTION_BITS
_NO_ESTIMATE = -(2**31 - 1)
_CODE_BYTES, _CONTRAST_BYTES = 2000, 1600


@dataclass(frozen=True, eq=False)
class Rules:
    """The `scaling` that turns a reading into a byte, with a *rule* for each of its entries.

    Attributes
    ----------
    lows, highs : the least and the greatest value that each rule does not clip.
    fixed_range : the model's one range, if it has no scaling. A second rule is then for 0…1.
    """

    scaling: Scaling | Curves
    lows: Floats
    highs: Floats
    fixed_range: ValueRange | None = None

    @classmethod
    def of(cls, known: InputFormat) -> Self:
        scaling = known.scaling
        if scaling is None:
            given = known.value_range or UNIT_RANGE
            given = UNIT_RANGE if given == BYTE_RANGE and known.by_type else given
            lows, highs = np.transpose([given.accepted, UNIT_RANGE.accepted])
            return cls(Scaling.between([given.low, 0], [given.high, 1]), lows, highs, given)
        ends = scaling.encoder.accepted
        lines = scaling.as_scaling() if isinstance(scaling, Curves) else scaling
        if lines is None:
            return cls(scaling, *ends)
        table = np.vstack([lines.offset, lines.gain, ends])
        are_alike = (table == table[:, :1]).all()
        return cls(lines.take([0]), *ends[:, :1]) if are_alike else cls(lines, *ends)


def encoder(network: TernaryNetwork, name: str) -> Piece:
    """Gives `NAME_INPUTS`, `name_encode` and `name_clipped`."""
    require_float32(network.input_format)
    known, rules = network.input_format, Rules.of(network.input_format)
    given, scaling, width = rules.fixed_range, rules.scaling, network.inputs // known.rows
    is_word = known.word_mask(width)
    return render_piece(
        "encoder",
        name,
        _CODE_BYTES + _CONTRAST_BYTES * bool(known.contrast),
        known=known,
        contrast=contrast,
        inputs=network.inputs,
        width=width,
        given=given,
        takes_both=given == BYTE_RANGE,
        bits_are_on=known.could_be_bits(np.ones(network.inputs)),
        is_word=is_word.astype(int) if is_word.any() and given not in (None, UNIT_RANGE) else None,
        fill_bytes=_fill_bytes(known, is_word) if known.fill else None,
        rules=len(scaling),
        lows=_keys_from(rules.lows),
        highs=-_keys_from(-rules.highs),
        **(
            _curves(scaling)
            if isinstance(scaling, Curves)
            else _lines(scaling.offset, scaling.gain)
        ),
    )


def _fill_bytes(known: InputFormat, is_word: NDArray[np.bool_]) -> Bytes:
    """A typical value is in the training data's unit, even where floats stand for 0…1."""
    own = known.value_range or UNIT_RANGE
    ends = np.where(is_word, [[0], [1]], [[own.low], [own.high]])
    scaling = known.scaling or Scaling.between(*ends)
    return scaling.to_bytes(np.array(known.fill).reshape(-1, len(scaling)))


def _curves(scaling: Curves) -> dict[str, Any]:
    starts, bases, gains = (table[scaling.pieces[0] < np.inf] for table in scaling.pieces)
    return {
        "first_pieces": np.cumsum([0, *(len(curve.starts) for curve in scaling.curves)]),
        "starts": _keys_from(starts),
        "bases": bases.clip(max=TOP_BYTE).astype(int),
        **(_lines(starts, gains) if gains.any() else {}),
    }


def _lines(offsets: ArrayLike, gains: ArrayLike) -> dict[str, Any]:
    """Each double as two words, and each line's height at 0 with a half added, in fixed point."""
    offsets, gains = np.asarray(offsets), np.asarray(gains)
    with np.errstate(over="ignore"):
        intercepts = np.rint(np.ldexp(0.5 - offsets * gains, _FRACTION_BITS))
    # Under this gain, a subnormal reading counts as 0.
    has_estimate = ~np.signbit(gains) & (gains < 2.0**113) & (np.abs(intercepts) < 2**30)
    return {
        "lines": np.column_stack([offsets, gains]).astype("<f8").view("<u4"),
        "intercepts": np.where(has_estimate, intercepts, _NO_ESTIMATE).astype(np.int64),
        "no_estimate": _NO_ESTIMATE,
        "fraction_bits": _FRACTION_BITS,
        "exponents": _EXPONENTS,
    }


def _keys_from(values: NDArray[Any]) -> Integers:
    """The least float32 that reaches each of `values`, as an integer that sorts as it does."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
    magnitudes = np.abs(nearest).view(np.int32).astype(np.int64)
    return np.asarray(np.where(nearest < 0, -magnitudes, magnitudes) + (nearest < values))
