import base64
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import r2_score

import tritbm
import tritbm_report
from support.models import random_network, random_rbms, random_samples
from support.tables import AWKWARD_NAMES, table_model
from tritbm.encoding import InputFormat
from tritbm.layers import LabelUnits, TernaryLayer

ALWAYS = {"filters", "scores", "memory", "rules", "hardware"}
DATA, LABELS = ["x.npy"], ["x.npy", "--labels", "y.npy"]


def bottleneck():
    rbms = random_rbms(64, 6, 2)
    top = replace(rbms.layers[1], activation="identity")
    return replace(rbms, layers=[rbms.layers[0], top]).unrolled()


def joint():
    labels = LabelUnits(np.eye(3, 8), np.zeros(3))
    curves = {"layer 1: training error": np.linspace(0.2, 0.1, 30)}
    return replace(random_rbms(64, 8), classes=range(3), label_units=labels, curves=curves)


@pytest.fixture
def report(cli):
    np.save("x.npy", random_samples(30, 64))
    np.save("y.npy", np.arange(30) % 3)

    def run(model, *arguments):
        model.save("m.tritbm")
        return cli("report", "m.tritbm", *arguments, "-o", "r.html", "--json")

    return run


def page():
    return Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("model", "data", "extras"),
    [
        (random_rbms(64, 8), [], set()),
        (random_network(64, 8, 3, head="class"), DATA, set()),
        (random_network(64, 8, 3, head="class"), LABELS, {"confusion"}),
        (joint(), LABELS, {"feature-error", "training", "confusion"}),
        (bottleneck(), LABELS, {"feature-error", "codes", "reconstructions"}),
        (random_network(64, 8, 64, head="score"), DATA, {"reconstructions", "anomaly-scores"}),
    ],
    ids=["RBM", "no labels", "classifier", "joint", "autoencoder", "detector"],
)
def test_the_page_has_just_the_sections_that_apply(report, model, data, extras):
    done = report(model, *data)
    assert set(done.json["sections"]) == ALWAYS | extras
    assert "warning" not in done.err
    assert set(re.findall('<section id="(.*?)"', page())) == ALWAYS | extras
    assert all(
        link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', page())
    )


def relu_regressor():
    first, top = random_rbms(64, 8, 1).layers
    layers = [replace(first, activation="relu"), replace(top, activation="identity")]
    return tritbm.FloatNetwork(layers, input_format=InputFormat(raw=True), targets=["wear"])


def test_a_model_that_needs_data_says_so_in_place_of_hardware_and_rules(report):
    assert report(relu_regressor()).json["sections"] == ["filters", "rules"]
    assert "no ternary form" in page()
    assert "relu units" in page()


def test_python_makes_the_page_of_a_regressor_beside_its_raw_original(tmp_path):
    original, X = relu_regressor(), np.random.default_rng(0).normal(5, 3, (80, 64))
    ternary, y = tritbm.compress(original, X, trits=2), original.predict(X)
    found = tritbm_report.report(ternary, X, y, original=original, title="<b>")
    assert set(found.sections) == ALWAYS | {"feature-error", "predictions"}
    assert f"R² {r2_score(y, ternary.predict(X)):.4f} on the labels, against 1.0000" in found.html
    assert "<dd>2, 2</dd>" in found.html
    found.save(tmp_path / "page.html")
    assert "<h1>&lt;b&gt;</h1>" in (tmp_path / "page.html").read_text("utf-8")


def test_an_unknown_label_counts_as_wrong_and_a_mark_for_none_does_not_count():
    larger = tritbm.TernaryNetwork(
        [TernaryLayer(np.eye(2, dtype=int), [1, 1], [0, 0], "identity")], classes="ab"
    )
    X, y = [[1, 0], [1, 0], [0, 1], [1, 0], [0, 1]], ["a", "b", "b", "c", "NA"]
    text = "It is wrong for 2 of 4 samples. It misses 50.0% of b, most often for a."
    assert text in tritbm_report.report(larger, X, y).html


def test_a_ternary_model_is_shown_beside_imported_weights_that_it_came_from(report):
    original = random_rbms(64, 10)
    np.savez("w.npz", W=original.layers[0].weights, b=original.layers[0].biases)
    ternary = tritbm.compress(original, prune=0.4)
    report(ternary, *DATA, "--original", "w.npz")
    samples = np.load("x.npy")
    gaps = ternary.transform(samples) - original.transform(samples)[:, ternary.layers[0].kept]
    assert f"RMSE of {np.sqrt(np.mean(gaps**2)):.4g}" in page()
    assert "Float weights" in page()
    assert "6 of 10 units kept" in " ".join(pictures())


def test_the_hardware_figures_are_those_of_estimate(report, cli):
    report(random_network(64, 8))
    found = cli("estimate", "m.tritbm", "--board", "icebreaker", "--json").json
    assert f"<td>{found['luts']:,} of 5,280</td>" in page()
    assert f"<td>{found['worst_case']['rate']:,.0f}</td>" in page()


def test_a_refusal_leaves_the_old_page(report):
    report(random_network(64, 3))
    old = page()
    random_rbms(64, 9).save("other.tritbm")
    ternary = random_network(64, 8)
    assert "64-9" in report(ternary, "--original", "other.tritbm").refusal()
    assert "nearest" in report(ternary, "--target", "v64").refusal()
    assert "needs the DATA" in report(ternary, "--labels", "y.npy").refusal()
    assert "takes 5" in report(random_network(5, 2), *DATA).refusal()
    assert page() == old


def pictures():
    return [base64.b64decode(data).decode() for data in re.findall('base64,(.*?)"', page())]


# The page's own policy allows no script, so a second page measures it in frames.
MEASURE = """<body><iframe src="r.html" width="360"></iframe>
<iframe src="r.html" width="1280"></iframe>
<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scripts: page.scripts.length,
    loaded: [...page.images].map(image => image.naturalWidth > 0),
    tops: [...page.querySelectorAll("#filters img")].map(image => image.offsetTop),
    text: page.body.innerText,
  })))</script>"""
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)


def in_chromium(folder):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on PATH"
    (folder / "measure.html").write_text(MEASURE)
    flags = CHROMIUM_FLAGS.split()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    target = [f"--user-data-dir={folder / 'profile'}", (folder / "measure.html").as_uri()]
    done = subprocess.run([program, *flags, *target], capture_output=True, check=True, timeout=300)
    return json.loads(unescape(re.search("<body>(.*)</body>", done.stdout.decode(), re.S)[1]))


def test_awkward_names_stay_text_and_the_page_fits_a_phone(report, tmp_path):
    names = [*AWKWARD_NAMES, "w" * 200]
    done = report(table_model(names, np.eye(9) + np.eye(9)[1]), "--target", "a ∧ b")
    assert (done.status, done.err) == (0, "")
    phone, desktop = in_chromium(tmp_path)
    for seen in phone, desktop:
        assert (seen["overflow"], seen["scripts"], seen["loaded"]) == (0, 0, [True] * 4)
        assert '"a ∧ b" ← "<script>"' in seen["text"]
        assert r'"a ∧ b" ← "esc\x1b[2J\nline"' in seen["text"]
    assert phone["tops"][0] < phone["tops"][1]
    assert desktop["tops"][0] == desktop["tops"][1]
    assert '"&lt;script&gt;"' in pictures()[0].replace("&quot;", '"')
