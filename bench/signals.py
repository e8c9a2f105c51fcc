"""Runs the default `tritbm.fit` on signals and pictures, and tests it on people that it never saw.

    python bench/signals.py --data DIR [--rows motion,words] [--seeds 3] [--save DIR]

The first seed's model is also fitted to the iCEBreaker, and its core is verified. The peer on
`motion` is MiniRocket, from `aeon`. On the others it is the same network in floats, in PyTorch, on
the same inputs with the same changes; `--peer-epochs 1` gives just the time of its epoch.
"""

import time
import warnings
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from people import STRIDE, WINDOW, heartbeats_by_patient, whole_windows
from sensors import Problem
from sklearn.metrics import recall_score

import tritbm
from tritbm.layers import Convolution, SumPool
from tritbm.learn.examples import Examples
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.sliding import sliding_candidates
from tritbm.learn.run import Run
from tritbm_hw import Accelerator
from tritbm_papers.datasets import read_mnist
from tritbm_sim import verify

TIMED_SAMPLES = 50_000


def motion(args: Namespace) -> Problem:
    options = tritbm.DataOptions(group_column="person")
    flags = {"label_column": "activity", "window": WINDOW, "stride": STRIDE, "options": options}
    folder = args.data / "motion"
    return Problem(folder / "train", None, *whole_windows(folder / "test"), flags=flags)


def words(args: Namespace) -> Problem:
    flags = {"options": tritbm.DataOptions(group_pattern=r"([^/_]+)_[^/]*$")}
    return Problem(args.data / "words/train", None, args.data / "words/test", None, flags=flags)


def heartbeats(args: Namespace) -> Problem:
    X, y, patients, *test = heartbeats_by_patient(args.data / "heartbeats.npz")
    flags = {"groups": patients, "options": tritbm.DataOptions(shape=(256, 1))}
    return Problem(X, y, *test, flags=flags)


def pictures(folder: Path) -> Problem:
    split = read_mnist(folder)
    X, test_X = (part.images.reshape(-1, 28, 28) for part in (split.train, split.test))
    return Problem(X, split.train.labels, test_X, split.test.labels)


PROBLEMS: dict[str, Callable[[Namespace], Problem]] = {
    "motion": motion,
    "words": words,
    "heartbeats": heartbeats,
    "mnist": lambda args: pictures(args.data / "mnist"),
    "fashion-mnist": lambda args: pictures(args.fashion),
}


def encoded(network: tritbm.TernaryNetwork, X: Any, y: Any) -> tuple[Any, Any]:
    if not isinstance(X, Path):
        return network.to_bytes(X), y
    dataset = tritbm.read_data(X, network, tritbm.DataOptions(find_labels=True))
    return dataset.samples, dataset.labels


def minirocket(problem: Problem) -> str:
    from aeon.classification.convolution_based import MiniRocketClassifier

    X, y = whole_windows(problem.X)
    peer = MiniRocketClassifier(random_state=0).fit(np.float32(X.swapaxes(1, 2)), y)
    return f"MiniRocket {peer.score(np.float32(problem.test_X.swapaxes(1, 2)), problem.test_y):.2%}"


def in_pytorch(problem: Problem, result: Any, epochs: int | None) -> str:
    """Also times a few of our own epochs, on the same samples."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = result.network
    X, y = encoded(network, problem.X, problem.y)
    data = Examples.of(tritbm.Dataset(X, y, network.input_format))
    epochs, rng = epochs or result.epochs, np.random.default_rng(0)
    our_epochs = min(epochs, -(-TIMED_SAMPLES // len(X)))
    ours = sliding_candidates(data, FitSettings(epochs=our_epochs))[-1]
    started = time.process_time()
    outline = ours.train(data, Run(curves=False))[0]
    our_seconds, modules = (time.process_time() - started) / our_epochs, []
    for layer in outline.layers[:-1]:
        window = layer.geometry
        if isinstance(window, SumPool):
            modules += [nn.AdaptiveAvgPool2d(1)]
        elif isinstance(window, Convolution):
            convolution = nn.Conv2d(window.channels, layer.units, window.kernel, window.stride)
            modules += [nn.ZeroPad2d((*window.padding[2:], *window.padding[:2])), convolution]
            modules += [nn.BatchNorm2d(layer.units), nn.ReLU(inplace=True)]
    last = nn.Linear(outline.layers[-1].inputs, outline.outputs)
    peer = nn.Sequential(*modules, nn.Flatten(), last).to(memory_format=torch.channels_last)

    def maps(values: Any) -> Any:
        return torch.from_numpy(np.float32(values)).reshape(-1, *ours.design.shape).movedim(3, 1)

    changes = ours.design.changes(data.training.spaced(256).samples, False, 0, 0.0)
    optimiser = torch.optim.AdamW(peer.parameters(), weight_decay=0.05)
    steps = epochs * data.training.batch_count(64)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=steps)
    started = time.process_time()
    for _ in range(epochs):
        for batch in data.training.batches(64, rng):
            optimiser.zero_grad()
            logits, targets = peer(maps(changes.apply(batch.samples, rng))), batch.targets
            nn.functional.cross_entropy(
                logits, torch.tensor(targets), label_smoothing=0.05
            ).backward()
            optimiser.step()
            schedule.step()
    seconds = (time.process_time() - started) / epochs
    test_X, test_y = encoded(network, problem.test_X, problem.test_y)
    with torch.no_grad():
        logits = torch.cat([peer.eval()(part) for part in maps(test_X / 255).split(256)])
    score = np.mean(np.take(data.classes, logits.argmax(1).numpy()) == test_y)
    return (
        f"PyTorch {score:.2%} after {epochs} epoch(s) of {seconds:.2f} CPU s; "
        f"one of ours takes {our_seconds:.2f}"
    )


def run(row: str, args: Namespace) -> None:
    problem, scores = PROBLEMS[row](args), []
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        started = time.process_time()
        result = tritbm.fit(problem.X, problem.y, **problem.flags, seed=seed, verbose=False)
        seconds, network = time.process_time() - started, result.network
        samples, truth = encoded(network, problem.test_X, problem.test_y)
        found = network.on_bytes().predict(samples)
        scores.append(np.mean(found == truth))
        held_out = "{value:.1%} ({low:.1%} to {high:.1%})".format(
            **result.to_json()["held_out_score"]
        )
        recalls = recall_score(truth, found, labels=network.classes, average=None)
        print(
            f"{row}, seed {seed}: {scores[-1]:.2%}, by {result.candidate}, in {seconds:.0f} CPU s. "
            f"It expected {held_out}. Recall: "
            + ", ".join(f"{a} {b:.0%}" for a, b in zip(network.classes, recalls, strict=True))
        )
        if args.save:
            network.save(args.save / f"{row}-{seed}.tritbm")
        if args.hardware and len(scores) == 1:
            accelerator = Accelerator(network.on_bytes(), "icebreaker")
            print(f"{row}: fits the iCEBreaker; verified: {verify(accelerator, samples[:3]).ok}")
        if args.peers and len(scores) == 1:
            peer = (
                minirocket(problem)
                if row == "motion"
                else in_pytorch(problem, result, args.peer_epochs)
            )
            print(f"{row}: {peer}")
    print(f"{row}: {np.mean(scores):.2%} over {len(scores)} seed(s)")


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--data", type=Path, required=True, help="holds motion/, words/, mnist/ and heartbeats.npz")
    add("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    add("--rows", type=lambda text: text.split(","), default=list(PROBLEMS))
    add("--seeds", type=int, default=3)
    add("--first-seed", type=int, default=0)
    add("--peers", action=BooleanOptionalAction, default=True)
    add("--peer-epochs", type=int, help="default: as many as fit took")
    add("--hardware", action=BooleanOptionalAction, default=True)
    add("--save", type=Path, metavar="DIR", help="keep the models here")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for row in args.rows:
        run(row, args)


if __name__ == "__main__":
    main()
