import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from support.sounds import plain_frames
from tritbm.encoding import FilterBank
from tritbm_hw.sound.encoder import BankEncoder
from tritbm_hw.sound.resonators import Resonators, sample_cycles

MEL = FilterBank.mel()
# The band with most gain, the one with the most negative `a`, and one between.
THREE = FilterBank(MEL.a[0:24:11][:2] + MEL.a[-1:], MEL.b[0:24:11][:2] + MEL.b[-1:], hop=40)
ONE = FilterBank(MEL.a[5:6], MEL.b[5:6], hop=1)


def play(bank, recordings, stalls=0.0):
    """Each recording's bytes, with a reset between them, and the cycles of each sample taken."""
    top, rng = Module(), np.random.default_rng(0)
    top.domains.sync = domain = ClockDomain()
    top.submodules.bank = dut = Resonators(bank)
    heard, taken = [], []

    async def bench(context):
        cycle = 0
        for sound in recordings:
            heard.append([])
            left, wanted = sound.tolist(), len(sound) // bank.hop * bank.bands
            while left or len(heard[-1]) < wanted:
                offers, accepts = bool(left) and rng.random() >= stalls, rng.random() >= stalls
                context.set(dut.i.valid, offers)
                context.set(dut.i.payload, left[0] if offers else -21846)
                context.set(dut.o.ready, accepts)
                *_, ready, valid, byte = await context.tick().sample(
                    dut.i.ready, dut.o.valid, dut.o.payload
                )
                cycle += 1
                if offers and ready:
                    left.pop(0)
                    taken.append(cycle)
                if accepts and valid:
                    heard[-1].append(byte)
            await context.tick().repeat(6)
            context.set(domain.rst, 1)
            await context.tick()
            context.set(domain.rst, 0)

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return heard, taken


@pytest.mark.parametrize("bank", [THREE, ONE], ids=["three", "one"])
def test_the_gateware_follows_the_formula_through_stalls_and_resets(bank):
    sound = BankEncoder(bank).directed_rows(np.random.default_rng(0))[:, 0]
    recordings = [sound[::-1][: 2 * bank.hop + 3], sound]
    heard, _ = play(bank, recordings, stalls=0.4)
    assert heard == [plain_frames(bank, each).ravel().tolist() for each in recordings]


def test_a_sample_takes_the_stated_cycles():
    bank = FilterBank(MEL.a, MEL.b, hop=2)
    sound = np.array([900, -32768, 32767, 5, 0], np.int16)
    (heard,), taken = play(bank, [sound])
    assert heard == plain_frames(bank, sound).ravel().tolist()
    assert np.diff(taken).tolist() == [*sample_cycles(bank)] * 2
