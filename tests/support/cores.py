"""Small exports that between them have every kind of core, layer, head and bus."""

import subprocess

from support.graphs import random_graph
from support.models import random_network
from tritbm_hw import Accelerator


def exporter(network, ports=None, **settings):
    return lambda folder, **more: Accelerator(network, **settings).export(
        folder, **(ports or {}), **more
    )


CLASSIFIER = random_network(7, 5, 3, head="class")
BITS = random_network(12, 6, 3, head="class", levels=2, input_levels=2)
STEPS = random_network(6, 5, 4, activation="relu", trits=2, levels=5, input_levels=3)
DETECTOR = random_network(6, 2, 6, head="score", activation="relu")
GRAPH = random_graph(3, most_side=3)

EVERY_CORE = {
    "folded": exporter(CLASSIFIER, lanes=2, taps=2, scale_units=2, in_bytes=4),
    "counting": exporter(BITS, lanes=4, taps=4, in_bytes=4),
    "stepped": exporter(STEPS, {"active_low_reset": True}, lanes=3, in_bytes=1, out_bytes=3),
    "loaded": exporter(DETECTOR, load_weights=True, lanes=2, dsps=0, out_bytes=2),
    "reloadable-axi": exporter(DETECTOR, {"bus": "axi-lite"}, reloadable=True, lanes=1),
    "logits-wishbone": exporter(CLASSIFIER, {"bus": "wishbone"}, logits=True, load_weights=True),
    "shared": exporter(GRAPH, positions=2, lanes=4, taps=4, scale_units=2),
    "shared-axi": exporter(CLASSIFIER, {"bus": "axi-lite"}, shared=True, load_weights=True),
    "wired": exporter(BITS, wired=True),
    "wired-adders-axi": exporter(STEPS, {"bus": "axi-lite", "vivado": True}, wired=True),
    "wired-wishbone": exporter(BITS, {"bus": "wishbone", "active_low_reset": True}, wired=True),
}


def lint(path):
    """All that Verilator has to say of a file."""
    done = subprocess.run(
        ["verilator", "--lint-only", "-Wall", path], capture_output=True, text=True
    )
    return done.stdout + done.stderr
