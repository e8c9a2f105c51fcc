import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from support.files import read, refusal, trained_on, write
from tritbm.io.data.labels import read_labels
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_data

FRAME = pd.DataFrame(
    {
        "when": pd.to_datetime(["2024-01-31 08:00", "2024-01-31 08:05", "2024-01-31 08:10"]),
        "city": ["Zürich", "NA", "None"],
        "open": [True, False, True],
        "level": [0.2, 1.0, 0.6],
        "target": [1.5, 2.25, -3.0],
    }
)
NAMES = ("city=NA", "city=None", "city=Zürich", "open", "level")
BYTES = [[0, 0, 255, 255, 51], [255, 0, 0, 0, 255], [0, 255, 0, 255, 153]]

SAVERS = {
    "d.csv": lambda path: FRAME.to_csv(path),
    "d.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "german.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16"),
    "d.parquet": lambda path: FRAME.set_axis([7, 3, 4]).to_parquet(path),
    "timed.parquet": lambda path: FRAME.set_index("when").to_parquet(path),
    "d.xlsx": lambda path: FRAME.to_excel(path),
    "offset.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=2),
    "d.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
}


def assert_is_the_frame(data):
    assert data.input_format.names == NAMES
    assert data.samples.tolist() == BYTES
    assert data.labels.tolist() == [1.5, 2.25, -3.0]
    assert [time[14:16] for time in data.times] == ["00", "05", "10"]


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_samples_labels_and_times(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert_is_the_frame(read(tmp_path / name, wants_labels=True))
    assert read_labels(f"{tmp_path / name}:target").tolist() == [1.5, 2.25, -3.0]


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.convert_dtypes(), FRAME.astype({"city": "category"}), FRAME.set_index("when")],
    ids=["plain", "nullable", "categorical", "time index"],
)
def test_a_data_frame_is_read_as_its_file_is(frame):
    assert_is_the_frame(read(frame, wants_labels=True))


def test_a_missing_cell_of_a_nullable_column_is_named():
    frame = pd.DataFrame({"a": pd.array([1, None, 0], "Int64"), "b": [0.5, 0.2, 0.1]})
    assert "row 2, column 1 ('a') is empty" in refusal(read, frame)


def test_several_sheets_need_a_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "d.xlsx") as book:
        pd.DataFrame({"a": [0.2]}).to_excel(book, sheet_name="Old", index=False)
        pd.DataFrame({"a": [0.4]}).to_excel(book, sheet_name="New", index=False)
    assert "'Old', 'New'. Name the one with the samples, as in `sheet='Old'`" in refusal(read, path)
    assert "'Old', 'New'" in refusal(read, path, sheet="Newer")
    assert read(path, sheet="New").samples.tolist() == [[102]]
    assert read(f"{path}:Old").samples.tolist() == [[51]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("rows", [1, 20_000])
def test_one_accent_is_decoded_wherever_it_lies(tmp_path, encoding, rows):
    for word in ["é", "°C", "5 €x", "Köln", "’s"][: 1 if rows > 1 else None]:
        text = "a,b\n" + "1,x\n" * rows + f"0,{word}\n"
        names = read(write(tmp_path / "d.csv", text.encode(encoding))).input_format.names
        assert f"b={word}" in names


def test_the_decimal_mark_settles_a_doubtful_number(tmp_path):
    path = write(tmp_path / "d.csv", "a\tb\n1,500\t2\n2,000\t0\n")
    assert read(path, decimal=",", range=(0, 2)).samples.tolist() == [[191, 255], [255, 0]]
    assert read(path, decimal=".", range=(0, 2000)).samples.tolist() == [[191, 0], [255, 0]]
    path = write(tmp_path / "d.csv", "level\n0,2\n0,4\n")
    assert read(path, decimal=",").samples.tolist() == [[51], [102]]


def test_each_sample_keeps_its_row(tmp_path):
    text = 'Title\n\na,note\n0.2,x\n,\n\n0.4,"two\nlines"\n# pause\n0.6,x\n'
    assert read(write(tmp_path / "d.csv", text)).rows.tolist() == [4, 7, 9]


def test_a_sample_that_equals_a_header_of_numbers_is_kept(tmp_path):
    path = write(tmp_path / "d.csv", "0,1\n0,0\n0,1\n1,1\n0,1\n")
    assert read(path, header=True).rows.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("", "#{}"), ("", "{}"), ("n", "{}"), ("CustomerID", "{}7"), ("at", "17000000{:02}")],
)
def test_row_numbers_keys_and_timestamps_are_no_inputs(tmp_path, heading, cell):
    rows = "".join(f"{cell.format(row)},0.2,0.{row % 2 * 4}\n" for row in range(20))
    path = write(tmp_path / "d.csv", (heading and heading + ",a,b\n") + rows)
    assert read(path).samples.tolist() == [[51, 0], [51, 102]] * 10
    assert read(path, trained_on(path)).samples.tolist() == [[51, 0], [51, 102]] * 10


def test_a_duration_and_a_recurring_id_are_inputs(tmp_path):
    rows = "".join(f"{row * 7 % 10 / 10},{row % 2}\n" for row in range(20))
    names = read(write(tmp_path / "d.csv", "time,sensor_id\n" + rows)).input_format.names
    assert names == ("time", "sensor_id")


def test_a_short_row_is_not_filled_as_if_its_last_cell_were_missing(tmp_path):
    path = write(tmp_path / "d.csv", "a,b,c\n0.2,0.4,1\n0,0.6,\n1,0\n0.2,0,1\n")
    assert "row 4 has 2 cells" in refusal(read, path, fill=True)


def test_blanks_after_a_closing_quote_are_padding(tmp_path):
    path = write(tmp_path / "d.csv", '"a" ,"b" \n"0.2"  ,"1" \n"0.4" ,"0"\n')
    assert read(path).samples.tolist() == [[51, 255], [102, 0]]


def test_a_wide_table_is_read_across_blocks_and_stray_rows(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (9000, 70))
    lines = [",".join(map(str, row)) for row in [range(70), *pixels.tolist()]]
    lines[8500:8500] = ["", lines[0], "# pause"]
    assert np.array_equal(read(write(tmp_path / "d.csv", "\n".join(lines))).samples, pixels)


def test_a_column_given_as_the_labels_is_never_an_input(tmp_path):
    path = write(tmp_path / "d.csv", "ring,kind,class\nyes,x,p\nno,y,e\nno,x,p\n")
    assert read(path, labels=f"{path}:kind").input_format.names == ("ring", "class=e", "class=p")
    model, copy = trained_on(path), write(tmp_path / "l.csv", "p\ne\np\n")
    for labels in (f"{path}:class", f"{path}:last", path, copy):
        assert "'class' is one of the model's inputs" in refusal(read, path, model, labels=labels)


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_missing_label_stays_missing_even_when_cells_are_filled(tmp_path, gap):
    path = write(tmp_path / "d.csv", f"a,target\n0.2,1.5\n0.4,{gap}\n0.6,2\n")
    np.testing.assert_array_equal(read(path, fill=True).labels, [1.5, np.nan, 2])


def test_reading_an_array_imports_no_table_library(tmp_path):
    path = write(tmp_path / "d.npy", np.zeros((2, 2), np.uint8))
    code = (
        "import sys, tritbm; tritbm.read_data(sys.argv[1]); "
        "print({'pandas', 'pyarrow', 'chardet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "set()\n"


def test_a_limit_counts_rows_whatever_a_frames_index_holds():
    frame = pd.DataFrame({"a": [0.2, 0.4, 0.6, 1]}, index=[0.0, 0.1, 0.2, 0.3])
    assert read(frame, limit=2).samples.tolist() == [[51], [102]]


@pytest.mark.parametrize(
    "dtype",
    [
        "M8[ns]",
        "datetime64[s, Europe/Oslo]",
        "m8[s]",
        "timestamp[s][pyarrow]",
        "duration[s][pyarrow]",
    ],
)
def test_a_break_is_found_in_every_type_of_time(dtype):
    moments = np.array([0, 1, 2, "NaT", 4, 5, 60, 61], "m8[s]")
    if not dtype.startswith(("m8", "duration")):
        moments = np.datetime64("2024-01-01") + moments
    times = pd.Series(moments)
    times = times.dt.tz_localize("UTC") if "Oslo" in dtype else times
    frame, said = pd.DataFrame({"at": times.astype(dtype), "a": np.arange(8) % 3}), []
    read_data(frame, None, DataOptions(window=2), said.append)
    assert any("breaks before row 7." in line for line in said)
