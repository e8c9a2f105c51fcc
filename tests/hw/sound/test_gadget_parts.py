import numpy as np
import pytest
from amaranth.sim import Simulator

from tritbm_hw.gadget.announcer import Printer, Spotter, Spotting
from tritbm_hw.gadget.flash import FlashLoader, flash_image, loading_cycles
from tritbm_hw.gadget.microphone import QUEUED, Microphone


def simulate(dut, bench, *others):
    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    for other in others:
        simulator.add_testbench(other, background=True)
    simulator.run()


def through(dut, values):
    """What comes out of `o`, which is often not ready, for the `values` that go into `i`."""
    found, rng = [], np.random.default_rng(0)

    async def send(context):
        for value in values:
            context.set(dut.i.payload, value)
            context.set(dut.i.valid, 1)
            await context.tick().until(dut.i.ready)
            context.set(dut.i.valid, 0)
        await context.tick().repeat(100)

    async def take(context):
        while True:
            context.set(dut.o.ready, ready := rng.random() < 0.5)
            *_, valid, value = await context.tick().sample(dut.o.valid, dut.o.payload)
            found.extend([value] * (ready and valid))

    simulate(dut, send, take)
    return found


def speaking(dut, words):
    async def microphone(context):
        for word in words:
            await context.negedge(dut.ws)
            await context.posedge(dut.sck)
            for bit in f"{word % 2**24:024b}01":
                await context.negedge(dut.sck)
                context.set(dut.sd, int(bit))

    return microphone


@pytest.mark.parametrize("gain_bits", [0, 1, 6, 8])
def test_the_receiver_amplifies_and_clips(gain_bits):
    edge = 1 << (23 - gain_bits)
    words = [0, -1, 0x123456, -0x654321, 2**23 - 1, -(2**23), edge - 1, -edge, 12345, -23456]
    words += [edge, -edge - 1] * bool(gain_bits)
    dut, found = Microphone(8000 * 300, 8000, gain_bits), []

    async def bench(context):
        context.set(dut.o.ready, 1)
        for _ in words:
            found.extend(await context.tick().sample(dut.o.payload).until(dut.o.valid))
        assert not context.get(dut.overrun)

    simulate(dut, bench, speaking(dut, words))
    assert found == np.clip(np.array(words) * 2**gain_bits // 256, -32768, 32767).tolist()


def test_the_receiver_flags_a_lost_sample():
    dut = Microphone(8000 * 256, 8000)

    async def bench(context):
        await context.tick().repeat(256 * QUEUED)
        assert not context.get(dut.overrun)
        await context.tick().repeat(256 * 3)
        assert context.get(dut.overrun)

    simulate(dut, bench)


def test_the_loader_wakes_the_flash_and_waits_for_a_slow_core():
    content, dut = b"\x81\x00\xff\x5a", FlashLoader(200_000, 4, offset=0x123456)
    commands, found = [], []

    async def flash(context):
        while True:
            await context.negedge(dut.cs)
            commands.append("")
            for _ in range(32 if commands[1:] else 8):
                commands[-1] += str((await context.posedge(dut.clk).sample(dut.mosi))[-1])
            for bit in np.unpackbits(bytearray(content)) if commands[1:] else ():
                await context.negedge(dut.clk)
                context.set(dut.miso, int(bit))

    async def core(context):
        port = dut.w_axis
        for _ in content:
            await context.tick().until(port.tvalid)
            await context.tick().repeat(5)
            context.set(port.tready, 1)
            found.append((await context.tick().sample(port.tdata, port.tlast))[-2:])
            context.set(port.tready, 0)
        await context.tick().repeat(loading_cycles(200_000, 4))
        assert (context.get(dut.cs), context.get(port.tvalid)) == (1, 0)

    simulate(dut, core, flash)
    assert [int(bits, 2) for bits in commands] == [0xAB, 0x03123456]
    assert found == [(0x81, 0), (0, 0), (0xFF, 0), (0x5A, 1)]


def test_the_weights_lie_in_erased_flash_after_the_bitstream():
    assert flash_image(b"bits", b"codes") == b"bits" + b"\xff" * (0x20000 - 4) + b"codes"


def test_a_word_is_announced_once_and_its_tail_is_not():
    rule = Spotting(4, frozenset({0}), run=3, rest=4)
    answers = [0, 0, 0, 2, 2, 1, 1, 1, 1, 3, 3, 3, 3, 3, 3, 0, 1, 1, 1, *[1] * 20]
    assert [*rule.spot(answers)] == [(7, 1), (18, 1)]
    assert through(Spotter(rule), answers) == [1, 1]


@pytest.mark.parametrize(("run", "rest"), [(1, 1), (2, 7), (4, 6)])
def test_the_spotter_follows_its_rule(run, rest):
    rule, rng = Spotting(5, frozenset({0, 4}), run, rest), np.random.default_rng(run)
    answers = rng.integers(5, size=90).repeat(rng.integers(1, 7, 90)).tolist()
    expected = [answer for _, answer in rule.spot(answers)]
    assert len(expected) > 10
    assert through(Spotter(rule), answers) == expected


def test_a_name_is_one_line_that_a_terminal_only_shows():
    printed = through(Printer(["on", "é\n\x1b[2J", 7]), [1, 0, 0, 2])
    assert bytes(printed).decode() == "é??[2J\r\non\r\non\r\n7\r\n"
