import numpy as np
import pandas as pd
import pytest

from support.files import imported, read, refusal, trained_on, write

CLEAN = "a,b,c\n0.2,0.4,1\n0,0.6,0.8\n1,0.2,0\n"
BODY = CLEAN.removeprefix("a,b,c\n")
EXPECTED = [[51, 102, 255], [0, 153, 204], [255, 51, 0]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

AS_SAVED = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "blanks": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and no header": EUROPEAN.removeprefix("a;b;c\n"),
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": 'a,b,c\n"0,2","0,4",1\n0,"0,6","0,8"\n1,"0,2",0\n',
    "BOM and no header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Sensor export\n" + CLEAN,
    "title and no header": "Sensor export\n\n" + BODY,
    "title with a comma": "Sensor export, March 2024\n" + CLEAN,
    "title with a number": "2024\n" + CLEAN,
    "padded titles": "Sensor export,,\nMade,2024-03-01,\n,,\n" + CLEAN,
    "everything at once": "\ufeffMessung, März;;\r\n\r\n" + EUROPEAN.replace("\n", "\r\n;;\r\n"),
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "savetxt's header": "# " + CLEAN,
    "savetxt's header and blanks": "# " + CLEAN.replace(",", " "),
    "comments": "# made by hand\n" + CLEAN + "# end\n",
    "two files joined": CLEAN.replace("\n1,", "\na,b,c\n1,"),
    "pandas' index": ",a,b,c\n0,0.2,0.4,1\n1,0,0.6,0.8\n2,1,0.2,0\n",
    "pandas' index, saved again": "Unnamed: 0,a,b,c\n7,0.2,0.4,1\n3,0,0.6,0.8\n5,1,0.2,0\n",
    "pandas' numbered header": "0,1,2\n" + BODY,
    "pandas' defaults": ",0,1,2\n0,0.2,0.4,1\n1,0,0.6,0.8\n2,1,0.2,0\n",
    "R's row names": '"a","b","c"\n"1",0.2,0.4,1\n"2",0,0.6,0.8\n"3",1,0.2,0\n',
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": ("Größe in €\n" + CLEAN).encode("cp1252"),
    "two files joined, with BOMs": "\ufeff" + CLEAN.replace("\n1,", "\n\ufeffa,b,c\n1,"),
    "a version above decimal commas": "Version;1.2\n\n" + EUROPEAN,
    "a comment as wide as a sample": CLEAN.replace("\n1,", "\n# paused, then, resumed\n1,"),
    "a long preamble": "Device: X1\nRate,100\nGain,2\n\n" + CLEAN + "\n",
    "a comment with commas": "# made by a, b, c\n" + CLEAN,
    "a comment with a quote": '# 5" pipe\n' + CLEAN,
    "trailing delimiters below the header": "a,b,c\n" + BODY.replace("\n", ",\n"),
    "blanks and decimal commas": EUROPEAN.replace(";", " "),
    "indented blanks": "  " + CLEAN.replace(",", " ").replace("\n", " \n  "),
    "R's write.csv": '"","a","b","c"\n"1",0.2,0.4,1\n"2",0,0.6,0.8\n"3",1,0.2,0\n',
    "R's write.table": '"a" "b" "c"\n"x" 0.2 0.4 1\n"y z" 0 0.6 0.8\n"w" 1 0.2 0\n',
    "dates": "a,b,c,day\n" + BODY.replace("\n", ",31/01/2024\n"),
    "dates and no header": BODY.replace("\n", ",2024-01-31 08:00\n"),
    "a clock": "Time (s),a,b,c\n0,0.2,0.4,1\n0.5,0,0.6,0.8\n1,1,0.2,0\n",
    "a semicolon ends each line": BODY.replace("\n", ";\n"),
    "a row of units": CLEAN.replace("c\n", "c\n°C,kPa,m/s\n"),
    "headings over the names": "In,,Out\n" + CLEAN,
    "a logger's four rows": "TOA5,shed,CR6,1,os\n" + CLEAN.replace("c\n", "c\nV,V,V\n,Smp,Smp\n"),
    "a scope's settings": "a,b,c,Start,Step,\nVolt,Volt,Volt,-1,1e-5\n" + BODY.replace("\n", ",\n"),
    "LabVIEW": (
        "Samples,3,3,3\n***End***,,,,\nX_Value,a,b,c,Comment\n," + BODY.replace("\n", "\n,")
    )
    .removesuffix(",")
    .replace(",", "\t"),
    "JSON Lines": '{"a":0.2,"b":0.4,"c":1}\n\n{"c":0.8,"a":0,"b":0.6}\n{"a":1,"b":"0.2","c":0}',
    "an id and a label": "ID,a,Label,b,c\nx1,0.2,7,0.4,1\nx2,0,3,0.6,0.8\nx3,1,7,0.2,0\n",
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, form):
    path = write(tmp_path / "d.csv", AS_SAVED[form])
    model = trained_on(write(tmp_path / "clean.csv", CLEAN))
    assert read(path).samples.tolist() == EXPECTED
    assert read(path).input_format.names in (None, ("a", "b", "c"))
    assert read(path, model).samples.tolist() == EXPECTED
    assert read(path, imported(3)).samples.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Title\n\na,b,c\n1,0,1\n0,,1\n", "row 5, column 2 ('b') is empty"),
        ("1,,0\n0,1,1\n", "row 1, column 2 is empty"),
        (",1,0\n0,1,1\n1,1,1\n", "row 1, column 1 is empty"),
        ("1,0,1\n0,1,\n", "row 2, column 3 is empty"),
        ("a,b\nyes,red\nno,\n", "row 3, column 2 ('b') is empty"),
        ("a,b\n1,0\n1O,1\n0,0\n", "row 3, column 1 ('a') holds '1O'"),
        ("a,b\n10%,0\n20%,1\n", "holds '10%', not a plain number"),
        ("a,b\n1,0\nNaN,1\n", "row 3, column 1 ('a') is missing ('NaN')"),
        ("a,b\n1,0\n-nan(ind),1\n", "is missing ('-nan(ind)')"),
        ("a,b\n1," + "x" * 140_000 + "\n0,y\n", "a cell of over 131,072 characters"),
        ("1,0,1\n0,1\n1,1,0\n", "row 2 has 2 cells"),
        ("1,0\n0,1,1\n1,1,0\n", "row 1 has 2 cells"),
        ("1,0,1\n0,1,1,1\n1,1,0\n", "row 2 has 4 cells"),
        ("a,b\n1O,red\n2,red\n3,blue\n4,red\n", "row 2, column 1 ('a') holds '1O'"),
        ("My,title\na,b\n1,0\n0,1\n", "`skip_rows=0` or `skip_rows=1`"),
        ("温度,湿度、\n1,0\n0,1\n".encode("shift_jis"), "save it as UTF-8"),
        ("a,b\n" + "".join(f"{n}% wet,1\n" for n in range(15)) * 2, "a unit in each cell"),
        ("a,b\n24.0℃,1\n25.5℃,0\n", "holds '24.0℃'"),
        ("site,a\nx,0.2\ny,0.4\nAverage,0.3\n", "row 4, column 1 ('site') holds 'Average'"),
        ("a\tb\n1,500\t2\n12,000\t3\n", "decimals or for thousands"),
        ("id,a\n1,0.5\n2,0.25\nTotal,0.75\n", "row 4, column 1 ('id') holds 'Total'"),
        ("a,b,a\n1,0,1\n", "more than one column called 'a'"),
        ("a,,c\n1,0,1\n", "column 2 of"),
        ('a,b\n1,"x\n0,y\n1,"y"\n0,x\n', "row 2 has an unclosed quote"),
        ('a,b\n1,"x\n' + "0,y\n" * 40_000, "row 2 has an unclosed quote"),
        ("a;b\n" + "1;0\n" * 1200 + "1.234;0\n", "decimals or for thousands"),
        ("a,b\n" + "1,0\n" * 1200 + "1,0,,1\n", "row 1,202 has 4 cells"),
        ("0,1\n" + "-0.5,1.5\n2.5,0.5\n" * 3, "`header=True`"),
        ("a,b\nERR,ERR\n1,0\n0,1\n", "row 2, column 1 ('a') holds 'ERR'"),
        ('a,b\n1,x\n0,y\n1,"x\n0,y\n', "row 4 has an unclosed quote"),
        ("id,a,b\n1,10,7\n2,20,8\n,30,15\n", "row 4, column 1 ('id') begins a row of the"),
        ("a,b\n1,9\n2,8\n4,7\n6,5\n13,29\n", "row 6, column 1 ('a') begins a row of the"),
        ("id,a\n1,10\n2,20\nAverage,15\n", "holds 'Average'"),
        ("a,b\n1,NA\n0,NA\n1,0.5\n", "row 2, column 2 ('b') is missing ('NA')"),
        ("a,b\nyes,1\nNA,0\nno,1\n", "row 3, column 1 ('a') is missing ('NA')"),
        ("a,b\n1,#DIV/0!\n0,0.5\n", "is missing ('#DIV/0!')"),
        ("a,b\n1,0.5 kg\n0,0.7 kg\n", "holds '0.5 kg'"),
        ("a,b\n1,inf\n0,1\n", "is infinite"),
        ("a,b\n" + "1,0\n" * 1200 + "1,0,1,1\n", "row 1,202 has 4 cells"),
        ("400,410\n0.5,0.1\n0.2,0.3\n0.1,0.9\n", "`header=True`"),
        ("2019,2020,2021\n3000,20,7\n1,2500,4000\n", "`header=True`"),
        ("id,400,410\n1,0.5,0.1\n2,0.2,0.3\n", "`header=True`"),
        ("level\n0,5\n0,25\n", "`decimal=','`"),
        ("% iris\n\n@RELATION iris\n@data\n1,0\n", "ARFF"),
        ('[{"a": 1}, {"a": 0}]', "a JSON document"),
        ('{"a": [1, 0], "b": [0, 1]}', "holds several values"),
        ("1 1:0.5 2:0.1\n0 1:0.2 3:1\n", "LIBSVM"),
        ("| a | b |\n| --- | --- |\n| x | y |\n", "Markdown"),
        (bytes(range(256)), "neither text"),
        ("a,b\n", "no samples"),
        ("\n,,\n", "no rows"),
        ("0,1,2\n3,4,5\n", "`header=True` or `header=False`"),
        ("name,a\n" + "".join(f"{row}th,yes\n" for row in range(20)), "`ignore_columns`"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, cause):
    assert cause in refusal(read, write(tmp_path / "d.csv", text))


def test_an_empty_cell_far_down_a_file_gets_its_own_row_number(tmp_path):
    path = write(tmp_path / "d.csv", "7,9\n" * 20_000 + "7,\n")
    assert "row 20,001, column 2 is empty" in refusal(read, path)


@pytest.mark.parametrize("limit", [None, 3, 35_000])
def test_blank_lines_count_as_rows_in_every_block_of_a_long_file(tmp_path, limit):
    values = np.random.default_rng(0).integers(0, 256, (70_000, 2))
    path = write(tmp_path / "d.csv", "a,b\n" + "".join(f"{a},{b}\n\n" for a, b in values.tolist()))
    data = read(path, imported(2), range=(0, 255), limit=limit)
    assert np.array_equal(data.samples, values[:limit])
    assert np.array_equal(data.rows, np.arange(2, 140_002, 2)[:limit])


def test_a_row_of_empty_cells_is_no_sample_even_if_gaps_are_filled(tmp_path):
    data = read(write(tmp_path / "d.csv", "a,b\n0.2,1\n,\nNA,0.4\n0.2, \n"), fill=True)
    assert data.rows.tolist() == [2, 4, 5]
    assert data.samples.tolist() == [[51, 255], [51, 102], [51, 102]]


@pytest.mark.parametrize("name", ["C:\\Export", "room\xa0name", "kind (a+b) #"])
def test_a_repeated_header_over_words_is_skipped_whatever_signs_it_has(tmp_path, name):
    path = write(tmp_path / "d.csv", f"{name},wet\nhall,yes\nshed,no\n" * 2)
    assert read(path).rows.tolist() == [2, 3, 5, 6]


def test_the_header_flags_settle_a_doubtful_first_row(tmp_path):
    path = write(tmp_path / "d.csv", "0,1,2\n3,4,5\n")
    assert read(path, header=False).samples.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert read(path, header=True).samples.tolist() == [[3, 4, 5]]


@pytest.mark.parametrize(
    "text",
    ['a,b\n"1,000.5",1\n"3,000.5",2\n', "a;b\n1.000,5;1\n3.000,5;2\n", "a;b\n1 000,5;1\n3 000,5;2"],
)
def test_thousands_separators_are_read_where_the_decimal_mark_is_plain(tmp_path, text):
    data = read(write(tmp_path / "d.csv", text), range=(0, 3000.5))
    assert data.samples.tolist() == [[85, 0], [255, 0]]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("name", ["label", "Class", "target"])
def test_a_plainly_named_label_never_becomes_a_pixel(tmp_path, name, index):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 64))
    frame = pd.DataFrame(pixels).assign(**{name: [3, 1, 4, 1, 5, 9]})
    frame.to_csv(tmp_path / "d.csv", index=index)
    data = read(tmp_path / "d.csv")
    assert np.array_equal(data.samples, pixels)
    assert data.labels.tolist() == [3, 1, 4, 1, 5, 9]


@pytest.mark.parametrize("column", ["first", "1", "0", "-3"])
def test_a_label_column_without_a_header_is_named_by_its_place(tmp_path, column):
    data = read(write(tmp_path / "d.csv", "cat,9,200\nox,0,17\n"), label_column=column)
    assert data.samples.tolist() == [[9, 200], [0, 17]]
    assert data.labels.tolist() == ["cat", "ox"]


def test_ignored_columns_may_hold_anything(tmp_path):
    path = write(tmp_path / "d.csv", 'note,a,"x, y",b\n"two\nlines",9,,200\n,0,?,17\n')
    samples = read(path, ignore_columns=["note", "x, y"]).samples
    assert samples.tolist() == [[9, 200], [0, 17]]
    assert "'note'" in refusal(read, path, ignore_columns=["notte,b"])


FACTS = "outlook,windy,humid,legs,class\nsun,no,1,4,p\nrain,Yes,0,2,e\nSUN,no,0,4,e\nsun,y,1,0,p\n"
UNITS = ("outlook=rain", "outlook=sun", "windy", "humid", "legs=0", "legs=2", "legs=4")
ENCODED = [
    [0, 1, 0, 1, 0, 0, 1, 0, 1],
    [1, 0, 1, 0, 0, 1, 0, 1, 0],
    [0, 1, 0, 0, 0, 0, 1, 1, 0],
    [0, 1, 1, 1, 1, 0, 0, 0, 1],
]


def test_a_yes_no_column_gets_one_unit_and_a_category_gets_one_each(tmp_path):
    data = read(write(tmp_path / "d.csv", FACTS))
    assert data.input_format.names == (*UNITS, "class=e", "class=p")
    assert np.array_equal(data.samples, 255 * np.array(ENCODED))


def test_a_named_label_column_is_no_unit_and_is_found_again_later(tmp_path):
    path = write(tmp_path / "d.csv", FACTS.replace("class", "species"))
    model = trained_on(path, label_column="species")
    assert model.input_format.names == UNITS
    assert read(path, model).labels.tolist() == ["p", "e", "e", "p"]
    assert "one of the model's inputs" in refusal(read, path, model, label_column="windy")
    assert "out of `inputs`" in refusal(read, path, label_column="legs", inputs="windy,legs")


def test_later_files_are_matched_by_column_name(tmp_path):
    model = trained_on(write(tmp_path / "d.csv", FACTS))
    later = write(
        tmp_path / "l.csv", "Legs;class;extra;humid;windy;outlook\n2,0;e;;false;TRUE;Rain"
    )
    assert np.array_equal(read(later, model).samples, 255 * np.array(ENCODED[1:2]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FACTS.replace("windy", "wind"), "no column 'windy'. Its nearest are 'wind'"),
        (FACTS.replace("rain", "snow"), "row 3, column 1 ('outlook') holds 'snow'"),
        (FACTS.replace("Yes", "maybe"), "must be yes or no"),
    ],
    ids=["column", "category", "flag"],
)
def test_what_the_model_has_not_seen_is_refused(tmp_path, text, cause):
    model = trained_on(write(tmp_path / "d.csv", FACTS))
    assert cause in refusal(read, write(tmp_path / "l.csv", text), model)


def test_letters_that_both_look_like_no_stay_two_categories(tmp_path):
    names = read(write(tmp_path / "d.csv", "odour,gene\nf,Aa\nn,AA\nf,AA\n")).input_format.names
    assert names == ("odour=f", "odour=n", "gene=AA", "gene=Aa")


def test_a_count_among_0_1_columns_does_not_dim_them(tmp_path):
    data = read(write(tmp_path / "d.csv", "hair,eggs,legs\n1,0,4\n0,1,2\n"))
    assert data.samples.tolist() == [[255, 0, 0, 255], [0, 255, 255, 0]]


def test_measurements_are_scaled_beside_categories(tmp_path):
    path = write(tmp_path / "d.csv", "kind,mass,ok\nb,1000,yes\na,2000,yes\nb,1200,yes\n")
    expected = [[0, 255, 0, 255], [255, 0, 255, 255], [0, 255, 51, 255]]
    assert read(path, scale=True).samples.tolist() == expected
    assert trained_on(path, scale=True).to_bytes(pd.read_csv(path)).tolist() == expected


def test_numbers_can_be_declared_categorical(tmp_path):
    path = write(tmp_path / "d.csv", "zip,x\n900,0.2\n10115,1\n")
    assert read(path, categorical=["zip"]).input_format.names == ("zip=900", "zip=10115", "x")


def test_an_array_for_a_tables_model_holds_its_columns_or_its_units(tmp_path):
    columns = write(tmp_path / "c.npy", np.array([[7, 0.2], [3, 1]]))
    model = trained_on(columns, categorical=["first"])
    units = write(tmp_path / "u.npy", np.array([[0, 1, 0.2], [1, 0, 1]]))
    for path in (columns, units):
        assert read(path, model).samples.tolist() == [[0, 255, 51], [255, 0, 255]]


def test_odd_column_names_are_kept_as_they_are(tmp_path):
    path = write(tmp_path / "d.csv", '<script>,a ∧ b,"say ""x"", y"\nyes,no,no\nno,yes,no\n')
    assert read(path).input_format.names == ("<script>", "a ∧ b", 'say "x", y')


def test_a_header_of_x_y_z_is_not_a_row_of_yes_and_no(tmp_path):
    for body in ("0,0,0\n0,1,1\n", "no,no,no\nno,yes,yes\n"):
        data = read(write(tmp_path / "d.csv", "x,y,z\n" + body))
        assert data.input_format.names == ("x", "y", "z")
        assert data.samples.tolist() == [[0, 0, 0], [0, 255, 255]]


def test_a_column_called_y_above_yes_and_no_is_a_name(tmp_path):
    model = trained_on(write(tmp_path / "d.csv", "x,y\nyes,no\nyes,yes\n"))
    assert model.input_format.names == ("x", "y")
    assert read(write(tmp_path / "l.csv", "y,x\ny,n\n"), model).samples.tolist() == [[0, 255]]


def test_a_first_row_of_0_and_1_above_yes_and_no_is_a_sample(tmp_path):
    assert len(read(write(tmp_path / "d.csv", "1,0\nyes,no\nno,yes\n")).samples) == 3


def test_a_single_column_may_have_a_title_and_may_repeat_its_first_word(tmp_path):
    data = read(write(tmp_path / "d.csv", "Tank 4\nlevel\n0.2\n0.4\n"))
    assert (data.input_format.names, data.rows.tolist()) == (("level",), [3, 4])
    assert read(write(tmp_path / "d.csv", "cat\ndog\ncat\n")).rows.tolist() == [1, 2, 3]


def test_codes_that_look_like_numbers_are_kept_as_written(tmp_path):
    path = write(tmp_path / "d.csv", "zip,version\n01234,1.10\n1234,1.1\n")
    names = read(path, categorical=["zip,version"]).input_format.names
    assert names == ("zip=1234", "zip=01234", "version=1.1", "version=1.10")


def test_a_table_of_words_without_a_header_loses_no_row(tmp_path):
    assert len(read(write(tmp_path / "d.data", "p,x,s\ne,x,w\np,b,s\n")).samples) == 3
