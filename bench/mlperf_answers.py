"""How well `compress` keeps the answers of MLPerf Tiny's five models, against LiteRT's.

    python bench/mlperf_answers.py DATA [--only NAME ...] [--trits N ...] [--seed N] [--save DIR]

DATA holds mlperf/. Each model is compressed with no data, and then on 200 samples with no labels,
once for each of --trits, where 0 leaves the choice to `compress`. The scores are on other samples.
"""

import argparse
import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from sklearn.metrics import r2_score

import tritbm
from tritbm.compression import memory

CALIBRATION_SAMPLES = 200
BARS = {
    "keywords.tflite": "90%",
    "people.tflite": "80%",
    "resnet.tflite": "85%",
    "resnet.h5": "85%",
}
NAMES = [*BARS, "wakeword.tflite", "anomalies.tflite"]


class Samples(NamedTuple):
    """In the model's own layout and type."""

    calibration: np.ndarray | None
    test: np.ndarray
    labels: np.ndarray | None = None


def interpreter(path):
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path), num_threads=1)
    runner.allocate_tensors()
    return runner


def as_int8(path, real):
    scale, zero = interpreter(path).get_input_details()[0]["quantization"]
    return np.rint(real / scale + zero).clip(-128, 127).astype(np.int8)


def divided(X, y, rng):
    chosen, rest = np.split(rng.permutation(len(X)), [CALIBRATION_SAMPLES])
    return Samples(X[chosen], X[rest], None if y is None else y[rest])


def made_up_spectra(path, rng):
    """No recordings can be had, so these are its own reconstructions of random ones, with noise."""
    scale, zero = interpreter(path).get_input_details()[0]["quantization"]
    smooth = rng.normal(size=(1000, 1, 128)).cumsum(axis=2) + rng.normal(0, 8, (1000, 1, 1))
    first = np.tile(smooth, (1, 5, 1)).reshape(1000, -1) + scale * (0 - zero)
    rebuilt = their_outputs(path, as_int8(path, first))
    return as_int8(path, rebuilt + rng.normal(0, 3, rebuilt.shape))


def read(path, rng):
    folder = path.parent
    if path.stem == "keywords":
        data = np.load(folder / "keywords_inputs.npz")
        return divided(data["x"], data["y"], rng)
    if path.stem == "people":
        files = sorted(folder.glob("people/*/*"))
        # These files have red and blue swapped.
        pictures = np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files])[
            ..., ::-1
        ]
        labels = np.array([file.parent.name != "nobody" for file in files], int)
        return divided(as_int8(path, pictures / 255), labels, rng)
    if path.stem == "resnet":
        data = np.load(folder / "cifar10.npz")
        both = rng.permutation(data["x_train"])[:CALIBRATION_SAMPLES], data["x_test"]
        typed = [np.float32(X) if path.suffix == ".h5" else as_int8(path, X) for X in both]
        return Samples(*typed, data["y_test"])
    if path.stem == "wakeword":
        data = np.load(folder / "wakeword_inputs.npz")
        return Samples(None, as_int8(path, data["specs"]), data["labels"])
    return divided(made_up_spectra(path, rng), None, rng)


def their_outputs(path, X):
    """From the file's own runner, as real numbers."""
    if path.suffix == ".h5":
        os.environ.setdefault("KERAS_BACKEND", "torch")
        import keras

        return keras.saving.load_model(path, compile=False).predict(X, verbose=0)
    runner, outputs = interpreter(path), []
    (takes,), (gives,) = runner.get_input_details(), runner.get_output_details()
    for sample in X:
        runner.set_tensor(takes["index"], sample.reshape(takes["shape"]))
        runner.invoke()
        outputs.append(runner.get_tensor(gives["index"]).ravel())
    scale, zero = gives["quantization"]
    return scale * (np.array(outputs, float) - zero)


def row(path, network, samples, theirs):
    answers = network.predict(samples.test)
    if samples.labels is None:
        return [f"R² {r2_score(theirs, answers):.4f}", "", "", ""]
    classes = theirs.argmax(axis=1)
    shares = answers == classes, answers == samples.labels, classes == samples.labels
    return [*(f"{share.mean():.1%}" for share in shares), BARS.get(path.name, "")]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--trits", nargs="*", type=int, default=[0, 3, 2], metavar="N")
    parser.add_argument("--seed", type=int, default=0, help="chooses the calibration samples")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep the compressed models here")
    args = parser.parse_args()

    print("| Model | Data | Trits | kB | Agreement | Accuracy | Its own | MLPerf asks | CPU s |")
    print("| --- " * 9 + "|")
    for path in (args.data / "mlperf" / name for name in args.only):
        samples = read(path, np.random.default_rng(args.seed))
        model = tritbm.load(path, last_layer="numbers" if samples.labels is None else "classes")
        theirs = their_outputs(path, samples.test)
        runs = [(None, None)] if path.suffix == ".tflite" else []
        if samples.calibration is not None:
            runs += [(samples.calibration, trits or None) for trits in args.trits]
        for calibration, trits in runs:
            started = time.process_time()
            network = tritbm.compress(model, calibration, trits=trits)
            seconds = time.process_time() - started
            weights = [layer.codes.size for layer in network.layers]
            mean = np.average([layer.trits for layer in network.layers], weights=weights)
            cells = [
                path.name,
                "None" if calibration is None else str(len(calibration)),
                str(trits or f"{mean:.1f}, chosen"),
                f"{memory(network).ternary_bits / 8000:.0f}",
                *row(path, network, samples, theirs),
                f"{seconds:.1f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
            if args.save:
                ending = "" if calibration is None else f"-{trits or 'fewest'}"
                network.save(args.save / f"{path.name.removesuffix('.tflite')}{ending}.tritbm")


if __name__ == "__main__":
    main()
