"""Random networks in the shapes of MLPerf Tiny's."""

from support.graphs import GraphBuilder
from tritbm.layers import Add, SumPool


def _classify(graph, classes):
    graph.add(SumPool(graph.shapes[-1], graph.shapes[-1][:2]))
    graph.dense(classes)
    return graph.network(range(classes))


def resnet(trits):
    graph = GraphBuilder((32, 32, 3), trits=trits)
    skip = graph.convolve(16, 3)
    for units, stride in ((16, 1), (32, 2), (64, 2)):
        graph.convolve(units, 3, stride)
        branch = graph.convolve(units, 3)
        if stride > 1:
            skip = graph.convolve(units, 1, stride, source=skip)
        skip = graph.add(Add(graph.shapes[-1]), sources=(skip, branch))
    return _classify(graph, 10)
