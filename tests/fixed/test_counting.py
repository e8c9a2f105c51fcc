"""The kernel that counts bits, against the plain NumPy arithmetic."""

import ctypes
import mmap
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.models import random_layer, random_network, random_samples
from tritbm.fixed.kernel import available_paths, run_layers
from tritbm.fixed.plan import NetworkPlan, plan_layer
from tritbm.fixed.reference import network_outputs
from tritbm.fixed.simd.chain import PackedChain, Steps
from tritbm.fixed.simd.counting import counting_step
from tritbm.fixed.simd.instructions import INSTRUCTION_SETS, SETS_BY_NAME
from tritbm.fixed.simd.programs import program_for
from tritbm.layers import TernaryLayer


@pytest.fixture(params=[*available_paths(), "wide"], scope="module")
def isa(request):
    """LLVM splits the blocks of AVX-512 among narrower registers, so any CPU can try them."""
    wide = replace(INSTRUCTION_SETS["portable"], name="wide", bits=512)
    with patch.dict(SETS_BY_NAME, wide=wide):
        yield SETS_BY_NAME[request.param]


def counted(layers, samples, isa):
    """By counting, whatever that costs. It also checks the rows on both sides of the output."""
    plans = [plan_layer(layer) for layer in layers]
    room = np.full((len(samples) + 2, plans[-1].units), 77, plans[-1].gives.dtype)
    steps = Steps([counting_step([program_for(plan) for plan in plans], isa)], room.dtype)
    steps.run(samples, room[1:-1], plans[0].takes)
    assert (room[[0, -1]] == 77).all()
    return room[1:-1]


def expected(layers, samples):
    return network_outputs(NetworkPlan(tuple(map(plan_layer, layers)), "bytes"), samples)


def test_a_majority_and_its_opposite_give_the_values_worked_by_hand(isa):
    codes, thresholds = [[1, -1]] * 3, [[2, -1]]
    layer = TernaryLayer(
        codes, [1, 1], [0, 0], "relu", levels=2, input_levels=2, thresholds=thresholds
    )
    samples = np.uint8([[0, 127, 0], [128, 0, 0], [128, 255, 0], [200, 200, 200]])
    assert counted([layer], samples, isa).tolist() == [[0, 1], [0, 1], [1, 0], [1, 0]]


@given(seed=st.integers(0, 2**32), last=st.sampled_from(["sigmoid", "relu", "identity", "stepped"]))
def test_any_chain_of_stepped_layers_is_exact(isa, seed, last):
    rng = np.random.default_rng(seed)
    depth = rng.integers(1, 4)
    sizes = rng.choice([1, 3, 16, 31, 32, 33, 65, 140, 300], depth + 1)
    levels = [rng.choice([2, 2, 3, 4, 256]), *rng.choice([2, 2, 3, 4, 7, 16], depth)]
    levels[-1] = levels[-1] if last == "stepped" else 256
    layers = []
    for n in range(depth):
        activation = last if n == depth - 1 and last != "stepped" else "relu"
        widths = {"input_levels": levels[n], "levels": levels[n + 1]}
        layer = random_layer(*sizes[n : n + 2], [seed, n], activation, rng.integers(1, 4), **widths)
        codes = layer.codes
        kinds = [codes, codes * (rng.random(codes.shape) < 0.1), np.where(codes > 0, 1, -1)]
        layers.append(replace(layer, codes=kinds[rng.integers(3)]))
    samples = random_samples(rng.choice([1, 255, 256, 257, 800, 1600]), sizes[0], seed)
    assert np.array_equal(counted(layers, samples, isa), expected(layers, samples))


def test_a_unit_counts_only_where_it_differs_from_another_or_from_its_opposite(isa):
    first = np.tile([1, -1], 50)
    nearly_opposite = np.r_[first[:3], -first[3:]]
    codes = np.column_stack([first, np.eye(100)[0], nearly_opposite, first])
    layer = TernaryLayer(codes, [0.1] * 4, [0] * 4, "identity", input_levels=2)
    assert np.count_nonzero(program_for(plan_layer(layer)).codes) == 100 + 1 + 3 + 0
    samples = random_samples(20, 100)
    assert np.array_equal(counted([layer], samples, isa), expected([layer], samples))


@pytest.mark.parametrize("inputs", [251, 252, 253, 256, 1024, 3000])
@pytest.mark.parametrize("input_levels", [2, 256])
def test_the_greatest_and_least_sums_do_not_overflow_a_count(isa, inputs, input_levels):
    codes = np.tile([1, -1, 0, 0, 13, -13], (inputs, 1))
    layer = TernaryLayer(codes, [1e-2] * 6, [0] * 6, "identity", input_levels=input_levels)
    samples = np.vstack([np.full((1, inputs), 255, np.uint8), random_samples(3, inputs)])
    assert np.array_equal(counted([layer], samples, isa), expected([layer], samples))


@pytest.mark.parametrize("count", [1, 512, 513])
def test_nothing_is_read_past_the_last_sample(isa, count):
    room = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
    end = 2 * mmap.PAGESIZE
    forbidden = ctypes.c_void_p(room[end:].ctypes.data)
    assert ctypes.CDLL(None).mprotect(forbidden, mmap.PAGESIZE, 0) == 0
    samples = room[end - 5 * count : end].reshape(count, 5)
    samples[:] = random_samples(count, 5)
    layers = [random_layer(5, 3, input_levels=2)]
    assert np.array_equal(counted(layers, samples, isa), expected(layers, samples))


def test_only_many_samples_of_few_bits_are_counted(isa):
    def counts(samples, **widths):
        plans = random_network(300, 200, 10, head="class", **widths).plan.layers
        return PackedChain(plans, isa).for_count(samples).least_work > 0

    assert counts(1000, levels=2, input_levels=2)
    assert not counts(1, levels=2, input_levels=2)
    assert not counts(1000)


@pytest.mark.parametrize("path", available_paths())
def test_layers_of_bits_may_lie_between_layers_of_bytes(path):
    widths = [(256, 2), (2, 2), (2, 256), (256, 256)]
    layers = [
        random_layer(400, 400, n, input_levels=a, levels=b) for n, (a, b) in enumerate(widths)
    ]
    plans, samples = [plan_layer(layer) for layer in layers], random_samples(1700, 400)
    assert PackedChain(plans, INSTRUCTION_SETS[path]).for_count(len(samples)).least_work > 0
    assert np.array_equal(run_layers(plans, samples, path), expected(layers, samples))
