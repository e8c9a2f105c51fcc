"""Which shared core is chosen, and what it promises, with no simulation."""

import json

import pytest

from support.graphs import GraphBuilder, random_graph
from support.mlperf_shapes import resnet
from support.models import random_network
from tritbm.errors import InputError
from tritbm_hw import Accelerator
from tritbm_hw.export import read_export


def one_convolution(trits, groups=1):
    graph = GraphBuilder((16, 16, 32), trits=trits)
    graph.convolve(32, 3, groups=groups)
    graph.convolve(1)
    return graph.network()


def first_layer(network):
    return Accelerator(network, positions=1, lanes=16, taps=4).design.layer_cycles[0]


def test_a_one_trit_layer_takes_a_third_of_the_cycles_of_a_three_trit_one():
    one, three = (first_layer(one_convolution(trits)) for trits in (1, 3))
    products = 16 * 16 * 32 * 9 * 32
    assert three.cycles == pytest.approx(3 * products / 64, rel=0.03)
    assert three.cycles / one.cycles == pytest.approx(3, rel=0.01)
    assert three.busy == 3 * products / (64 * three.cycles)


def test_a_depthwise_layer_takes_all_its_trits_at_once():
    words = 16 * 16 * 9 * 32 // 4
    assert words < first_layer(one_convolution(3, groups=32)).cycles < 1.15 * words


def test_a_resnet_gets_a_shared_core_that_fits_the_icebreaker():
    found = Accelerator(resnet(trits=3), "icebreaker").estimate()
    assert (found.design.kind, found.design.loads_weights) == ("shared", True)
    assert found.resources.sprams == 4
    assert sum(layer["cycles"] for layer in found.to_json()["layers"]) < found.worst_case.latency


def test_a_chain_is_shared_only_if_it_fits_in_no_other_way():
    assert Accelerator(random_network(16, 16, 16), "icebreaker").design.kind == "folded"
    deep = random_network(*[4] * 14, activation="relu")
    assert Accelerator(deep, "icebreaker").design.kind == "shared"


def test_a_core_is_ready_again_before_a_serial_port_could_bring_a_byte():
    """The link has no buffer, so the sigmoid's table must not be paged in between samples."""
    pace = Accelerator(random_network(15, 4, 3), shared=True).estimate().worst_case
    assert pace.cycles_per_sample < pace.latency + 20


def test_a_slice_is_wired_only_to_the_banks_that_it_reads():
    sizes = Accelerator(one_convolution(1), positions=4, lanes=4).design.program.sizes
    assert sizes.reach == ((0, 1), (0, 1, 2), (1, 2, 3), (2, 3))
    # The first slice takes the last layer whole, and the third reads both banks that it lacks.
    assert sizes.relays == (0, 2)


def test_a_higher_rate_gets_a_larger_array():
    network = one_convolution(1)
    slow, fast = (Accelerator(network, target_rate=rate).estimate() for rate in (300, 10_000))
    assert 300 <= slow.rate(slow.worst_case.cycles_per_sample) < 10_000
    assert fast.rate(fast.worst_case.cycles_per_sample) >= 10_000
    assert slow.resources.luts < fast.resources.luts


def test_the_printed_settings_and_the_manifest_give_the_same_core(tmp_path):
    network = random_graph(3)
    accelerator = Accelerator(network, "ulx3s")
    assert Accelerator(network, **accelerator.design.settings()).design.array == (
        accelerator.design.array
    )
    small = Accelerator(network, lanes=2, load_weights=True)
    small.export(tmp_path)
    assert read_export(tmp_path, network).design.array == small.design.array
    assert json.loads((tmp_path / "manifest.json").read_text())["core"] == "shared"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"taps": 3}, "must be a power of two"),
        ({"lanes": 6, "taps": 4}, "6 is no multiple of 4"),
        ({"lanes": [4, 4]}, "one array for all its layers"),
        ({"taps": 4, "in_bytes": 3}, r"one of \[1, 2, 4\]"),
        ({"dsps": 1}, "shapes a folded core"),
        ({"wired": True}, "layer 1 is a convolution"),
        ({"shared": False}, "layer 1 is a convolution"),
        ({"wired": True, "shared": True}, "of one kind"),
        ({"reloadable": True}, "takes its size from a board"),
        ({"reloadable": True, "board": "ulx3s", "positions": 2}, "has one position"),
    ],
)
def test_a_setting_that_cannot_be_met_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Accelerator(one_convolution(1), **settings)
