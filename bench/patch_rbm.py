"""Does an RBM on patches give a convolution a better start than random weights, with few labels?

    python bench/patch_rbm.py --data DIR [--labels 10] [--seeds 3]

The first layer starts from an RBM of the unlabelled digits' patches, or at random. The score is on
5,000 training digits that neither has seen.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from tritbm.learn.convolution.designs import Design
from tritbm.learn.examples import Examples, Part
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.sliding import Convolutions
from tritbm.learn.run import Run
from tritbm_papers.datasets import read_mnist


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="a folder with mnist/")
    parser.add_argument("--labels", type=int, default=10, help="for each class")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    digits = read_mnist(args.data / "mnist").train
    for seed in range(args.seeds):
        unseen, pool = np.split(np.random.default_rng(seed).permutation(len(digits.labels)), [5000])
        few = np.hstack([pool[digits.labels[pool] == c][: args.labels] for c in range(10)])
        labelled, rest = Part(digits.images[few], digits.labels[few]), Part(digits.images[pool])
        data = Examples(labelled, classes=tuple(range(10)), without_labels=rest)
        for start, epochs in (("random", 0), ("RBM", None)):
            settings = FitSettings(seed=seed, pretrain_epochs=epochs)
            candidate = Convolutions(Design("picture", (28, 28, 1)), settings)
            answers = candidate.train(data, Run(curves=False))[0].predict(digits.images[unseen])
            print(f"seed {seed}, {start}: {np.mean(answers == digits.labels[unseen]):.2%}")


if __name__ == "__main__":
    main()
