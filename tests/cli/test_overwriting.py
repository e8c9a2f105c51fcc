"""Each command replaces its own earlier output, and never anyone else's file."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from support.models import random_network, random_rbms, random_samples

RUNS = {
    "m.onnx": ("export", "classifier.tritbm"),
    "m.c": ("export", "classifier.tritbm"),
    "p.csv": ("predict", "classifier.tritbm", "x.npy"),
    "p.npy": ("predict", "classifier.tritbm", "x.npy"),
    "page.html": ("report", "classifier.tritbm"),
    "sheet.png": ("sample", "rbm.tritbm", "--steps", 1),
    "model.csv": ("compress", "rbm.tritbm"),
}
THEIRS = {
    ".onnx": lambda path: onnx.save(onnx.ModelProto(ir_version=8, producer_name="torch"), path),
    ".npy": lambda path: np.save(path, np.arange(5)),
    ".png": lambda path: Image.new("L", (2, 2)).save(path),
}


@pytest.fixture(autouse=True)
def files(cli):
    random_network(16, 3, head="class").save("classifier.tritbm")
    random_rbms(16, 4).save("rbm.tritbm")
    np.save("x.npy", random_samples(5, 16))


@pytest.mark.parametrize("name", RUNS)
def test_an_output_replaces_an_earlier_one_but_not_a_strangers(cli, name):
    output = Path(name)
    THEIRS.get(output.suffix, lambda path: path.write_bytes(b"heat,state\r\n1,ok\r\n"))(output)
    theirs = output.read_bytes()
    assert "was not written by" in cli(*RUNS[name], "-o", name).refusal()
    assert output.read_bytes() == theirs
    # An empty file, such as mktemp makes, holds nothing to lose.
    output.write_bytes(b"")
    assert [cli(*RUNS[name], "-o", name).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("heading", ["file,label", "file,class", "file,time,class", "time,heat"])
def test_a_list_of_labelled_files_is_not_taken_for_results(cli, heading):
    Path("new").mkdir()
    for name in "ab":
        Image.new("L", (4, 4)).save(f"new/{name}.png")
    run = ("predict", "classifier.tritbm", "new", "-o")
    assert [cli(*run, "p.csv").status for _ in range(2)] == [0, 0]
    theirs = f"{heading}\r\na.png{',1' * heading.count(',')}\r\n".encode()
    Path("labels.csv").write_bytes(theirs)
    assert "was not written by" in cli(*run, "labels.csv").refusal()
    assert Path("labels.csv").read_bytes() == theirs


def test_a_model_and_a_result_never_replace_each_other(cli):
    assert "was not written by" in cli(*RUNS["page.html"], "-o", "rbm.tritbm").refusal()
    assert cli(*RUNS["p.csv"], "-o", "p.csv").status == 0
    assert "was not written by" in cli("fit", "x.npy", "-o", "p.csv").refusal()
