import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tritbm
from support.files import read, readings, refusal, trained_on, write
from tritbm.encoding import InputFormat, Scaling, Window
from tritbm.layers import FloatLayer
from tritbm.metrics import Tally
from tritbm.network import FloatNetwork

FILES = {
    "fall/p1_a.csv": "a,b\n0.6,0\n0.4,0\n0.2,0\n",
    "fall/p2_a.csv.gz": "b,a\n1,1\n1,0.8\n",
    "rise/p1_b.csv": "a,b\n0,0.2\n0.2,0.2\n0.4,0.2\n",
}
WINDOWS = [[153, 0, 102, 0], [102, 0, 51, 0], [255, 255, 204, 255], [0, 51, 51, 51]]
WINDOWS += [[51, 51, 102, 51]]
LABELS = ["fall"] * 3 + ["rise"] * 2


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "logs/README.txt", "Three recordings.")
    for name, text in FILES.items():
        write(tmp_path / "logs" / name, text)
    return tmp_path / "logs"


def trend(folder):
    layer = FloatLayer(np.eye(4)[:, [0, 2]], np.zeros(2), "identity")
    known = trained_on(folder, window=2).input_format
    return FloatNetwork([layer], classes=["fall", "rise"], input_format=known)


def test_no_window_spans_two_recordings_however_they_are_given(folder):
    paths, model = [folder / name for name in FILES], trend(folder)
    frames = [pd.read_csv(path) for path in paths]
    arrays = [frame[["a", "b"]].to_numpy() for frame in frames]
    for data in (folder, paths, frames, arrays):
        assert (
            read(data, window=2).samples.tolist() == read(data, model).samples.tolist() == WINDOWS
        )
    assert model.to_bytes(frames).tolist() == model.to_bytes(arrays).tolist() == WINDOWS
    assert read(folder, model).labels.tolist() == read(paths, window=2).labels.tolist() == LABELS
    assert read(folder, model, limit=4).rows.tolist() == [3, 4, 3, 3]


def test_only_windows_of_one_recording_have_places_that_overlap(folder):
    assert np.diff(readings(folder, window=2).places).tolist() == [1, 2, 2, 1]


def test_groups_come_from_the_files_a_pattern_or_a_file_of_their_own(folder, tmp_path):
    def groups(**options):
        return readings(folder, window=2, **options).groups.tolist()

    assert [Path(name).name[:4] for name in groups()] == ["p1_a", "p1_a", "p2_a", "p1_b", "p1_b"]
    assert groups(group_pattern=r"^p(\d)") == [*"11211"]
    assert groups(group_pattern=r"(\w+)/p") == LABELS
    for each in ([4, 5, 6], [4, 4, 4, 5, 5, 6, 6, 6]):
        options = tritbm.DataOptions(window=2, groups=write(tmp_path / "g.npy", np.array(each)))
        assert tritbm.read_data(folder, None, options).groups.tolist() == [4, 4, 5, 6, 6]
    assert readings(folder / "rise/p1_b.csv").groups is None


def test_a_list_has_labels_by_recording_by_row_or_in_its_own_column(folder):
    frames = [pd.read_csv(folder / name).assign(state=name[:4]) for name in FILES]
    by_row = [frame["state"] for frame in frames]
    bare = [frame.drop(columns="state") for frame in frames]
    ways = [(frames, "state"), (frames, by_row), (bare, ["fall", "fall", "rise"])]
    for data, labels in [*ways, (bare, np.concatenate(by_row))]:
        found = readings(data, labels, window=2)
        assert (found.labels.tolist(), found.recording.inputs) == (LABELS, 2)
    model = trend(folder)
    assert tritbm.measure(model, model.predict(frames), by_row).accuracy == 1
    assert tritbm.measure(model, model.predict(frames[0]), by_row[0]).accuracy == 1


def test_a_recording_that_is_too_short_is_named_and_one_of_another_kind_is_refused(folder):
    said = []
    data = tritbm.read_data(folder, None, tritbm.DataOptions(window=3), said.append)
    assert len(data.samples) == 2
    assert any("shorter than a window" in line and "p2_a" in line for line in said)
    write(folder / "rise/other.csv", "a,c\n0,1\n")
    assert "other.csv has no column 'b'" in refusal(read, folder)


def test_each_result_names_its_file(cli, folder):
    trend(folder).save("m.tritbm")
    assert cli("predict", "m.tritbm", "logs", "-o", "p.csv", "--json").json["accuracy"] == 1
    rows = list(csv.reader(Path("p.csv").read_text().splitlines()))
    assert rows[:2] == [["file", "row", "class"], ["logs/fall/p1_a.csv", "3", "fall"]]
    two = cli("predict", "m.tritbm", "logs/fall/p1_a.csv", "logs/fall/p2_a.csv.gz").out
    assert two.splitlines()[-1] == "logs/fall/p2_a.csv.gz  3  fall"
    (folder / "fall").rename(folder / "monday")
    (folder / "rise").rename(folder / "tuesday")
    assert len(cli("predict", "m.tritbm", "logs").out.splitlines()) == 5


def test_an_array_with_its_axes_in_another_order_is_refused(tmp_path, folder):
    model = replace(
        trend(folder),
        layers=[FloatLayer(np.ones((6, 2)), np.zeros(2), "identity")],
        input_format=InputFormat(window=Window(3)),
    )
    assert model.to_bytes(np.zeros((5, 3, 2))).shape == (5, 6)
    for turned in (np.zeros((5, 2, 3)), np.zeros((2, 3))):
        assert "takes (3, 2)" in refusal(model.to_bytes, turned)
        assert "takes (3, 2)" in refusal(read, write(tmp_path / "d.npy", turned), model)


def test_clipping_is_a_warning_in_python():
    known = InputFormat(scaling=Scaling.between([0], [100]))
    with pytest.warns(tritbm.encoding.ClippingWarning, match="clipped 1 value .* 1 of 2 rows"):
        assert known.to_bytes([[20], [1000]], 1).tolist() == [[51], [255]]


def test_answers_that_come_in_parts_are_measured_as_a_whole():
    layer = FloatLayer(np.eye(1), np.zeros(1), "identity")
    tally = Tally(FloatNetwork([layer], targets=["wear"]))
    for answers, truths in [([1, 2], [1, 2]), ([9], [np.nan]), ([5, 4], [3, 4])]:
        tally.add(np.array(answers, float), np.array(truths, float))
    found = tally.metrics()
    assert (found.r2, found.mae, found.unlabelled) == (pytest.approx(1 - 1 / 1.25), 0.5, 1)
