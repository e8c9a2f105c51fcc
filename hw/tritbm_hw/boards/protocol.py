"""The bytes on the serial link, shared by the gateware and the host's driver.

A frame is its content and that content's CRC-32, escaped as in SLIP (RFC 1055) between two `END`
bytes. The host asks, and the board answers each frame once:

    request:  command, payload
    reply:    the request's CRC-32, payload, status

A reply names its request by that CRC, so a late reply can never pass for another sample's.

For a streaming core, a sample is a number and a row. The board takes the row only if that is the
number that it awaits. It replies with the number that it then awaits, and with the answer to the
latest row, if there is one. A number with no row starts a new recording, at number 0.
"""

import zlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag

# Unless a board's file gives another.
BAUD = 1_000_000
CHECKSUM_BYTES = 4
# After it comes 1, so that a board which has been reset takes no row from within a recording.
LAST_ROW_NUMBER = 255

END = 0xC0
ESCAPE = 0xDB
ESCAPED_END = 0xDC
ESCAPED_ESCAPE = 0xDD


class Command(IntEnum):
    """A request's first byte."""

    IDENTIFY = 0x01
    LOAD = 0x02
    SAMPLE = 0x04


class Status(IntFlag):
    """A reply's last byte."""

    INTACT = 0x01
    """The request's CRC was right."""
    LOADED = 0x02
    """The core has its weights."""
    WRONG_LENGTH = 0x04
    """The core refused the sample."""
    FRAMING_ERROR = 0x08
    """A byte has come with no stop bit since the last reply."""


@dataclass(frozen=True)
class Reply:
    """A frame from the board whose own CRC was right."""

    request_checksum: bytes
    payload: bytes
    status: Status


def checksum(content: bytes) -> bytes:
    """The CRC-32 of zlib and Ethernet, low byte first."""
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES, "little")


def encode_frame(content: bytes) -> bytes:
    """The bytes that carry `content` on the wire."""
    body = content + checksum(content)
    body = body.replace(bytes([ESCAPE]), bytes([ESCAPE, ESCAPED_ESCAPE]))
    body = body.replace(bytes([END]), bytes([ESCAPE, ESCAPED_END]))
    return bytes([END]) + body + bytes([END])


def decode_reply(body: bytes) -> Reply | None:
    """Reads the bytes between two `END`s, or gives None if they were damaged."""
    body = body.replace(bytes([ESCAPE, ESCAPED_END]), bytes([END]))
    body = body.replace(bytes([ESCAPE, ESCAPED_ESCAPE]), bytes([ESCAPE]))
    content, trailer = body[:-CHECKSUM_BYTES], body[-CHECKSUM_BYTES:]
    if len(content) <= CHECKSUM_BYTES or checksum(content) != trailer:
        return None
    return Reply(content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:-1], Status(content[-1]))


def samples_a_second(inputs: int, outputs: int, baud: int) -> int:
    """The most that the line can carry: with no byte to escape, and a host that never pauses."""
    request, reply = 1 + inputs, CHECKSUM_BYTES + outputs + 1
    return baud // 10 // (request + reply + 2 * len(encode_frame(b"")))
