"""Every kind of layer gives the reference's packets in C, under the sanitizers."""

import numpy as np
import pytest

import tritbm
from support.c_programs import Program
from support.graphs import GraphBuilder, random_graph
from support.mlperf_shapes import resnet
from support.models import random_samples
from tritbm.errors import InputError
from tritbm.fixed.reference import network_outputs
from tritbm.layers import Add, Concatenation, Convolution, MaxPool, TernaryLayer
from tritbm.network import TernaryNetwork
from tritbm_hw import export_c


def drawn(seed):
    widths = {"trits": seed % 6 + 1, "levels": 5 if seed % 5 == 4 else 256}
    return random_graph(seed, ("bytes", "int32", "class")[seed % 3], blocks=4, **widths)


def wide():
    """More units and channels than one batch holds, which they do not fill evenly."""
    graph = GraphBuilder((3, 5, 130), trits=3)
    graph.convolve(130, 3, groups=130)
    graph.convolve(70, 3)
    graph.convolve(134, 1, groups=2)
    graph.convolve(134, 2, groups=134)
    return graph.network()


def rejoining():
    """Layers that read one value twice, the input late, and a value as another shape."""
    graph = GraphBuilder(shape := (4, 6, 2), trits=2)
    first = graph.convolve(2, 3)
    second = graph.add(Add(shape, 3), sources=(first, first, 0))
    graph.add(Concatenation((4, 6), (2, 2, 2)), sources=(second, 0, first))
    graph.add(MaxPool((2, 6, 12), 2, padding=1))
    graph.add(Convolution((3, 7, 12), 2, (2, 3), padding=3), 5, "identity")
    return graph.network()


def tied():
    """For the inputs 0 and 255, logit 66 ties with 69, which an earlier batch of units finds."""
    codes = np.zeros((1, 68), int)
    codes[0, 66], codes[0, 1] = -1, 1
    geometry = Convolution((1, 2, 1))
    biases = np.where(np.arange(68) == 66, 1.0, 0)
    layer = TernaryLayer(codes, np.ones(68), biases, "identity", geometry=geometry)
    return TernaryNetwork([layer], classes=range(136))


def check(folder, networks):
    def jobs(name, export):
        yield f'"{name}", {export.inputs}, {export.packet_bytes}, {name}_run(in, out)'

    program = Program(folder, networks, jobs)
    for name, network in networks.items():
        samples = random_samples(6, network.inputs, density=0.9)
        samples[:3] = np.arange(network.inputs) % 2 * 255, 0 * samples[0], 0 * samples[0] + 255
        expected = network_outputs(network.plan, samples).reshape(6, -1)
        found = program(name, samples, np.int32 if network.plan.head == "int32" else np.uint8)
        assert found.tolist() == expected.tolist(), name
    return program


def test_graphs_give_the_reference_packets(tmp_path):
    networks = {f"drawn{seed}": drawn(seed) for seed in range(10)}
    networks |= {make.__name__: make() for make in (wide, rejoining, tied)}
    check(tmp_path, networks).check_other_compilers()


@pytest.mark.thorough
def test_many_more_graphs_do(tmp_path):
    check(tmp_path, {f"drawn{seed}": drawn(seed) for seed in range(10, 90)} | {"resnet": resnet(3)})


def test_a_resnet_of_three_trits_fits_a_small_microcontroller(tmp_path):
    """MLPerf Tiny's file of this shape has 98,496 bytes."""
    done = export_c(resnet(3), tmp_path / "m.c")
    assert done.flash_bytes < 98_496 and done.stack_bytes + done.inputs < 44_000


def test_sums_past_32_bits_are_refused(tmp_path):
    layer = TernaryLayer(np.full((24_000, 1), 364), [1e-7], [0.0])
    with pytest.raises(InputError, match="need 33 bits"):
        export_c(TernaryNetwork([layer]), tmp_path / "m.c")


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["keywords", "people", "resnet", "wakeword", "anomalies"])
def test_mlperf_tiny_gives_pythons_bytes_from_raw_readings(tmp_path, real_data, name):
    network = tritbm.compress(tritbm.load(real_data / "mlperf" / f"{name}.tflite"))
    low, high = network.input_format.scaling.ends
    shape = network.input_format.shape or (network.inputs,)
    raw = np.float32(np.random.default_rng(0).uniform(low, high, (3, *shape)))

    def jobs(name, export):
        calls = f"uint8_t bytes[{export.inputs}]; {name}_encode(in, bytes); {name}_run(bytes, out)"
        yield f'"run", {4 * export.inputs}, {export.packet_bytes}, {calls}'

    program = Program(tmp_path, {name: network}, jobs, logits=[name] if network.classes else [])
    expected = network.transform_fixed(raw)
    assert program("run", raw, expected.dtype).tolist() == expected.tolist()
