"""The folding: how much hardware each layer gets. It sets speed and size, and never a result."""

import struct
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, Self

from tritbm.errors import check_count

# AXI4-Stream's widest recommended bus is 1,024 bits.
MAX_BEAT_BYTES = 128
# More than the pieces of any product.
MAX_DSPS = 32

_BEATS = struct.Struct("<HH")
# The last byte holds `loaded` in bit 0 and, above it, one more than `dsps` or else 0.
_LAYER = struct.Struct("<IHHB")


def as_int(value: Any) -> Any:
    """NumPy's whole numbers become Python's. `check_count` refuses anything else by name."""
    return int(value) if isinstance(value, Integral) else value


@dataclass(frozen=True)
class LayerFolding:
    """One layer's share of the hardware.

    Attributes
    ----------
    lanes : accumulators. With fewer lanes than units, the layer makes several passes.
    taps : inputs taken in a cycle. Input `i` always uses tap `i % taps`.
    scale_units : sums that become outputs in a cycle, which is also the next layer's beat.
    loaded : whether the codes arrive on `w_axis` after reset, instead of lying in a ROM.
    dsps : the most DSPs that a scale unit may use, if there is a limit. LUTs multiply the rest.
    """

    lanes: int
    taps: int = 1
    scale_units: int = 1
    loaded: bool = False
    dsps: int | None = None

    def __post_init__(self) -> None:
        check_count("lanes", self.lanes)
        check_count("taps", self.taps, MAX_BEAT_BYTES)
        check_count("scale_units", self.scale_units, min(self.lanes, MAX_BEAT_BYTES))
        if self.dsps is not None:
            check_count("dsps", self.dsps, MAX_DSPS, least=0)


@dataclass(frozen=True)
class Folding:
    """Each layer's folding, and the bytes in a beat of each stream."""

    layers: tuple[LayerFolding, ...]
    in_bytes: int = 1
    out_bytes: int = 1

    def __post_init__(self) -> None:
        check_count("in_bytes", self.in_bytes, MAX_BEAT_BYTES)
        check_count("out_bytes", self.out_bytes, MAX_BEAT_BYTES)

    def to_json(self) -> dict[str, Any]:
        layers = [{k: v for k, v in asdict(a).items() if v is not None} for a in self.layers]
        return {**asdict(self), "layers": layers}

    def to_bytes(self) -> bytes:
        content = _BEATS.pack(self.in_bytes, self.out_bytes)
        for a in self.layers:
            limit = 0 if a.dsps is None else a.dsps + 1
            content += _LAYER.pack(a.lanes, a.taps, a.scale_units, limit << 1 | a.loaded)
        return content

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        layers = (
            LayerFolding(lanes, taps, units, bool(last & 1), (last >> 1) - 1 if last > 1 else None)
            for lanes, taps, units, last in _LAYER.iter_unpack(content[_BEATS.size :])
        )
        return cls(tuple(layers), *_BEATS.unpack_from(content))

    def settings(self) -> dict[str, Any]:
        """The keywords of `Accelerator` that give this folding."""
        settings = {
            "lanes": [layer.lanes for layer in self.layers],
            "taps": [layer.taps for layer in self.layers],
            "scale_units": [layer.scale_units for layer in self.layers],
            "in_bytes": self.in_bytes,
            "out_bytes": self.out_bytes,
        }
        if loaded := [number for number, layer in enumerate(self.layers) if layer.loaded]:
            settings["load_weights"] = loaded
        if any(layer.dsps is not None for layer in self.layers):
            settings["dsps"] = [MAX_DSPS if a.dsps is None else a.dsps for a in self.layers]
        return settings
