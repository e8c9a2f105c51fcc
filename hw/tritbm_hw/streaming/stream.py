"""How a model's raw rows become its windows: all that a front end depends on."""

import struct
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tritbm.encoding import InputFormat, Window
from tritbm.encoding.ranges import UNIT_RANGE
from tritbm.encoding.spelling import quoted
from tritbm.errors import InputError, parameter
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes, Floats
from tritbm_hw.sound.encoder import BankEncoder
from tritbm_hw.streaming.encoder import HIGHEST, LOWEST, READING_BYTES, Encoder, Readings
from tritbm_hw.streaming.tables import TableEncoder

MOST_COLUMNS = 1024
MOST_STRIDE = 1 << 20

# The stride, and how many counts follow as doubles.
_HEADER = struct.Struct("<IH")
_FAR_OUT = 1e30


@dataclass(frozen=True, eq=False)
class Stream:
    """Rows of 16-bit readings, which an `encoder` turns into the frames that a `window` holds.

    Attributes
    ----------
    counts_per_unit : as it was given: none, one for all columns, or one for each.
    counts : the same for each column.
    own_stride : whether the window's stride is the model's.
    names : the columns', if they have any.
    """

    encoder: Encoder
    window: Window
    counts_per_unit: tuple[float, ...]
    counts: Floats
    names: tuple[str, ...] | None
    own_stride: bool

    @classmethod
    def of(
        cls, network: TernaryNetwork, counts_per_unit: Any = None, stride: int | None = None
    ) -> Self:
        """The stream of a model.

        Parameters
        ----------
        network : a ternary network.
        counts_per_unit : the reading that stands for 1 in the model's data. It is one number, or a
            list with one for each column.
        stride : the rows from one answer to the next, if not the model's own.

        Examples
        --------
        >>> from tritbm.layers import TernaryLayer
        >>> network = TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0])])
        >>> Stream.of(network, 1000).windows(np.int16([[200, 1000]])).tolist()
        [[51, 255]]
        """
        known = network.input_format
        window, columns = _window(known, stride), network.inputs // known.rows
        own_stride = window == (known.window or Window(1))
        if known.sound and counts_per_unit is not None:
            raise InputError(
                f"sound comes as 16-bit samples. Leave out {parameter('counts_per_unit')}."
            )
        if known.sound:
            return cls(BankEncoder(known.sound), window, (), np.ones(1), None, own_stride)
        _check_kind(known, columns)
        names = known.units or None
        given = _as_counts(counts_per_unit, columns)
        counts = np.resize(given or 1.0, columns)
        counts[list(known.word_units)] = 1
        if not given and _takes_fractions(network):
            raise InputError(
                "the model was trained on fractions, but a sensor gives whole numbers. Say which "
                f"reading stands for 1, as in {parameter('counts_per_unit', 1000)}."
            )
        encoder = TableEncoder(known, counts)
        _check_reach(encoder, names)
        return cls(encoder, window, given, counts, names, own_stride)

    @property
    def row_bytes(self) -> int:
        return READING_BYTES * self.encoder.columns

    @property
    def window_bytes(self) -> int:
        return self.window.length * self.encoder.width

    @property
    def rows(self) -> Window:
        """The window, counted in raw rows."""
        hop = self.encoder.hop
        return Window(hop * self.window.length, hop * self.window.stride)

    def windows(self, recording: Readings) -> Bytes:
        """The core's samples (N, I) for a recording (T, columns), by Python's own encoding."""
        if not self.rows.count(len(recording)):
            return np.empty((0, self.window_bytes), np.uint8)
        return self.window.cut(np.ascontiguousarray(self.encoder.encode(recording)))

    def directed_recording(self, rng: np.random.Generator) -> Readings:
        """The encoder's directed rows, each in some window."""
        window, rows = self.rows, self.encoder.directed_rows(rng)
        fresh = min(window.length, window.stride)
        total = window.rows_for(1 + max(0, -((window.length - len(rows)) // fresh)))
        places = np.cumsum(window.covered(window.ends(total), total)) - 1
        return rows[places % len(rows)]

    def checked(self, recordings: Any) -> list[Readings]:
        """One recording or a list of them, unless they are anything but a sensor's rows."""
        found = list(recordings) if isinstance(recordings, list | tuple) else [recordings]
        wanted = np.int16, (self.encoder.columns,)
        if not found or any((getattr(a, "dtype", None), np.shape(a)[1:]) != wanted for a in found):
            raise InputError(
                f"a streaming core takes recordings as int16 of shape (T, {self.encoder.columns}). "
                "Convert the data with `tritbm_hw.streaming.recordings.read_recordings`."
            )
        return found

    def describe(self) -> dict[str, Any]:
        """Its part of a manifest."""
        return {
            "columns": self.encoder.columns,
            "names": self.names and list(self.names),
            "type": "int16",
            "byte_order": "little",
            "counts_per_unit": self.counts.tolist(),
            "window": self.rows.length,
            "stride": self.rows.stride,
        }

    def to_bytes(self) -> bytes:
        counts = np.array(self.counts_per_unit, "<f8")
        return _HEADER.pack(self.window.stride, len(counts)) + counts.tobytes()

    @classmethod
    def from_bytes(cls, network: TernaryNetwork, content: bytes) -> tuple[Self, bytes]:
        """Also gives what follows it in `content`."""
        stride, count = _HEADER.unpack_from(content)
        counts = np.frombuffer(content, "<f8", count, _HEADER.size)
        stream = cls.of(network, counts if count else None, stride)
        return stream, content[_HEADER.size + counts.nbytes :]


def stream_if(
    streaming: bool, network: TernaryNetwork, counts_per_unit: Any, stride: int | None
) -> Stream | None:
    """The stream that a user has asked for, if any."""
    if streaming:
        return Stream.of(network, counts_per_unit, stride)
    for name, value in [("counts_per_unit", counts_per_unit), ("stride", stride)]:
        if value is not None:
            raise InputError(f"{parameter(name)} is for raw rows. Add {parameter('streaming')}.")
    return None


def _window(known: InputFormat, stride: int | None) -> Window:
    if known.window is None and stride not in (None, 1):
        raise InputError(
            f"the model has no window, so it answers every row. Leave out {parameter('stride')}."
        )
    own = known.window or Window(1)
    window = own if stride is None else Window(own.length, stride)
    if window.stride > MOST_STRIDE:
        raise InputError(f"a streaming core's {parameter('stride')} is at most {MOST_STRIDE:,}.")
    return window


def _check_kind(known: InputFormat, columns: int) -> None:
    way_out = f"Leave out {parameter('streaming')}, and send it encoded samples."
    if known.contrast:
        raise InputError(
            f"this model measures each pixel against its neighbours, which a front end cannot. "
            f"{way_out}"
        )
    if columns > MOST_COLUMNS:
        raise InputError(
            f"a row of this model has {columns:,} readings, but a front end takes at most "
            f"{MOST_COLUMNS:,}. {way_out}"
        )


def _as_counts(given: Any, columns: int) -> tuple[float, ...]:
    if given is None:
        return ()
    counts = np.ravel(given)
    is_valid = counts.dtype.kind in "iuf" and ((counts > 1e-30) & (counts < 1e30)).all()
    if not (is_valid and len(counts) in (1, columns)):
        raise InputError(
            f"{parameter('counts_per_unit')} needs a number above 0, or one for each of the "
            f"{columns:,} readings in a row, but is {given!r}."
        )
    return tuple(counts.astype(float).tolist())


def _takes_fractions(network: TernaryNetwork) -> bool:
    """Whether any value that the model has kept of its training data is not whole."""
    known = network.input_format
    if known.scaling:
        kept = np.concatenate(known.scaling.ends)
    elif (own := known.value_range or UNIT_RANGE) == UNIT_RANGE:
        are_words = known.word_mask(network.inputs).all()
        return not are_words and network.plan.layers[0].takes.bits > 1
    else:
        kept = np.array([own.low, own.high])
    kept = np.concatenate([kept[np.isfinite(kept)], known.typical or ()])
    return not np.allclose(kept, np.rint(kept), rtol=1e-12, atol=1e-9)


def _check_reach(encoder: TableEncoder, names: tuple[str, ...] | None) -> None:
    """Refuses a column whose values mostly lie beyond 16 bits."""
    ends = np.array([[LOWEST], [HIGHEST]]) / encoder.counts
    reached, whole = (np.ptp(encoder.encode_values(far * ends), axis=0) for far in (1, _FAR_OUT))
    for column in np.flatnonzero(reached < whole / 2).tolist():
        name, (low, high) = quoted(names[column]) if names else column + 1, ends[:, column]
        raise InputError(
            f"16-bit readings of column {name} stand for {low:g}…{high:g}, which is under half "
            f"of what the model reads there. Give it fewer {parameter('counts_per_unit')}, "
            "such as 0.1 if a count is 10 units."
        )
