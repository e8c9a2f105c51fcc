import numpy as np
import pandas as pd
import pytest

from support.files import read, refusal, write
from tritbm.io.data.labels import read_labels

GAP = np.nan


@pytest.mark.parametrize(
    ("cells", "mark", "labels"),
    [
        (["ok", "", "worn"], None, ["ok", "", "worn"]),
        (["ok", "NA", "worn"], None, ["ok", "NA", "worn"]),
        (["ok", "NA", "worn"], "NA", ["ok", "", "worn"]),
        (["yes", "?", "no"], None, ["yes", "", "no"]),
        (["3.0", "", "7.0"], None, [3, GAP, 7]),
        (["3", "NA", "7"], None, [3, GAP, 7]),
        (["3", "NA", "7"], "blank", ["3", "NA", "7"]),
        (["3", "-1", "7"], -1, [3, GAP, 7]),
        (["0.5", "todo", "7"], "todo", [0.5, GAP, 7]),
        (["", "", ""], None, [GAP] * 3),
    ],
)
def test_a_label_column_may_have_gaps(tmp_path, cells, mark, labels):
    rows = (f"0.{at},{cell}\n" for at, cell in enumerate(cells))
    path = write(tmp_path / "d.csv", "flow,label\n" + "".join(rows))
    np.testing.assert_array_equal(read(path, unlabelled=mark).labels, labels)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("a\n\nb\n\n", ["a", "", "b", ""]),
        ("\r\n\r\na\r\nb\r\n\r\n", ["", "", "a", "b"]),
        ("state\n\na\nb\n\n", ["", "a", "b", ""]),
        ("state\na\n\nb\na\n", ["a", "", "b", "a"]),
        ('0\n1.0\n""\n0.0\n""\n', [1, GAP, 0, GAP]),
        ("0\n\n1\n\n\n", [0, GAP, 1, GAP]),
        ("wear\n0,5\n\n\n1,25\n", [0.5, GAP, GAP, 1.25]),
        ("id,label\n1,a\n2,\n3,\n4,b\n\n", ["a", "", "", "b"]),
        ("c\n\na\n\nb\n\na\n", ["c", "a", "b", "a"]),
        ("0 1 2 1\n\n", [0, 1, 2, 1]),
    ],
)
def test_a_blank_line_is_a_sample_if_the_count_needs_it(tmp_path, text, labels):
    np.testing.assert_array_equal(read_labels(write(tmp_path / "l.csv", text), 4), labels)


@pytest.mark.parametrize("text", ["1\n\n2\n", "1\n\n2\n\n\n1\n"])
def test_lines_that_do_not_match_the_samples_are_refused(tmp_path, text):
    assert "there are 4 samples" in refusal(read_labels, write(tmp_path / "l.txt", text), 4)


def test_the_only_labels_may_lie_far_down(tmp_path):
    frame = pd.DataFrame({"flow": np.linspace(0, 1, 1500), "label": [None] * 1498 + ["a", "b"]})
    frame.to_csv(tmp_path / "d.csv", index=False)
    frame["label"].to_csv(tmp_path / "l.csv", index=False, header=False)
    for labels in (read(tmp_path / "d.csv").labels, read_labels(tmp_path / "l.csv", 1500)):
        assert labels.tolist() == [""] * 1498 + ["a", "b"]


def test_an_array_of_labels_may_have_gaps(tmp_path):
    path = write(tmp_path / "l.npy", np.array([2, GAP, -1, 0]))
    np.testing.assert_array_equal(read_labels(path, unlabelled=-1), [2, GAP, GAP, 0])


@pytest.mark.parametrize(("first", "dtype"), [(2**60, "int64"), (2**63, "uint64"), (10**19, "csv")])
def test_labels_too_long_for_a_float_stay_apart(tmp_path, first, dtype):
    labels = [first + 1, first + 2, first + 1]
    content = "\n".join(map(str, labels)) if dtype == "csv" else np.array(labels, dtype)
    found = read_labels(write(tmp_path / "labels", content))
    assert list(map(int, found)) == labels
