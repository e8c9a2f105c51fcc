"""Which columns become inputs, and which bring a question."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import datasets

import tritbm
from support.files import imported, read, readings, refusal, trained_on, write
from tritbm.io.data.reading import read_readings

COUNT = 120
RNG = np.random.default_rng(0)
NOISE, RISING = RNG.normal(size=COUNT), np.cumsum(RNG.random(COUNT))
COUNTER, PEOPLE = np.arange(COUNT), np.repeat(["ann", "bo", "cy", "di"], COUNT // 4)
STATES = RNG.choice(["ok", "worn"], COUNT)


def table(**columns):
    return pd.DataFrame({"x": RNG.normal(size=COUNT), **columns, "state": STATES})


def inputs_of(data, **options):
    found = readings(data, label_column="state", **options).recording.input_format
    return [column.name for column in found.columns]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sample_number", COUNTER + 1),
        ("RECORD", COUNTER),
        ("seconds_elapsed", RISING),
        ("uptime (ms)", -RISING),
        ("customerId", RNG.permutation(10_000)[:COUNT]),
        ("subject", PEOPLE),
        ("user_id", np.repeat([7, 3], COUNT // 2)),
        ("date", RNG.integers(20240101, 20240128, COUNT)),
        ("target", STATES == "ok"),
    ],
)
def test_a_column_is_set_aside_when_its_name_and_its_values_agree(name, values):
    assert inputs_of(table(**{name: values})) == ["x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, NOISE) for name in ("NO", "index", "time", "date", "id", "user", "target")),
        ("T", 20 + RISING),
        ("uv_index", np.repeat([1, 2, 3, 2], COUNT // 4)),
        ("lifetime", RNG.integers(1.1e9, 1.9e9, COUNT)),
        ("population", RNG.permutation(10**6)[:COUNT]),
        ("sensor_id", RNG.integers(0, 4, COUNT)),
        ("heater", COUNTER > 60),
        ("setpoint", np.repeat([0.5, 1.0, 1.5], COUNT // 3)),
    ],
)
def test_a_name_alone_drops_no_reading_and_brings_no_question(name, values):
    assert inputs_of(table(**{name: values})) == ["x", name]


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("zeit", RISING, "only rises"),
        ("t_out", RISING, "only rises"),
        ("k", RNG.permutation(COUNT), "numbers the rows"),
        ("who", PEOPLE, "one long run"),
        ("user", RNG.permutation(PEOPLE), "names a person"),
    ],
)
def test_one_sign_brings_a_question_that_each_way_out_settles(name, values, cause):
    frame = table(**{name: values})
    assert cause in (message := refusal(inputs_of, frame))
    assert f"`inputs=['x', '{name}']`" in message
    assert inputs_of(frame, inputs=["x", name]) == ["x", name]
    assert inputs_of(frame, ignore_columns=[name]) == inputs_of(frame, group_column=name) == ["x"]
    assert len(readings(frame.drop(columns="state"), all_inputs=True)) == COUNT


@pytest.mark.parametrize(
    "name", ["iris", "wine", "breast_cancer", "diabetes", "digits", "linnerud"]
)
def test_an_ordinary_table_keeps_every_column(name):
    data = getattr(datasets, f"load_{name}")(as_frame=True)
    for label in (data.frame.columns[-1], data.frame.columns[0]):
        found = readings(data.frame, label_column=label).recording
        assert found.inputs == data.frame.shape[1] - 1


def test_every_column_is_listed_with_its_role():
    frame, said = table(time=RISING, subject=PEOPLE, id=COUNTER), []
    found = read_readings(frame, tritbm.DataOptions(label_column="state"), said.append)
    roles = ["inputs: 'x'", "label: 'state'", "time: 'time'", "person: 'subject'", "left out: 'id'"]
    assert said == [f"the DataFrame: {role}." for role in roles]
    assert found.groups.tolist() == PEOPLE.tolist()


def test_a_label_cannot_take_the_place_of_an_imported_networks_input(tmp_path):
    path = write(tmp_path / "d.csv", "CO,NO,y\n0.2,0.4,1\n0.6,0.8,0\n")
    assert "`label_column`" in refusal(read, path, imported(2))
    assert read(path, imported(2), inputs=["NO,CO"]).samples.tolist() == [[102, 51], [204, 153]]


def test_a_model_remembers_the_places_of_columns_with_no_names(tmp_path):
    path = write(tmp_path / "d.csv", "7,cat,0.2,0.4\n7,ox,1,0\n7,cat,0,1\n")
    trained_on(path, label_column="2", inputs=["3,4"]).save(tmp_path / "m.tritbm")
    data = read(path, model := tritbm.load(tmp_path / "m.tritbm"))
    assert data.samples.tolist() == [[51, 102], [255, 0], [0, 255]]
    assert data.labels.tolist() == ["cat", "ox", "cat"]
    assert read(write(tmp_path / "l.csv", "0.4,1\n"), model).samples.tolist() == [[102, 255]]


def test_columns_with_no_value_are_named(tmp_path):
    path = write(tmp_path / "d.csv", "u;height;speed;v\n0.2;NaN;;1\n0.4;NaN;;0\n")
    assert "`ignore_columns=['height', 'speed']`" in refusal(read, path, fill=True)


def test_skip_rows_and_the_delimiter_settle_a_table(tmp_path):
    path = write(tmp_path / "d.txt", 'say "\n1:1\na:b\n0.2:1\n0:0.4\n')
    data = read(path, skip_rows=2, delimiter=":")
    assert (data.samples.tolist(), data.rows.tolist()) == ([[51, 255], [0, 102]], [4, 5])


def test_one_class_in_two_spellings_is_one_and_two_symbols_are_two(tmp_path):
    path = write(tmp_path / "d.csv", "a,label\n0,ok\n1,OK\n0,ok\n1,Co\n0,CO\n")
    assert read(path, wants_labels=True).labels.tolist() == ["ok", "ok", "ok", "Co", "CO"]


def test_parquet_is_read_as_its_data_frame_is(tmp_path):
    frame = pd.DataFrame({"zip": pd.Categorical([900, 10115]), "x": [0.2, 1]})
    frame.set_axis(pd.Index([40, 7], name="plant")).to_parquet(tmp_path / "d.parquet")
    assert read(tmp_path / "d.parquet").input_format.names == ("zip=900", "zip=10115", "x")


def test_a_series_and_an_arrow_table_are_matched_by_name():
    model = trained_on(frame := pd.DataFrame({"a": [0.2, 1], "b": [0.4, 0]}))
    assert model.to_bytes(frame[["b", "a"]].iloc[0]).tolist() == [[51, 102]]
    assert model.to_bytes(pa.table(frame[["b", "a"]])).tolist() == [[51, 102], [255, 0]]


def test_a_stray_cell_far_out_in_a_sheet_is_refused(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "d.xlsx", "openpyxl") as book:
        pd.DataFrame({"a": [0.2]}).to_excel(book, index=False)
        book.book.active["ZZ100000"] = "x"
    assert "column ZZ and row 100,000" in refusal(read, path)


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%H:%M:%S", "%d %b %Y %H:%M", "%s", None]
)
def test_a_recording_with_the_newest_first_is_refused_however_times_are_spelt(spelling):
    times = pd.date_range("2024-03-12 23:00", periods=COUNT, freq="min")
    if spelling:
        times = times.astype("int64") if spelling == "%s" else times.strftime(spelling)
    frame = pd.DataFrame({"time": times, "x": NOISE})
    model = trained_on(frame, window=4)
    assert len(model.to_bytes(frame)) == COUNT - 3
    for backwards in (frame[::-1], frame.set_index("time")[::-1])[: 1 if spelling else 2]:
        assert "back in time" in refusal(read, backwards, window=4)
        assert "back in time" in refusal(model.to_bytes, backwards)


@pytest.mark.parametrize(
    "columns", [pd.Index(["b"]), np.array([2]), {"b": 0}.keys(), "b", 2], ids=repr
)
def test_columns_may_be_named_by_any_sequence_or_singly(columns):
    frame = pd.DataFrame({"a": [0.2, 1], "b": [0.4, 0]})
    assert read(frame, inputs=columns).samples.tolist() == [[102], [0]]


@pytest.mark.parametrize(
    "option",
    [{"size": 4}, {"range": (0, 1, 2)}, {"range": "01"}, {"shape": 16}, {"limit": 2.5}],
    ids=str,
)
def test_an_option_of_the_wrong_form_is_named(option):
    assert f"`{next(iter(option))}` needs" in refusal(read, np.zeros((3, 16)), **option)
