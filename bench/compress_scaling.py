"""How the time and memory of `compress` grow with a picture's area.

    python bench/compress_scaling.py [--sides N ...]

The network is four convolutions of random weights, an average and a dense layer. It is calibrated
on 100 random pictures, at three trits.
"""

import argparse
import time
import tracemalloc

import numpy as np

import tritbm
from tritbm.layers import Convolution, FloatLayer, SumPool


def network_for(side, rng):
    layers, shape = [], (side, side, 3)
    for units, stride in ((8, 1), (16, 2), (16, 1), (32, 2)):
        geometry = Convolution(shape, 3, stride, padding=1)
        weights = rng.normal(0, geometry.patch_size**-0.5, (geometry.patch_size, units))
        layers.append(FloatLayer(weights, np.zeros(units), "relu", geometry=geometry))
        shape = layers[-1].output_shape
    top = FloatLayer(rng.normal(size=(shape[2], 4)), np.zeros(4), "identity")
    return tritbm.FloatNetwork([*layers, FloatLayer.unweighted(SumPool(shape, shape[:2])), top])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sides", nargs="+", type=int, default=[32, 64, 128], metavar="N")
    rng = np.random.default_rng(0)
    print("| Picture | CPU s | Peak MB |\n| --- | --- | --- |")
    for side in parser.parse_args().sides:
        network = network_for(side, rng)
        pictures = rng.integers(0, 256, (100, network.inputs), np.uint8)
        started = time.process_time()
        tritbm.compress(network, pictures, trits=3)
        seconds = time.process_time() - started
        # Tracing slows it, so it has a run of its own.
        tracemalloc.start()
        tritbm.compress(network, pictures, trits=3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {side}×{side} | {seconds:.1f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()
