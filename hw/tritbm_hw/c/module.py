"""Joins pieces into a C file and its header."""

import re
import zlib
from collections.abc import Sequence

from tritbm.fixed.plan import NetworkPlan
from tritbm.network import TernaryNetwork
from tritbm_hw.c.encoder import encoder
from tritbm_hw.c.reader import reader
from tritbm_hw.c.text import Piece, render


def model_pieces(network: TernaryNetwork, plan: NetworkPlan, name: str) -> list[Piece]:
    """What the plain C export and a bus driver both offer."""
    return [encoder(network, name), reader(network, plan, name)]


def module_files(
    network: TernaryNetwork,
    name: str,
    stem: str,
    mark: str,
    shared: Sequence[Piece],
    own: Sequence[Piece],
    links_as: str | None = None,
) -> dict[str, bytes]:
    """`stem.h` and `stem.c`, by name, each starting with `mark`.

    So that two modules with the same `shared` pieces can meet in one program, their symbols may
    begin with `links_as` in place of `name`.
    """
    text = "\n".join(piece.definitions for piece in shared)
    public = re.findall(rf"^(?!static)\w[\w *]*\b{name}(_\w+)[(\[]", text, re.MULTILINE)
    values = {
        "mark": mark,
        "stem": stem,
        "guard": re.sub(r"\W", "_", f"TRITBM_{stem}_H"),
        "network": network,
        "shared": shared,
        "own": own,
        "shared_stamp": _stamp(shared),
        "stamp": _stamp([*shared, *own]),
        "links": {name + ending: links_as + ending for ending in public} if links_as else {},
    }
    return {f"{stem}.{part}": render(f"module.{part}.j2", name, **values).encode() for part in "hc"}


def _stamp(pieces: Sequence[Piece]) -> str:
    text = "".join(piece.declarations + piece.definitions for piece in pieces)
    return f"0x{zlib.crc32(text.encode()):08x}"
