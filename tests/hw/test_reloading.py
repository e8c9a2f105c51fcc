"""A reloadable core: one Verilog for every model of a shape, and never a mixture of two."""

import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.core_bench import Bench
from support.models import random_layer, random_network, random_samples
from tritbm.errors import InputError
from tritbm.layers import BYTE, TernaryLayer
from tritbm.learn.steps import soft_steps
from tritbm.network import TernaryNetwork
from tritbm_hw import Accelerator
from tritbm_hw.boards import driver
from tritbm_hw.export import read_export
from tritbm_hw.folded.gateware.loader import WeightLoader
from tritbm_hw.folded.gateware.reloader import Reloader
from tritbm_sim import verify
from tritbm_sim.board import simulated_board
from tritbm_sim.mismatch import Check
from tritbm_sim.stimulus.stress import Stress

SAMPLES = random_samples(4, 4, density=0.9)
QUICK = {"directed": False, "stress_cycles": 0}


def reloadable(network, **settings):
    return Accelerator(network, reloadable=True, **settings)


def mixed(seed, gain=1.0):
    """A layer of each integer form."""
    layers = [
        random_layer(4, 3, seed, "relu", trits=2),
        random_layer(3, 3, seed),
        random_layer(3, 3, seed, levels=3),
        random_layer(3, 2, seed, "identity", input_levels=3),
    ]
    layers = [replace(a, scales=a.scales * gain, biases=a.biases * gain) for a in layers]
    return TernaryNetwork(layers, classes=["left", "right"], density=0.1 + seed / 2)


def test_two_models_of_a_shape_differ_only_in_their_images(cli):
    first, second = mixed(0), mixed(1, gain=20)
    for name, network in [("a", first), ("b", second)]:
        network.save(f"{name}.tritbm")
        cli("export", f"{name}.tritbm", "-o", name, "--reloadable", "--target-rate", "3M")
    assert Path("a/tritbm_core.v").read_bytes() == Path("b/tritbm_core.v").read_bytes()
    a, b = (Path(name, "tritbm_core_weights.bin").read_bytes() for name in "ab")
    assert (len(a), a[:8]) == (len(b), b[:8])
    assert (a[8:40].hex(), b[8:40].hex()) == (first.sha256, second.sha256)
    assert int.from_bytes(a[-4:], "little") == zlib.crc32(a[:-4])
    assert "4x3 relu, 2-trit" in json.loads(Path("a/manifest.json").read_text())["weights"]["shape"]

    assert read_export("a", second).weight_image() == b
    with pytest.raises(InputError, match="another shape"):
        read_export("a", random_network(4, 2, head="class"))


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "identity"])
def test_a_model_at_the_limits_keeps_its_results(activation):
    codes = [[1, -1, 1], [1, -1, 0], [1, -1, 0], [1, -1, -1]]
    biases = [-500, 1023 if activation == "identity" else 500, 0]
    network = TernaryNetwork([TernaryLayer(codes, [255.9, 255.9, 1e-3], biases, activation)])
    samples = np.uint8([[255] * 4, [0] * 4, [125, 125, 124, 125], [125, 124, 124, 125]])
    design = reloadable(network, lanes=1).design
    packets = [packet.data for packet in Bench(design).process(samples)]
    assert packets == list(map(bytes, network.transform_fixed(samples)))


@pytest.mark.parametrize(
    ("scale", "bias", "words"),
    [(257, 0, "unit 1 has a weight of 257"), (1, -1025, "unit 1 has a bias of -1,025")],
)
def test_a_constant_past_its_limit_is_refused(cli, scale, bias, words):
    TernaryNetwork([TernaryLayer([[1, 1]], [1, scale], [0, bias], "identity")]).save("m.tritbm")
    assert words in cli("export", "m.tritbm", "-o", "rtl", "--reloadable").refusal()
    assert not Path("rtl").exists()


def test_the_digit_classifier_fits_the_icebreaker():
    mnist = Path(__file__).parents[2] / "examples" / "mnist.tritbm"
    assert reloadable(mnist, board="icebreaker").estimate().resources.dsps <= 8


def test_a_wired_core_cannot_be_reloadable():
    with pytest.raises(InputError, match="cannot load another model"):
        reloadable(mixed(0), wired=True)


@pytest.mark.parametrize("delay", range(3))
def test_a_sample_that_races_an_image_is_answered_by_one_model(delay):
    old, new = (random_network(4, 2, head="int32", seed=seed) for seed in range(2))
    bench, image = Bench(reloadable(old, out_bytes=8).design), reloadable(new).design.weight_image()
    core, sample = bench.core, SAMPLES[:1]

    async def script(ctx):
        await bench.load(ctx, bench.design.weight_image())
        ctx.set(core.s_axis.tdata, int.from_bytes(sample, "little"))
        ctx.set(core.s_axis.tkeep, 15)
        ctx.set(core.s_axis.tlast, 1)
        sent, entered = 0, False
        for cycle in range(len(image) + 80):
            # The sample is first offered in the cycle before the image, with it, or after it.
            ctx.set(core.s_axis.tvalid, cycle >= delay and not entered)
            ctx.set(core.w_axis.tvalid, cycle >= 1 and sent < len(image))
            ctx.set(core.w_axis.tdata, image[sent % len(image)])
            ctx.set(core.w_axis.tlast, sent == len(image) - 1)
            entered |= ctx.get(core.s_axis.tvalid & core.s_axis.tready)
            sent += ctx.get(core.w_axis.tvalid & core.w_axis.tready)
            await ctx.tick()
        return ctx.get(core.m_axis.tvalid), ctx.get(core.m_axis.tdata)

    expected = (old if delay < 2 else new).transform_fixed(sample)
    assert bench.run(script) == (1, int.from_bytes(expected, "little"))


@pytest.mark.parametrize(
    ("simulator", "network", "settings"),
    [
        ("verilator", mixed(0), {"lanes": 2, "scale_units": 2, "in_bytes": 2, "load_weights": 1}),
        ("icarus", random_network(4, 2, 4, head="score", levels=2), {"lanes": 1}),
    ],
)
def test_verify_changes_the_model_under_traffic(simulator, network, settings, monkeypatch):
    if simulator == "icarus":
        # It is slow, and the other episodes are the same for every core.
        monkeypatch.setattr(Stress, "episodes", Stress._changes)
    design = reloadable(network, **settings).design
    found = verify(network, SAMPLES, design, simulator, **QUICK)
    assert found.ok, found
    assert found.tally.model_changes == 2


def test_verify_finds_a_core_that_loads_over_its_samples(monkeypatch):
    monkeypatch.setattr(Reloader, "_may_write", WeightLoader._may_write)
    monkeypatch.setattr(Stress, "episodes", Stress._changes)
    network = random_network(4, 6, head="int32")
    found = verify(network, SAMPLES, reloadable(network, lanes=1).design, "amaranth", **QUICK)
    assert found.failure.episode == "a change of model"
    assert found.failure.mismatch.check is Check.OVERWRITE


def test_a_retrained_model_replaces_the_first_on_a_running_icebreaker(cli, monkeypatch):
    first, retrained = (random_network(4, 2, head="int32", seed=seed) for seed in range(2))
    design = reloadable(first, board="icebreaker").design
    with simulated_board(first, design, "amaranth") as port:
        # A port that is named on the command line is taken for a real one, which answers at once.
        monkeypatch.setattr(driver, "PATIENCE_SECONDS", port.PATIENCE_SECONDS)
        monkeypatch.setattr(driver, "BAUD", port.BAUD)
        np.save("data.npy", SAMPLES[:1])
        run = ("run", "model.tritbm", "data.npy", "--port", port[:], "--reloadable", "--json")
        for network in (first, retrained):
            network.save("model.tritbm")
            assert cli(*run).json["codes"] == network.transform_fixed(SAMPLES[:1]).tolist()
        random_network(4, 2).save("model.tritbm")
        assert "another shape" in cli(*run[:-1]).refusal()


@pytest.mark.parametrize("lanes", [(2, 1, 1), (32, 4, 2), (16, 16, 6)])
@pytest.mark.parametrize("reloadable", [False, True])
def test_an_image_is_close_to_the_size_of_its_codes(lanes, reloadable):
    network = random_network(768, 256, 128, 6, head="class")
    settings = {"lanes": lanes, "load_weights": [0, 1, 2], "reloadable": reloadable}
    image = Accelerator(network, **settings).design.weight_image()
    # Four codes fill a byte. A reloadable core's image has 9 bytes of constants a unit too.
    assert 0 < len(image) - (768 * 256 + 256 * 128 + 128 * 6) // 4 < 100 + 4000 * reloadable


def test_the_sharpest_steps_that_fit_makes_and_a_layer_of_extra_bits_keep_their_results():
    # Neighbouring bytes at the top of the range give the largest weight and bias.
    samples = np.uint8([[253, 0], [254, 1], [255, 2]])
    steps = soft_steps(samples, 4, BYTE, BYTE)
    precise = replace(random_layer(steps.units, 3, activation="relu"), extra_bits=6)
    network = TernaryNetwork([steps, precise])
    assert steps.scales.max() == pytest.approx(765)
    accelerator = Accelerator(network.on_bytes(), reloadable=True)
    found = verify(accelerator, samples, simulator="amaranth", directed=False, stress_cycles=0)
    assert found.ok, found
    assert (found.measured.outputs == network.transform_fixed(samples)).all()
