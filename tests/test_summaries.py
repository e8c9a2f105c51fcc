import json
from dataclasses import replace

import tritbm
from support.graphs import GraphBuilder
from support.models import random_network
from tritbm.layers import Add, OutputScale


def test_python_prints_what_info_does_for_every_form_of_layer(cli):
    network = replace(
        random_network(6, 5, 2, head="int32", activation="relu", trits=3, levels=3, input_levels=4),
        targets=["wear", "life"],
        output_scale=OutputScale([0.001, 500], [0, 20]),
    )
    network.save("m.tritbm")
    found = tritbm.summary("m.tritbm")
    assert cli("info", "m.tritbm").out == f"m.tritbm: {found}\n"
    assert cli("info", "m.tritbm", "--json").json == json.loads(json.dumps(found.to_json()))

    lines = [line.split() for line in str(found).splitlines()]
    assert lines[0] == ["ternary", "regressor,", "6-5-2"]
    assert lines[3][:4] == ["1", "6×5", "relu", "3"]
    assert (lines[7][:2], lines[7][-2:]) == (["1", "uint2"], ["3", "levels"])
    assert ["output", "scale", "×0.001", "+0,", "×500", "+20"] in lines
    assert found.to_json()["memory"]["float32"]["ternary_bits"] == 2 * 3 * (30 + 10) + 32 * 7


def test_info_gives_a_graphs_kinds_products_and_peak_memory(cli):
    graph = GraphBuilder((4, 6, 3))
    first = graph.convolve(8, 3, 2)
    graph.add(Add((2, 3, 8)), sources=(first, graph.convolve(8, 3, groups=8)))
    graph.dense(5)
    graph.network(range(5)).save("m.tritbm")

    found = cli("info", "m.tritbm", "--json").json
    assert found["products"] == 48 * 27 + 48 * 9 + 48 * 2 + 48 * 5
    assert found["peak_memory_bytes"] == 3 * 48
    text = " ".join(cli("info", "m.tritbm").out.split())
    assert "4×6×3 → 4 layers → 5" in text
    assert "1 convolution 3×3, stride 2×2 input 2×3×8 relu" in text
    assert "3 residual add 1, 2 2×3×8" in text
    assert "layer 1 is a convolution" in cli("rules", "m.tritbm").refusal()
