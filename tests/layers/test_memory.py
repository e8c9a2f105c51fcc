import numpy as np
import pytest

from support.graphs import GraphBuilder, random_graph
from tritbm.layers import Add
from tritbm.layers.graph import sources_of, value_sizes
from tritbm.layers.memory import lay_out


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("keep_input", [False, True])
def test_no_value_is_overwritten_before_its_last_reader_has_finished(seed, keep_input):
    layers = random_graph(seed, blocks=6).layers
    sizes = value_sizes(layers)
    offsets, size = lay_out(layers, sizes, keep_input)
    memory = np.zeros(size, int)
    places = [memory[at : at + length] for at, length in zip(offsets, sizes, strict=True)]
    assert list(map(len, places)) == sizes
    for value, sources in enumerate(sources_of(layers), start=1):
        places[value][:] = value
        assert all((places[source] == source).all() for source in sources + (0,) * keep_input)


def test_a_residual_block_needs_three_values_room():
    graph = GraphBuilder((4, 4, 3))
    first = graph.convolve(16, 3)
    graph.convolve(16, 3)
    graph.add(Add((4, 4, 16)), sources=(first, graph.convolve(16, 3)))
    graph.dense(10)
    assert lay_out(graph.layers, value_sizes(graph.layers)).size == 3 * 4 * 4 * 16
