"""Choosing a folding, refusing a bad one, and what `estimate` says."""

import re
from dataclasses import replace
from math import inf

import numpy as np
import pytest

import tritbm
from support.core_bench import Bench, fold
from support.models import random_network, random_samples
from tritbm.errors import InputError
from tritbm_hw import Accelerator
from tritbm_hw.boards.catalog import ICEBREAKER, ULX3S
from tritbm_hw.capacity import board_resources, check_fit
from tritbm_hw.folded.search import candidates
from tritbm_hw.folding import Folding
from tritbm_hw.search import Request, choose_design
from tritbm_hw.timing import schedule, worst_case

MNIST_SIZED = random_network(784, 512, 10, head="class")


@pytest.fixture
def small(tmp_path):
    random_network(20, 9, 4, head="class").save(tmp_path / "small.tritbm")
    return "small.tritbm"


@pytest.mark.parametrize("rate", [3e3, 1e5, 4e5])
def test_a_target_rate_is_met_without_waste_on_any_data_at_full_density(rate):
    design = choose_design(MNIST_SIZED.plan, Request(target_rate=rate, density=1.0))
    assert rate <= 100e6 / worst_case(design).cycles_per_sample < 2 * rate


def test_a_target_rate_is_met_on_data_of_the_assumed_density():
    design = choose_design(MNIST_SIZED.plan, Request(target_rate=5e5, board=ULX3S))
    samples = random_samples(500, 784, density=0.19)
    assert 100e6 / schedule(design, samples).cycles_per_sample >= 5e5


def test_the_icebreaker_loads_a_large_layer_into_its_four_sprams():
    design = choose_design(MNIST_SIZED.plan, Request(board=ICEBREAKER))
    assert [layer.loaded for layer in design.layers] == [True, False]
    assert design.layers[0].lanes == 32
    assert board_resources(design, ICEBREAKER).sprams == 4


def test_two_middling_layers_both_load_into_spram_and_spare_the_block_rams():
    plan = random_network(617, 256, 128, 26, head="class", activation="relu").plan
    design = choose_design(plan, Request(board=ICEBREAKER))
    assert [layer.loaded for layer in design.layers] == [True, True, False]


def test_a_small_model_stays_in_rom_and_gets_a_small_core():
    plan = random_network(64, 16).plan
    assert not choose_design(plan, Request(board=ICEBREAKER)).loads_weights
    assert board_resources(choose_design(plan, Request(board=ULX3S)), ULX3S).luts < 2500


def test_what_the_user_fixed_is_kept():
    request = Request(lanes=(64,), taps=(3,), out_bytes=2)
    design = choose_design(MNIST_SIZED.plan, request)
    assert [layer.lanes for layer in design.layers] == [64, 10]
    assert (design.layers[0].taps, design.out_bytes) == (3, 2)
    assert Folding.from_bytes(design.folding.to_bytes()) == design.folding


def test_a_jet_tagger_of_four_trits_fits_the_icebreaker():
    network = random_network(16, 64, 32, 32, 5, head="class", activation="relu", trits=4)
    check_fit(choose_design(network.plan, Request(board=ICEBREAKER)), ICEBREAKER)


def test_luts_take_the_narrowest_products_when_the_dsps_run_out():
    plan = random_network(40, 40, 40, 40, 40, 4, activation="relu", trits=5).plan
    request = Request(lanes=(1,), taps=(1,) * 5, scale_units=(1,) * 5, in_bytes=1, out_bytes=1)
    assert choose_design(plan, request).resources(ICEBREAKER.family).dsps == 10
    design = next(candidates(plan, replace(request, board=ICEBREAKER), inf))
    assert design.resources(ICEBREAKER.family).dsps == 8
    assert sorted(layer.dsps for layer in design.folding.layers) == [1, 1, 2, 2, 2]
    assert Folding.from_bytes(design.to_bytes()) == design.folding


def test_few_levels_need_no_multiplier_and_narrow_the_lanes():
    def size(levels):
        design = fold(
            random_network(64, 32, levels=levels, input_levels=levels), (32, 4), in_bytes=4
        )
        return design.resources(ULX3S.family)

    assert size(2).dsps == 0 < size(256).dsps
    assert size(2).luts < 0.6 * size(256).luts


def test_a_refusal_names_the_resource_and_the_least_pruning_that_fits():
    network, request = random_network(784, 1000), Request(board=ICEBREAKER)
    with pytest.raises(InputError, match=r"UP5K: it needs about \d+ SPRAMs") as refusal:
        choose_design(network.plan, request)
    share = round(100 * float(re.search(r"prune=([.\d]+)", str(refusal.value))[1]))
    assert "and `calibration`" in str(refusal.value)
    # The SPRAMs hold 4 · 16,384 · 16 bits, which is 668 units of 784 codes.
    assert share in (35, 40)
    choose_design(tritbm.compress(network, prune=share / 100).plan, request)
    with pytest.raises(InputError):
        choose_design(tritbm.compress(network, prune=(share - 5) / 100).plan, request)


def test_a_refusal_counts_the_shared_core_that_it_would_fall_back_on():
    # Thirteen folded layers have too many LUTs, however few units are left.
    network, data = random_network(*[256] * 14, activation="relu"), random_samples(50, 256)
    with pytest.raises(InputError, match=r"about \d+ SPRAMs.* fit as a shared core: add `shared=T"):
        Accelerator(network, ICEBREAKER)
    pruned = tritbm.compress(network, prune=0.9, calibration=data)
    assert Accelerator(pruned, ICEBREAKER).design.kind == "shared"


def test_the_command_line_says_so_when_no_pruning_is_enough(cli):
    random_network(784, 64, 10, head="class").save("model.tritbm")
    finished = cli("estimate", "model.tritbm", "--board", "icebreaker", "--target-rate", "1M")
    assert "No pruning is enough" in finished.refusal()


def test_a_rate_out_of_reach_is_refused_with_one_that_is_not():
    plan = random_network(64, 32).plan
    with pytest.raises(InputError, match="Lower `target_rate`") as refusal:
        choose_design(plan, Request(target_rate=1e9))
    rate = re.search(r"`target_rate` to (\d+), ", str(refusal.value))[1]
    choose_design(plan, Request(target_rate=int(rate)))


def test_a_finished_design_that_overfills_a_board_is_refused():
    with pytest.raises(InputError, match="LUTs"):
        check_fit(fold(MNIST_SIZED, (512,), (10,)), ICEBREAKER)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--lanes 0", "1 or more"),
        ("--lanes 2,2,2", "has 2 layers"),
        ("--in-bytes 129", "from 1 to 128"),
        ("--taps 3 --in-bytes 4", "3 taps do not divide"),
        ("--lanes 5 --scale-units 2", "2 scale units do not divide"),
        ("--lanes 2 --scale-units 3", "--scale-units must be"),
        ("--scale-units 1,2", "argmax"),
        ("--load-weights 2", "from 0 to 1"),
        ("--density 0.2", "% sign"),
        ("--target-rate fast", "above 0"),
        ("--board pynq", "icebreaker"),
    ],
)
def test_a_bad_folding_is_refused_in_one_line(cli, small, flags, cause):
    assert cause in cli("estimate", small, *flags.split()).refusal()


def test_estimate_gives_the_simulated_cycles_and_flags_that_repeat_its_folding(cli, small):
    samples = random_samples(6, 20)
    np.save("data.npy", samples)
    found = cli("estimate", small, "--data", "data.npy", "--target-rate", "2M", "--json").json
    assert cli("estimate", small, *found["flags"].split(), "--json").json["luts"] == found["luts"]

    layers = [layer.values() for layer in found["folding"].pop("layers")]
    packets = Bench(fold(tritbm.load(small), *layers, **found["folding"])).process(samples)
    assert found["data"]["cycles"] == packets[-1].cycles[-1] + 1


def test_estimate_says_when_the_data_is_too_dense_for_the_target(cli):
    replace(MNIST_SIZED, density=0.2).save("model.tritbm")
    np.save("dense.npy", random_samples(20, 784, density=1))
    done = cli("estimate", "model.tritbm", "--data", "dense.npy", "--target-rate", "100k")
    assert "--density 100%" in done.err
    assert "Worst case" in done.out
