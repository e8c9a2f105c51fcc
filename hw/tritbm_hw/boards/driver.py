"""The host's side of the serial link."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import serial
from numpy.typing import NDArray

from tritbm.errors import InputError, ToolFailedError, call
from tritbm.network import TernaryNetwork
from tritbm_hw.boards.identity import BoardIdentity
from tritbm_hw.boards.protocol import (
    BAUD,
    END,
    LAST_ROW_NUMBER,
    Command,
    Reply,
    Status,
    checksum,
    decode_reply,
    encode_frame,
)
from tritbm_hw.packets import decode_packets
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.encoder import Readings
from tritbm_hw.streaming.recordings import read_recordings

ATTEMPTS = 6
PATIENCE_SECONDS = 0.5

# The longest answer to IDENTIFY that is waited for: enough for a hundred layers.
_IDENTITY_BYTES = 1024


class VirtualPort(str):
    """The name of a pseudo-terminal, behind which a board is simulated."""

    # It has no rate, but macOS refuses to give it any that is not a standard one.
    BAUD = 115_200
    # A simulation loses no bytes, and can be very slow.
    PATIENCE_SECONDS = 3600.0


class Link:
    """Asks until a whole, right reply comes, one request at a time.

    Every request can safely be repeated. `retries` counts the times that one was, and
    `framing_errors` the replies that told of a byte with no stop bit.
    """

    def __init__(self, port: serial.Serial, patience: float = PATIENCE_SECONDS) -> None:
        self._port = port
        self._patience = patience
        self.retries = 0
        self.framing_errors = 0

    def ask(self, command: Command, payload: bytes = b"", reply_bytes: int = 0) -> Reply:
        """`reply_bytes` is the longest payload to expect, and sets how long to wait for it."""
        try:
            return self._repeat(bytes([command]) + payload, reply_bytes)
        except OSError as error:
            raise ToolFailedError(
                f"{self._port.name} was lost: {error}. Check the cable."
            ) from None

    def _repeat(self, content: bytes, reply_bytes: int) -> Reply:
        frame = encode_frame(content)
        # Ten bits a byte, and a reply doubles in length if all of it needs escaping.
        allowed = self._patience + 10 * (len(frame) + 2 * reply_bytes) / self._port.baudrate
        heard = False
        for _ in range(ATTEMPTS):
            deadline = time.monotonic() + allowed
            self._port.write(frame)
            for reply in self._replies(deadline):
                heard = True
                self.framing_errors += bool(reply and Status.FRAMING_ERROR in reply.status)
                if reply is None or Status.INTACT not in reply.status:
                    break
                if reply.request_checksum == checksum(content):
                    return reply
                # Otherwise it answers an earlier request, and this one's may yet come.
            self.retries += 1
        raise ToolFailedError(f"{self._port.name}: {self._explain(heard)}")

    def _explain(self, heard: bool) -> str:
        rate = f"that its bitstream is one from {call('build')}, for {self._port.baudrate:,} baud"
        if not heard:
            return f"no reply in {ATTEMPTS} tries. Check that this is the board's port, and {rate}."
        cause = ", and bytes reach the board with no stop bit" if self.framing_errors else ""
        return f"no undamaged reply in {ATTEMPTS} tries{cause}. Check the cable, and {rate}."

    def _replies(self, deadline: float) -> Iterator[Reply | None]:
        """Each frame that arrives before `deadline`, with None for a damaged one."""
        unfinished = b""
        while time.monotonic() < deadline:
            arrived = self._port.read(max(1, self._port.in_waiting))
            *bodies, unfinished = (unfinished + arrived).split(bytes([END]))
            yield from (decode_reply(body) for body in bodies if body)


class Connection:
    """A board that has shown that it holds a network. Open one with `connect`.

    Attributes
    ----------
    design : the core on the board.
    link : counts the `retries` and the `framing_errors`.
    """

    def __init__(self, link: Link, network: TernaryNetwork) -> None:
        self.link = link
        self._network = network
        self._identify()

    def _identify(self) -> None:
        reply = self.link.ask(Command.IDENTIFY, reply_bytes=_IDENTITY_BYTES)
        identity = BoardIdentity.from_bytes(reply.payload)
        self.design = identity.design_for(self._network)
        # A reloadable board may hold any other model of this shape.
        if identity.reloadable or Status.LOADED not in reply.status:
            reply = self.link.ask(Command.LOAD, self.design.weight_image())
        if Status.LOADED not in reply.status:
            raise ToolFailedError(
                "the weights arrived whole, but they are not those that the core was built for. "
                "Build it again with this version of tritbm, and program the board."
            )

    def answers(self, X: Any) -> NDArray[Any]:
        """What the board makes of raw data, in the form that the CPU gives.

        That is `network.predict(X)` for a classifier or a regressor, `anomaly_scores(X)` for a
        detector, and otherwise `transform_fixed(X)`.
        """
        if isinstance(self.design, StreamingDesign):
            recordings = read_recordings(X, self._network, self.design.stream)
            return self.decode(np.concatenate(list(map(self.run, recordings))))
        return self.decode(self.run(self._network.to_bytes(X)))

    def decode(self, results: NDArray[Any]) -> NDArray[Any]:
        """What `run` gave, with each class by its name and each target in its own unit."""
        network = self._network
        if network.targets is not None:
            numbers = network.output_values(results)
            return numbers[:, 0] if network.outputs == 1 else numbers
        if network.task == "classifier" and network.classes:
            # A core that was built for logits leaves the argmax to the host.
            indices = results.argmax(axis=1) if results.ndim == 2 else results
            return np.asarray(np.take(network.classes, indices))
        return results

    def run(
        self, samples: NDArray[Any], on_result: Callable[[], object] = lambda: None
    ) -> NDArray[Any]:
        """uint8 (N, I) to the core's features or codes (N, J), class indices or scores (N,).

        `network.to_bytes` makes such samples of raw data. `on_result` is called after each. A
        streaming core takes a whole recording instead, as int16 rows (T, columns).
        """
        if isinstance(design := self.design, StreamingDesign):
            answers = self._stream(design, design.stream.checked([samples])[0], on_result)
            packets = np.frombuffer(b"".join(answers), np.uint8).reshape(-1, design.outputs)
            return decode_packets(design, packets)
        if samples.dtype != np.uint8 or samples.shape[1:] != (self.design.inputs,):
            raise InputError(
                f"the board takes uint8 of shape (N, {self.design.inputs}), not {samples.dtype} "
                f"of shape {samples.shape}. Convert the data with `network.to_bytes`."
            )
        packets = np.empty((len(samples), self.design.outputs), np.uint8)
        for packet, sample in zip(packets, samples, strict=True):
            packet[:] = np.frombuffer(self._result(sample.tobytes()), np.uint8)
            on_result()
        return decode_packets(self.design, packets)

    def _stream(
        self, design: StreamingDesign, recording: Readings, on_result: Callable[[], object]
    ) -> Iterator[bytes]:
        self.link.ask(Command.SAMPLE, bytes(1), 1)
        self._identify()  # A new recording resets the core, which loses any loaded weights.
        number, ends = 0, set(design.stream.rows.ends(len(recording)).tolist())
        for at, row in enumerate(recording.astype("<i2")):
            request = bytes([number]) + row.tobytes()
            reply = self.link.ask(Command.SAMPLE, request, 1 + design.outputs).payload
            number = number % LAST_ROW_NUMBER + 1
            if (reply[:1], len(reply)) != (bytes([number]), 1 + design.outputs * (at in ends)):
                raise ToolFailedError(
                    f"the board was reset at row {at + 1:,}, and has lost its window. Run the "
                    "recording again."
                )
            if at in ends:
                on_result()
                yield reply[1:]

    def _result(self, sample: bytes) -> bytes:
        reply = self.link.ask(Command.SAMPLE, sample, self.design.outputs)
        if Status.LOADED not in reply.status:
            # The board has been reset, which loses weights that came from the host.
            self._identify()
            reply = self.link.ask(Command.SAMPLE, sample, self.design.outputs)
        if Status.WRONG_LENGTH in reply.status or len(reply.payload) != self.design.outputs:
            raise ToolFailedError("the board no longer holds this model. Program it again.")
        return reply.payload


@contextmanager
def connect(
    device: str, network: TernaryNetwork, patience: float | None = None, baud: int | None = None
) -> Iterator[Connection]:
    """Opens a board's serial port, checks its model, and loads its weights if need be.

    Parameters
    ----------
    device : str
        The port, such as "/dev/ttyUSB1", or what `tritbm_sim.board.simulated_board` yields.
    network : TernaryNetwork
        The model that the board was built for or, if its core is reloadable, any of that shape.
    patience : float, default 0.5
        Seconds that a reply may take, beyond its time on the wire.
    baud : int, default 1,000,000
        The rate that the board's file gave.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm_sim.board import simulated_board
    >>> layer = TernaryLayer([[1, -1]], [1.0, 1.0], [0.0, 1.0], "identity")
    >>> network = TernaryNetwork([layer], classes=["high", "low"])
    >>> with simulated_board(network, simulator="amaranth") as port:
    ...     with connect(port, network) as board:
    ...         board.answers([[0.9], [0.1]]).tolist()
    ['high', 'low']
    """
    if isinstance(device, VirtualPort):
        patience, baud = patience or device.PATIENCE_SECONDS, device.BAUD
    patience = patience or PATIENCE_SECONDS
    try:
        port = serial.Serial(
            device, baud or BAUD, timeout=0.02, write_timeout=patience + 10, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot open {device} as a serial port: {error}. List the ports with "
            "`python -m serial.tools.list_ports`, or simulate a board with "
            f"{call('simulated_board')}."
        ) from None
    with port:
        # An FTDI bridge holds short replies back for 16 ms unless told not to. Others refuse this.
        with suppress(AttributeError, NotImplementedError, ValueError):
            port.set_low_latency_mode(True)
        yield Connection(Link(port, patience), network)
