"""What units are called, and how a name is written so that it cannot be taken for logic."""

import re
from collections.abc import Collection

from tritbm.layers import TernaryLayer
from tritbm.network import Network
from tritbm.text import one_line

_PLAIN = re.compile(r"\w[\w.=≥+-]*")


def spell(name: str) -> str:
    """A plain word as it is. Anything else in double quotes, with backslash escapes."""
    if _PLAIN.fullmatch(name):
        return name
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{one_line(escaped)}"'


def input_names(network: Network) -> tuple[str, ...]:
    """The user's own names, or else `v0`, `v1` and so on."""
    return network.input_format.names or tuple(f"v{index}" for index in range(network.inputs))


def channel_names(network: Network, channels: int) -> list[str]:
    """For a signal: its columns, or its bands of sound, or else `channel 0` and so on."""
    known = network.input_format
    if known.sound:
        return [f"{centre:.0f} Hz" for centre in known.sound.centres]
    units = list(known.units)
    return units if len(units) == channels else [f"channel {n}" for n in range(channels)]


def hidden_names(network: Network, depth: int, taken: Collection[str]) -> tuple[str, ...]:
    """The units of layer `depth`, from 0: `h7` in the first layer, and `h2.7` in the second.

    A pruned layer keeps its original numbers. The prefix grows until it is like nothing `taken`.
    """
    prefix = "h"
    while any(re.fullmatch(rf"{prefix}[\d.]+", name) for name in taken):
        prefix += "_"
    if depth:
        prefix += f"{depth + 1}."
    layer = network.layers[depth]
    numbers = layer.kept.tolist() if isinstance(layer, TernaryLayer) else range(layer.units)
    return tuple(f"{prefix}{number}" for number in numbers)
