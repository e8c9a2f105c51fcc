"""The real driver, through a pseudo-terminal, against the simulated top level."""

import dataclasses
import re

import numpy as np
import pytest
import serial
from amaranth.sim import Simulator

from support.models import random_network, random_samples
from support.wire import Cable, at, dead_port
from tritbm.errors import InputError, ToolFailedError
from tritbm.fixed.reference import network_outputs
from tritbm_hw.boards import driver
from tritbm_hw.boards.driver import Link, connect
from tritbm_hw.boards.identity import BoardIdentity
from tritbm_hw.boards.link.uart import TICKS_PER_BIT
from tritbm_hw.boards.protocol import BAUD, END, ESCAPE, Command, Status, decode_reply, encode_frame
from tritbm_hw.boards.top import LinkedCore
from tritbm_hw.core import Core
from tritbm_hw.design import with_logits
from tritbm_hw.folded.design import FoldedDesign
from tritbm_hw.folding import Folding, LayerFolding
from tritbm_sim.board import simulated_board

# Neither 11 inputs nor 7 outputs fill their last beat.
NETWORK = random_network(11, 7)
DESIGN = FoldedDesign(NETWORK.plan, Folding((LayerFolding(4, taps=2, loaded=True),), 4, 2))
SAMPLES = random_samples(40, 11)
EXPECTED = network_outputs(NETWORK.plan, SAMPLES)
PATIENT = 60

FAULTS = {
    "dropped": lambda byte: [],
    "flipped": lambda byte: [byte ^ 0x10],
    "doubled": lambda byte: [byte, byte],
    "made an end": lambda byte: [END],
    "made an escape": lambda byte: [ESCAPE],
}


@pytest.fixture(scope="module")
def board():
    with simulated_board(NETWORK, DESIGN, "verilator") as port:
        yield port


@pytest.fixture
def cable(board):
    with Cable(board) as cable:
        yield cable


@pytest.fixture
def fresh_board():
    with simulated_board(NETWORK, DESIGN, "amaranth") as port:
        yield port


@pytest.fixture
def persistent(monkeypatch):
    """Lets a short patience serve on a busy machine, where it only costs more tries."""
    monkeypatch.setattr(driver, "ATTEMPTS", 500)
    return 0.03


def test_a_board_gives_the_softwares_bytes_with_no_retry(board):
    with connect(board, NETWORK, PATIENT) as connection:
        assert np.array_equal(connection.run(SAMPLES), EXPECTED)
        assert connection.link.retries == 0
        assert connection.design.folding == DESIGN.folding


def test_every_byte_value_crosses_the_link(board):
    samples = np.repeat(np.arange(256, dtype=np.uint8), 11).reshape(256, 11)
    expected = network_outputs(NETWORK.plan, samples)
    assert {END, ESCAPE} <= set(expected.ravel())
    with connect(board, NETWORK, PATIENT) as connection:
        assert np.array_equal(connection.run(samples), expected)
        assert connection.link.retries == 0


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_byte_is_retried_to_the_right_answer(cable, persistent, fault, direction):
    with connect(cable.port, NETWORK, persistent) as connection:
        # A request and a reply both have 18 bytes, unless some are escaped.
        for position in range(18):
            cable.damage(**{direction: at(position, FAULTS[fault])})
            pair = slice(2 * position, 2 * position + 2)
            assert np.array_equal(connection.run(SAMPLES[pair]), EXPECTED[pair])
        assert connection.link.retries >= 12


def test_a_noisy_line_gives_only_right_answers(cable, persistent):
    def noise(seed):
        rng = np.random.default_rng(seed)
        return lambda _, byte: rng.bytes(rng.integers(3)) if rng.random() < 0.02 else bytes([byte])

    cable.damage(noise(1), noise(2))
    with connect(cable.port, NETWORK, persistent) as connection:
        assert np.array_equal(connection.run(SAMPLES), EXPECTED)
        assert connection.link.retries > 10


def test_a_late_reply_to_another_sample_is_not_taken_for_this_ones(cable):
    stray = encode_frame(bytes([Command.SAMPLE]) + SAMPLES[0].tobytes())
    with connect(cable.port, NETWORK, PATIENT) as connection:
        recorded = bytearray()
        cable.damage(to_host=lambda _, byte: recorded.append(byte) or bytes([byte]))
        connection.run(SAMPLES[:1])
        assert stray[-5:-1] in recorded
        cable.damage(to_host=at(0, lambda byte: [*recorded, byte]))
        assert np.array_equal(connection.run(SAMPLES[1:2]), EXPECTED[1:2])
        assert not np.array_equal(EXPECTED[0], EXPECTED[1])


def test_a_host_killed_in_mid_frame_does_not_spoil_the_next_run(board, persistent):
    with serial.Serial(board, BAUD) as port:
        port.write(encode_frame(bytes([Command.SAMPLE]) + SAMPLES[0].tobytes())[:12])
    with connect(board, NETWORK, persistent) as connection:
        assert np.array_equal(connection.run(SAMPLES[:3]), EXPECTED[:3])


def test_a_line_that_damages_every_frame_is_reported(cable):
    with connect(cable.port, NETWORK, PATIENT) as connection:
        cable.damage(to_board=lambda _, byte: bytes([3 if byte == Command.SAMPLE else byte]))
        with pytest.raises(ToolFailedError, match="no undamaged reply in 6 tries"):
            connection.run(SAMPLES[:1])


def test_a_silent_port_is_reported():
    with dead_port() as port, pytest.raises(ToolFailedError, match="no reply in 6 tries"):
        connect(port, NETWORK, patience=0.01).__enter__()


def test_a_board_that_is_unplugged_is_reported():
    unplugging = dead_port()
    with serial.Serial(unplugging.__enter__(), BAUD, timeout=0.02) as port:
        unplugging.__exit__(None, None, None)
        with pytest.raises(ToolFailedError, match="was lost"):
            Link(port).ask(Command.IDENTIFY)


def test_a_board_with_another_model_is_refused(board):
    other = random_network(11, 7, seed=1)
    with pytest.raises(InputError, match=f"{NETWORK.sha256[:12]}.*{other.sha256[:12]}"):
        connect(board, other, PATIENT).__enter__()


def test_a_board_with_other_arithmetic_or_another_protocol_is_refused():
    identity = BoardIdentity.of(NETWORK, DESIGN)
    newer = dataclasses.replace(identity, arithmetic_version=99).to_bytes()
    with pytest.raises(InputError, match="arithmetic version 99"):
        BoardIdentity.from_bytes(newer).design_for(NETWORK)
    for version in (b"\x01", b"\x03"):
        with pytest.raises(InputError, match=r"another version of the link\. Build it again"):
            BoardIdentity.from_bytes(version + identity.to_bytes()[1:])


def test_raw_floats_are_refused_by_the_driver(board):
    with connect(board, NETWORK, PATIENT) as connection:
        with pytest.raises(InputError, match="to_bytes"):
            connection.run(SAMPLES / 255)


@pytest.mark.parametrize("length", [1, 10, 12])
def test_a_sample_of_the_wrong_length_is_flagged_and_the_next_is_right(board, length):
    with connect(board, NETWORK, PATIENT) as connection:
        assert Status.WRONG_LENGTH in connection.link.ask(Command.SAMPLE, b"a" * length).status
        assert np.array_equal(connection.run(SAMPLES[:1]), EXPECTED[:1])


@pytest.mark.parametrize(
    ("command", "payload"), [(Command.SAMPLE, b""), (Command.LOAD, b"abc"), (9, b"x")]
)
def test_a_request_that_cannot_be_served_gets_an_empty_reply(board, command, payload):
    with connect(board, NETWORK, PATIENT) as connection:
        assert connection.link.ask(command, payload).payload == b""
        assert np.array_equal(connection.run(SAMPLES[:1]), EXPECTED[:1])


def test_no_sample_is_answered_until_the_right_weights_are_loaded(fresh_board):
    image = DESIGN.weight_image()
    with serial.Serial(fresh_board, BAUD, timeout=0.02) as port:
        link = Link(port, PATIENT)
        assert Status.LOADED not in link.ask(Command.LOAD, image[::-1]).status
        early = link.ask(Command.SAMPLE, SAMPLES[0].tobytes())
        assert (early.payload, early.status) == (b"", Status.INTACT)
        assert Status.LOADED in link.ask(Command.LOAD, image).status
        assert link.ask(Command.SAMPLE, SAMPLES[0].tobytes()).payload == EXPECTED[0].tobytes()


def test_weights_damaged_on_the_wire_are_sent_again(fresh_board):
    with Cable(fresh_board) as cable:
        # The request to identify takes the first seven bytes.
        cable.damage(to_board=at(15, FAULTS["flipped"]))
        with connect(cable.port, NETWORK, PATIENT) as connection:
            assert connection.link.retries == 1
            assert np.array_equal(connection.run(SAMPLES[:1]), EXPECTED[:1])


def test_a_board_that_lost_its_weights_is_loaded_again(board, fresh_board):
    with connect(board, NETWORK, PATIENT) as connection:
        with serial.Serial(fresh_board, BAUD, timeout=0.02) as port:
            connection.link = Link(port, PATIENT)
            assert np.array_equal(connection.run(SAMPLES[:1]), EXPECTED[:1])


def test_a_board_built_for_logits_says_so():
    network = random_network(5, 3, head="class")
    design = FoldedDesign(with_logits(network.plan), Folding((LayerFolding(3),)))
    told = BoardIdentity.from_bytes(BoardIdentity.of(network, design).to_bytes())
    assert told.design_for(network).outputs == 12


def test_a_framing_error_is_reported_in_the_next_reply_alone():
    linked = LinkedCore(Core(DESIGN), DESIGN, BoardIdentity.of(NETWORK, DESIGN))
    request = [(512 | byte << 1) >> bit & 1 for byte in encode_frame(b"\x09") for bit in range(10)]
    silence, heard = [1] * 150, []

    async def host(context):
        for level in [1, *[0] * 10, *silence, *request, *silence, *request, *silence]:
            context.set(linked.rx, level)
            for _ in range(TICKS_PER_BIT):
                heard.append((await context.tick().sample(linked.tx))[-1])

    simulator = Simulator(linked)
    simulator.add_clock(1e-8)
    simulator.add_testbench(host)
    simulator.run()
    words = re.findall("0.{47}", "".join(map(str, heard)))
    sent = bytes(int(word[7:45:5][::-1], 2) for word in words)
    statuses = [decode_reply(body).status for body in sent.split(bytes([END])) if body]
    assert statuses == [Status.INTACT | Status.FRAMING_ERROR, Status.INTACT]
