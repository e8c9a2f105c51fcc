"""What a board says of itself: all that a host with only the model file needs to know."""

import hashlib
import struct
from dataclasses import dataclass
from typing import Self

from tritbm.errors import InputError, call
from tritbm.fixed.plan import ARITHMETIC_VERSION
from tritbm.network import TernaryNetwork
from tritbm_hw.design import Design
from tritbm_hw.kinds import KIND_NAMES, core_kind
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.stream import Stream

PROTOCOL_VERSION = 2

# The last byte holds `logits` in bit 0, the number of the kind of core above it, and two flags.
_HEADER = struct.Struct("<BB32sB")
_STREAMING, _RELOADABLE = 0x40, 0x80


def _rebuild() -> str:
    return f"Build it again with {call('build')}, and program the board."


def _shape_sha256(network: TernaryNetwork, kind: type[Design]) -> str:
    return hashlib.sha256(kind.shape_of(network.plan).encode()).hexdigest()


@dataclass(frozen=True)
class BoardIdentity:
    """The payload of the reply to `IDENTIFY`. The choices give the order of the weight image.

    A `reloadable` board belongs to no one model, so its `model_sha256` is the hash of their shape.
    """

    arithmetic_version: int
    model_sha256: str
    logits: bool
    choices: bytes
    kind: int = 0
    reloadable: bool = False
    streaming: bool = False

    @classmethod
    def of(cls, network: TernaryNetwork, design: Design) -> Self:
        logits = design.head != network.plan.head
        kind = KIND_NAMES.index(design.kind)
        digest = _shape_sha256(network, type(design)) if design.reloadable else network.sha256
        flags = design.reloadable, isinstance(design, StreamingDesign)
        return cls(ARITHMETIC_VERSION, digest, logits, design.to_bytes(), kind, *flags)

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(
            PROTOCOL_VERSION,
            self.arithmetic_version,
            bytes.fromhex(self.model_sha256),
            self.reloadable * _RELOADABLE
            | self.streaming * _STREAMING
            | self.kind << 1
            | self.logits,
        )
        return header + self.choices

    @classmethod
    def from_bytes(cls, payload: bytes) -> Self:
        if not payload or payload[0] != PROTOCOL_VERSION:
            raise InputError(f"the board's design speaks another version of the link. {_rebuild()}")
        _, arithmetic, digest, core = _HEADER.unpack_from(payload)
        choices, kind = payload[_HEADER.size :], core % _STREAMING >> 1
        flags = bool(core & _RELOADABLE), bool(core & _STREAMING)
        return cls(arithmetic, digest.hex(), bool(core & 1), choices, kind, *flags)

    def design_for(self, network: TernaryNetwork) -> Design:
        """The design on the board, once it is shown to be `network`'s."""
        if self.kind >= len(KIND_NAMES):
            raise InputError(f"the board holds a kind of core that this tritbm lacks. {_rebuild()}")
        kind = core_kind(KIND_NAMES[self.kind]).design
        if self.reloadable and self.model_sha256 != _shape_sha256(network, kind):
            raise InputError(
                f"the board takes models of another shape than this one's, which is "
                f"{kind.shape_of(network.plan)}. Its own is in its build's manifest.json. Train "
                f"a model of that shape, or build the board again with {call('build')}."
            )
        if not self.reloadable and self.model_sha256 != network.sha256:
            raise InputError(
                f"the board holds the model {self.model_sha256[:12]}, but this one is "
                f"{network.sha256[:12]}. {_rebuild()}"
            )
        if self.arithmetic_version != ARITHMETIC_VERSION:
            raise InputError(
                f"the board computes with arithmetic version {self.arithmetic_version}, but this "
                f"tritbm with version {ARITHMETIC_VERSION}. {_rebuild()}"
            )
        stream, choices = None, self.choices
        if self.streaming:
            stream, choices = Stream.from_bytes(network, choices)
        plan = kind.plan_for(network, self.logits, self.reloadable)
        return StreamingDesign.around(kind.from_bytes(plan, choices), stream)
