"""The C gives the packets of the plain NumPy reference, under the sanitizers."""

from dataclasses import replace

import numpy as np
import pytest

from support.c_programs import CORTEX_M0, STRICT, Program, compile_c
from support.graphs import GraphBuilder
from support.models import random_layer, random_network, random_samples
from tritbm.encoding import InputFormat
from tritbm.fixed.reference import network_outputs
from tritbm.layers import OutputScale, TernaryLayer
from tritbm.network import TernaryNetwork
from tritbm_hw import export_c


def pruned(inputs, units, kept, trits=1):
    layer = random_layer(inputs, units, activation="relu", trits=trits)
    mask = np.random.default_rng(1).random(layer.codes.shape) < kept
    return TernaryNetwork([replace(layer, codes=layer.codes * mask, scales=4 * layer.scales)])


def detector(*sizes):
    network = random_network(*sizes, head="score")
    return replace(network, input_format=InputFormat(reserves_ends=True))


STEPS = np.sort(np.random.default_rng(0).integers(-400, 400, (200, 3)), axis=0)
NETWORKS = {
    "sigmoids": random_network(37, 261, 5, trits=2),
    "six_trits": random_network(70, 45, 3, head="int32", activation="relu", trits=6),
    "narrow": random_network(21, 18, 9, 7, levels=3, input_levels=5),
    "one_input": random_network(1, 1, levels=2),
    "many_steps": TernaryNetwork([replace(random_layer(9, 3, levels=201), thresholds=STEPS)]),
    "listed": pruned(300, 90, 0.02, trits=3),
    "empty": pruned(200, 2, 0),
    "many_classes": random_network(6, 300, head="class"),
    "tie": TernaryNetwork(
        [TernaryLayer([[0, 1, 1], [1, -1, -1]], [1.0] * 3, [0.0] * 3, "identity")], classes="abc"
    ),
    "logits": random_network(9, 4, head="class"),
    "regressor": replace(
        random_network(5, 2, head="int32"),
        targets=("wear", "life"),
        output_scale=OutputScale([1e-7, 3e5], [0.1, -7e6]),
    ),
    "whole": random_network(37, 70, 3, head="int32", activation="relu", trits=5),
    "far_out": detector(11, 4, 11),
    "long_score": detector(33_100, 1, 33_100),
}


def jobs(name, export):
    size = export.packet_bytes
    yield f'"{name}", {export.inputs}, {size}, {name}_run(in, out)'
    network, results = NETWORKS[name], "((double *)out)"
    if network.task == "anomaly":
        read = [f"{name}_score(in)", f"{name}_is_anomaly(in)"]
    elif network.task == "classifier" and name != "logits":
        read = [f"{name}_class(in)"]
    else:
        read = [f"{name}_output(in, {unit})" for unit in (0, network.outputs - 1)]
    statements = "; ".join(f"{results}[{at}] = (double){call}" for at, call in enumerate(read))
    yield f'"read {name}", {size}, {8 * len(read)}, {statements}'


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("c"), NETWORKS, jobs, logits=["logits"])


def samples_for(network):
    """Sparse and dense ones, and those that drive a unit's sum to each of its ends."""
    signs, inputs = np.sign(network.layers[0].codes.T[:4]), network.inputs
    ends = np.uint8(255) * np.vstack([signs > 0, signs < 0, np.eye(2, inputs) > 1])
    ordinary = random_samples(12, inputs, density=1).clip(1, 254)
    return np.vstack([ends, random_samples(12, inputs, density=0.2), ordinary])


def check_packets(program, name):
    network, samples = NETWORKS[name], samples_for(NETWORKS[name])
    plan = replace(network.plan, head="int32") if name == "logits" else network.plan
    expected = network_outputs(plan, samples)
    packets = program(name, samples)
    read = program(f"read {name}", packets, np.float64)
    if plan.head == "score":
        score_type = "<u8" if name == "long_score" else "<u4"
        assert packets[:, :-1].copy().view(score_type)[:, 0].tolist() == expected.tolist()
        assert read.T.tolist() == [expected.tolist(), (expected > network.threshold).tolist()]
    elif plan.head == "class":
        indices = packets.view("<u2" if name == "many_classes" else "u1")
        assert indices[:, 0].tolist() == read[:, 0].tolist() == expected.tolist()
    else:
        assert packets.view(expected.dtype).tolist() == expected.tolist()
        assert read.tolist() == network.output_values(expected)[:, [0, -1]].tolist()


def test_every_kind_of_model_gives_the_reference_packets(program, subtests):
    for name in NETWORKS:
        with subtests.test(name):
            check_packets(program, name)

    sources = {name: (program.folder / f"{name}.c").read_text() for name in NETWORKS}
    assert "_sources[" in sources["listed"] and "_codes[" not in sources["listed"]
    assert (
        "int64_t product" in sources["six_trits"] and "const int64_t product" not in sources["tie"]
    )
    assert "total0" in sources["whole"] and "total0" not in sources["six_trits"]
    program.check_other_compilers()


def test_optimised_code_calls_no_library_and_has_no_variables(tmp_path):
    graph = GraphBuilder((4, 4, 40), levels=4)
    graph.convolve(40, 3)
    graph.convolve(40, 3, groups=40)
    graph.dense(40)
    source = export_c(graph.network(), tmp_path / "m.c")
    for compiler in (["gcc"], ["clang"], CORTEX_M0):
        flags = ["-O2", "-fno-stack-protector", "-c", source.source, "-o", tmp_path / "m.o"]
        compile_c(*compiler, *STRICT, *flags)
        symbols = [line.split()[-2:] for line in compile_c("nm", tmp_path / "m.o").splitlines()]
        helpers = ("__aeabi_d", "__aeabi_f2d", "__aeabi_i2d", "__aeabi_ui2d", "__aeabi_l")
        assert {kind for kind, name in symbols if not name.startswith(helpers)} <= set("Ttr")
        public = {name[2:] for kind, name in symbols if kind == "T"}
        assert public == {
            "encode",
            "clipped",
            "run",
            "run_in",
            "output",
            "self_test",
            "self_test_in",
        }
