"""Tran and d'Avila Garcez's digit rules: a sparse RBM on pixels and labels, read as pictures."""

from dataclasses import replace
from statistics import fmean

from matplotlib.figure import Figure

from tritbm.compression import compress
from tritbm.encoding import Dataset, ImageSize, InputFormat
from tritbm.learn.examples import Examples
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.logic import Agreement, confidence_rules
from tritbm.network import FloatNetwork
from tritbm.plots import plot_filters, plot_rules
from tritbm_papers.datasets import Samples
from tritbm_papers.findings import Findings, ResultTable
from tritbm_papers.study import Study

# Chosen on the last 3,000 of MNIST's training digits, with the first 55,000 to train on.
SETTINGS = RBMSettings(hidden=(500,), epochs=10, sparsity=0.02, sparsity_cost=3, weight_decay=2e-4)
QUICK_SETTINGS = replace(SETTINGS, hidden=(100,), epochs=40, batch_size=50, sparsity=0.05)


def train(digits: Samples, settings: RBMSettings) -> FloatNetwork:
    images = InputFormat(image_size=ImageSize(*reversed(digits.shape)))
    return pretrain(Examples.of(Dataset(digits.images, digits.labels, images)), settings)


def run(study: Study) -> Findings:
    split, runs = study.mnist(), study.runs or 1
    settings = QUICK_SETTINGS if study.quick else SETTINGS
    calls = [(split.train, replace(settings, seed=seed)) for seed in range(runs)]
    networks = study.trials("sparse joint RBM", train, calls)
    found = [
        confidence_rules(network, ["label"]).agreement(split.test.images, split.test.labels)[
            "label"
        ]
        for network in networks
    ]
    first = networks[0]
    notes = [
        f"{first.inputs} pixels and 10 labels meet {first.outputs} hidden units, trained on "
        f"{len(split.train):,} digits for {settings.epochs} epochs with a target activation of "
        f"{settings.sparsity}. The figures are the mean of {runs} run(s).",
        "Each digit's rule is drawn as the six hidden units with the largest weights to its label: "
        "white for +1, black for −1 and grey for 0.",
        "The RBM answers by free energy, and the rules by a vote. The paper has only a picture.",
    ]
    figures = {"digit-rules": _rules_picture(first), "digit-overview": _overview(first)}
    return Findings("Digits as logic rules", [_accuracy(found)], figures, notes=notes)


def _accuracy(found: list[Agreement]) -> ResultTable:
    shares = {
        "the RBM is right": [one.model_with_data for one in found],
        "the rules are right": [one.with_data for one in found],
        "the rules agree with the RBM": [one.with_model for one in found],
    }
    rows = [(name, 100 * fmean(share or 0 for share in runs)) for name, runs in shares.items()]
    return ResultTable("accuracy", f"On {found[0].samples:,} test digits", ("how often", "%"), rows)


def _rules_picture(network: FloatNetwork) -> Figure:
    figure = Figure((5.6, 8.8), layout="constrained")
    plot_rules(network, figure.subplots())
    return figure


def _overview(network: FloatNetwork) -> Figure:
    figure = Figure((12, 3.1))
    figure.subplots_adjust(left=0.01, bottom=0.08, right=0.99, top=0.9, wspace=0.08)
    left, middle, right = figure.subplots(1, 3, width_ratios=(4, 4, 10))
    units = range(0, network.outputs, network.outputs // 16)[:16]
    plot_filters(network, left, units=units, columns=4).set_title("Float weights")
    plot_filters(compress(network), middle, units=units, columns=4).set_title("Their 2-bit codes")
    plot_rules(network, right, count=4, across=True).set_title("The strongest rules for each digit")
    return figure
