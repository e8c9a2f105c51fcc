import json

import numpy as np
import pytest

import tritbm
from support.files import as_an_rbm_does, imported, read, refusal, trained_on, write
from tritbm.network import FloatNetwork

BITS = np.array([[0, 1, 1], [1, 0, 0]])
BYTES = np.array([[0, 51, 255], [1, 0, 102]], np.uint8)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_training_data_of_only_0_and_1_is_off_and_on(tmp_path, dtype):
    assert np.array_equal(read(write(tmp_path / "d.npy", BITS.astype(dtype))).samples, 255 * BITS)


@pytest.mark.parametrize("high", [255.5, -0.5, 256])
def test_data_in_no_usual_range_gets_a_scaling_unless_the_model_has_none(tmp_path, high):
    path = write(tmp_path / "d.npy", np.array([[0], [high / 5], [high]]))
    assert read(path).samples.ravel().tolist() == ([0, 51, 255] if high > 0 else [255, 204, 0])
    assert "`range`" in refusal(read, path, imported(1))


def test_a_dark_sample_is_read_alike_alone_and_among_others(tmp_path):
    model = trained_on(write(tmp_path / "train.npy", BYTES))
    dark = np.array([[1, 0, 1]], np.uint8)
    for rows in (dark, np.vstack([dark, BYTES])):
        assert read(write(tmp_path / "d.npy", rows), model).samples[0].tolist() == [1, 0, 1]
    assert read(write(tmp_path / "d.csv", "1,0,1"), model).samples.tolist() == [[1, 0, 1]]


def test_a_file_in_another_range_than_the_models_is_refused_until_it_is_given(tmp_path):
    as_bytes, as_floats = write(tmp_path / "b.npy", BYTES), write(tmp_path / "f.npy", BYTES / 255)
    for trained, later, given in [(as_bytes, as_floats, (0, 1)), (as_floats, as_bytes, (0, 255))]:
        assert "but the model takes" in refusal(read, later, trained_on(trained))
        assert np.array_equal(read(later, trained_on(trained), range=given).samples, BYTES)


def test_booleans_are_off_and_on_for_a_model_of_bytes(tmp_path):
    model = trained_on(write(tmp_path / "train.npy", BYTES))
    assert np.array_equal(read(write(tmp_path / "d.npy", BITS > 0), model).samples, 255 * BITS)


def test_a_model_trained_in_python_reads_arrays_by_their_type(tmp_path):
    model = FloatNetwork(imported(3).layers, input_format=as_an_rbm_does(BYTES / 255)[0])
    for rows in (BYTES, BYTES / 255):
        assert np.array_equal(read(write(tmp_path / "d.npy", rows), model).samples, BYTES)


def test_imported_weights_ask_whether_whole_0s_and_1s_are_bytes(tmp_path):
    for path in (write(tmp_path / "d.npy", BITS), write(tmp_path / "d.csv", "0,1,1\n1,0,0")):
        assert "`range=(0, 1)` or `range=(0, 255)`" in refusal(read, path, imported(3))
        assert np.array_equal(read(path, imported(3), range=(0, 1)).samples, 255 * BITS)
        assert np.array_equal(read(path, imported(3), range=(0, 255)).samples, BITS)


def test_the_range_is_inferred_once_from_the_whole_file_whatever_the_limit(tmp_path):
    rows = np.ones((20_000, 3), np.uint8)
    rows[-1] = 200
    path = write(tmp_path / "d.npy", rows)
    assert np.array_equal(read(path, imported(3)).samples, rows)
    assert np.array_equal(read(path, imported(3), limit=2).samples, rows[:2])


def test_the_inferred_range_is_reported(cli, tmp_path):
    np.savez("w.npz", W=np.ones((3, 2)), b=np.zeros(2))
    write(tmp_path / "d.npy", BYTES)
    assert (
        "read as values in 0…255" in cli("features", "w.npz", "d.npy", "--float", "-o", "f.npy").err
    )


def test_a_given_range_is_kept_for_later_files_and_for_python(tmp_path):
    model = trained_on(write(tmp_path / "d.npy", np.array([[0, 8, 16]])), range=(0, 16))
    later = np.array([[4, 1, 12.5]])
    assert read(write(tmp_path / "l.npy", later), model).samples.tolist() == [[64, 16, 199]]
    assert model.to_bytes(later).tolist() == [[64, 16, 199]]
    assert "0…16" in refusal(read, write(tmp_path / "l.npy", later + 9), model)


def test_scaling_is_fitted_for_each_column_and_clips_later_values(tmp_path):
    rows = np.array([[-10, 1000, 7], [10, 2000, 7], [-6, 1600, 7]])
    model = trained_on(write(tmp_path / "d.npy", rows), scale=True)
    later = np.array([[-6, 1600, 7], [-99, 9999, 7.2]])
    expected = [[51, 153, 0], [0, 255, 0]]
    assert read(write(tmp_path / "l.npy", later), model).samples.tolist() == expected
    assert model.to_bytes(later).tolist() == expected


def test_images_share_one_scaling(tmp_path):
    images = np.array([[[0, 1000], [200, 200]], [[0, 1000], [400, 200]]], np.uint16)
    samples = read(write(tmp_path / "d.npy", images), scale=True).samples
    assert samples.tolist() == [[0, 255, 51, 51], [0, 255, 102, 51]]


def test_the_scaling_reaches_every_later_command_and_the_manifest(cli, tmp_path):
    rows = np.array([[-10.0, 1000], [10, 2000], [-6, 1600]])
    write(tmp_path / "d.npy", rows)
    assert (
        cli("train", "d.npy", "--scale", "--hidden", 3, "--epochs", 0, "-o", "f.tritbm").status == 0
    )
    assert cli("compress", "f.tritbm", "-o", "m.tritbm").status == 0
    assert cli("features", "m.tritbm", "d.npy", "-o", "out.npy").status == 0
    by_hand = np.array([[0, 0], [255, 255], [51, 153]], np.uint8)
    expected = tritbm.load("m.tritbm").on_bytes().transform_fixed(by_hand)
    assert np.array_equal(np.load("out.npy"), expected)
    assert cli("export", "m.tritbm", "-o", "rtl").status == 0
    manifest = json.dumps(json.loads((tmp_path / "rtl/manifest.json").read_text()))
    assert '"offset": [-10.0, 1000.0]' in manifest
    assert '"gain": [12.75, 0.255]' in manifest


@pytest.mark.parametrize("spelling", ["-1,1", "-1:1", "-1..1", "-1-1", "-1.0, 1e0"])
def test_a_negative_range_is_taken_from_the_command_line(cli, tmp_path, spelling):
    np.savez("w.npz", W=np.array([[1.0], [0]]), b=np.zeros(1))
    write(tmp_path / "d.npy", np.array([[-1.0, 0], [1, 0]]))
    cli("features", "w.npz", "d.npy", "--float", "--range", spelling, "-o", "f.npy")
    assert np.allclose(np.load("f.npy").ravel(), [0.5, 1 / (1 + np.exp(-1))])


@pytest.mark.parametrize("flag", [("--range", "5,5"), ("--size", "40"), ("--size", "0x3")])
def test_a_malformed_flag_is_refused_with_an_example(cli, flag):
    assert "such as" in cli("features", "m.tritbm", "d.npy", "-o", "f.npy", *flag).refusal()
