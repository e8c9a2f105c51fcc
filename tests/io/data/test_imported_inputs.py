"""Data for a network that was trained elsewhere, on numbers as they are."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from support.files import imported, read, refusal, trained_on, write
from tritbm.compression.bounding import bound_values
from tritbm.encoding import Column, InputFormat

RAW = replace(imported(3), input_format=InputFormat(raw=True))
COUNTS = np.array([[0, 51, 255], [1, 0, 102]])


def seen(path, network=RAW, **options):
    return network.input_values(read(path, network, **options).samples)


def calibrated(path, **options):
    data = read(path, RAW, **options)
    return bound_values(replace(RAW, input_format=data.input_format), data.samples)


@pytest.mark.parametrize("rows", [COUNTS * -1e6, COUNTS * 1.0, COUNTS - 9, COUNTS * 2, COUNTS > 0])
def test_floats_and_numbers_that_are_no_bytes_arrive_as_they_are(tmp_path, rows):
    assert np.array_equal(seen(write(tmp_path / "d.npy", rows)), rows)
    assert np.array_equal(RAW.to_samples(rows), rows)


def test_bytes_and_images_stand_for_0_to_1(tmp_path):
    assert np.array_equal(seen(write(tmp_path / "d.npy", COUNTS.astype(np.uint8))), COUNTS / 255)
    Image.fromarray(COUNTS[:1].astype(np.uint8)).save(tmp_path / "d.png")
    assert seen(tmp_path / "d.png").tolist() == [[0, 0.2, 1]]


@pytest.mark.parametrize(("name", "content"), [("d.npy", COUNTS), ("d.csv", "0,51,255\n1,0,102")])
def test_other_whole_numbers_wait_for_an_answer_that_is_then_kept(tmp_path, name, content):
    path = write(tmp_path / name, content)
    assert "`range=(0, 255)` or `as_is=True`" in refusal(read, path, RAW)
    assert np.array_equal(seen(path, as_is=True), COUNTS)
    assert np.array_equal(seen(path, range=(0, 255)), COUNTS / 255)

    as_bytes, as_they_are = calibrated(path, range=(0, 255)), calibrated(path, as_is=True)
    assert np.array_equal(read(path, as_bytes).samples, COUNTS)
    assert np.array_equal(as_bytes.to_bytes(COUNTS), as_bytes.to_bytes(COUNTS / 255))
    offset, gain = as_they_are.input_format.affine(3)
    assert np.allclose(offset + read(path, as_they_are).samples / gain, COUNTS, atol=1 / gain)


def test_python_asks_for_a_type_that_settles_them():
    assert "astype(np.uint8)" in refusal(RAW.transform, COUNTS)


def test_a_model_calibrated_on_small_floats_still_asks_and_reads_bytes_as_0_to_1(tmp_path):
    model = calibrated(write(tmp_path / "f.npy", COUNTS / 255))
    expected = model.to_bytes(COUNTS / 255)
    assert np.array_equal(model.to_bytes(COUNTS.astype(np.uint8)), expected)
    path = write(tmp_path / "d.npy", COUNTS)
    assert "as_is" in refusal(read, path, model)
    assert np.array_equal(read(path, model, range=(0, 255)).samples, expected)


def test_a_model_calibrated_on_numbers_of_that_size_need_not_ask(tmp_path):
    model = calibrated(write(tmp_path / "f.npy", np.vstack([COUNTS - 0.5, COUNTS + 0.5])))
    samples = read(write(tmp_path / "d.npy", COUNTS), model).samples
    assert np.array_equal(samples, model.to_bytes(COUNTS * 1.0))


def test_bytes_like_the_calibrations_own_numbers_bring_a_question_in_any_form(tmp_path):
    model, pixels = calibrated(write(tmp_path / "f.npy", COUNTS * 1.0)), np.uint8(COUNTS[:1])
    Image.fromarray(pixels).save(tmp_path / "d.png")
    for path in (tmp_path / "d.png", write(tmp_path / "d.npy", pixels)):
        assert "`as_is=True`" in refusal(read, path, model)
        assert np.array_equal(read(path, model, as_is=True).samples, model.to_bytes(pixels * 1.0))
    assert "astype(float)" in refusal(model.to_bytes, pixels)


def test_columns_are_matched_by_name(tmp_path):
    model = replace(RAW, input_format=InputFormat(raw=True, columns=tuple(map(Column, "abc"))))
    path = write(tmp_path / "d.csv", "c,a,b\n-300,1.5,2\n")
    assert seen(path, model).tolist() == [[1.5, 2, -300]]
    assert model.to_samples(pd.read_csv(path)).tolist() == [[1.5, 2, -300]]


def test_a_quantisers_level_is_the_number_of_edges_that_a_value_reaches():
    known = InputFormat.stepped([[-1, -np.inf], [0.4, np.inf]])
    rows = [[-1.01, -1e30], [-1, 0], [0.4, 1e30]]
    assert known.to_bytes(rows, 2).tolist() == [[0, 128], [128, 128], [255, 128]]
    assert known.clipped(np.array(rows)) == 0
    every_byte = np.arange(256, dtype=np.uint8).repeat(2).reshape(-1, 2)
    for rows in (every_byte, np.tile(every_byte, (2, 1))):
        assert np.array_equal(known.to_bytes(rows, 2)[:, 0], np.where(rows[:, 0] < 102, 128, 255))


def test_the_format_to_keep_has_the_range_and_the_names_that_were_read(tmp_path):
    path = write(tmp_path / "d.csv", "a,b,c\n0,8,16\n")
    model = replace(RAW, input_format=read(path, imported(3), range=(0, 16)).input_format)
    assert read(write(tmp_path / "l.csv", "c,a,b\n16,0,8\n"), model).samples.tolist() == [
        [0, 128, 255]
    ]


def test_bits_are_not_taken_for_dark_bytes(tmp_path):
    bits = np.eye(64, dtype=np.uint8)
    of_bytes = trained_on(write(tmp_path / "train.npy", 200 * bits))
    path = write(tmp_path / "d.npy", bits)
    for model in (of_bytes, replace(of_bytes, input_format=InputFormat(raw=True))):
        assert "only 0s and 1s" in refusal(read, path, model)
        assert np.array_equal(read(path, model, range=(0, 1)).samples, 255 * bits)
    assert "astype(bool)" in refusal(of_bytes.transform, bits)
