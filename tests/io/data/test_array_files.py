import gzip
import hashlib
import os
import pickle
import subprocess
import sys
import tracemalloc

import h5py
import hdf5storage
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.files import idx_bytes, idx_header, imported, read, refusal, trained_on, write
from support.models import random_network
from tritbm.io.data.labels import read_labels
from tritbm.io.data.reading import stream_data

IMAGES = np.random.default_rng(0).integers(0, 256, (5, 3, 4), np.uint8)
ROWS = IMAGES.reshape(5, 12)
LABELS = np.array([2, 0, 1, 1, 0])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("images-idx3-ubyte", idx_bytes(IMAGES)),
        ("images-idx3-ubyte.gz", idx_bytes(IMAGES)),
        ("unpacked-by-a-browser.gz.1", idx_bytes(IMAGES)),
        ("wide.idx", idx_bytes(IMAGES.astype(np.int32))),
        ("floats.idx", idx_bytes((ROWS / 255).astype(np.float32))),
        ("rows.npy", ROWS),
        ("rows.npy.gz", ROWS),
        ("images.npy", IMAGES),
        ("channel-first.npy", IMAGES[:, None]),
        ("channel-last.npy", IMAGES[..., None]),
        ("column-major.npy", np.asfortranarray(IMAGES)),
        ("column-major.npy.gz", np.asfortranarray(IMAGES)),
        ("int64.npy", ROWS.astype(np.int64)),
        ("whole-doubles.npy", ROWS.astype(float)),
        ("big-endian.npy", (ROWS / 255).astype(">f4")),
        ("half.npy", (ROWS / 255).astype(np.float16)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_to_save_the_same_images_gives_the_same_bytes(tmp_path, name, content):
    path = write(tmp_path / name, content)
    assert np.array_equal(read(path).samples, ROWS)
    assert np.array_equal(read(path, imported(12), limit=2).samples, ROWS[:2])


@pytest.mark.parametrize("shape", [(12,), (3, 4), (1, 12), (12, 1), (1, 3, 4)])
def test_one_sample_is_read_in_any_shape(tmp_path, shape):
    path = write(tmp_path / "one.npy", ROWS[0].reshape(shape))
    assert np.array_equal(read(path, imported(12)).samples, ROWS[:1])


def test_an_npz_gives_its_one_matrix_and_the_labels_beside_it(tmp_path):
    np.savez_compressed(tmp_path / "d.npz", X=IMAGES, y=np.eye(3)[LABELS], seed=7)
    data = read(tmp_path / "d.npz")
    assert np.array_equal(data.samples, ROWS)
    assert np.array_equal(data.labels, LABELS)
    assert read(tmp_path / "d.npz", find_labels=False).labels is None


def test_an_npz_of_two_splits_must_have_one_named(tmp_path):
    path = tmp_path / "mnist.npz"
    np.savez(path, x_train=IMAGES, y_train=LABELS, x_test=IMAGES[::-1], y_test=LABELS[::-1])
    assert "x_test (5×3×4)" in (message := refusal(read, path))
    assert f"{path}:x_train" in message
    data = read(f"{path}:x_test")
    assert np.array_equal(data.samples, ROWS[::-1])
    assert np.array_equal(data.labels, LABELS[::-1])
    assert "no array 'x'" in refusal(read, f"{path}:x")


@pytest.mark.parametrize("version", ["4", "5", "7.3"])
def test_a_mat_file_gives_its_samples_and_labels(tmp_path, version):
    variables = {"fea": ROWS.astype(float), "gnd": LABELS[:, None].astype(float)}
    if version == "7.3":
        hdf5storage.savemat(str(tmp_path / "d.mat"), variables, store_python_metadata=False)
    else:
        scipy.io.savemat(tmp_path / "d.mat", variables, format=version)
    data = read(tmp_path / "d.mat")
    assert np.array_equal(data.samples, ROWS)
    assert np.array_equal(data.labels, LABELS)


@pytest.mark.parametrize("save", [scipy.io.savemat, hdf5storage.savemat])
def test_matlab_logicals_and_cells_of_names_are_understood(tmp_path, save):
    names = np.array(["cat", "horse", "", "ox", "ox"], object)
    save(str(tmp_path / "d.mat"), {"data": {"x": ROWS > 99, "labels": names}})
    data = read(tmp_path / "d.mat", imported(12))
    assert np.array_equal(data.samples, 255 * (ROWS > 99))
    assert data.labels.tolist() == names.tolist()


def test_a_ragged_array_does_not_hide_the_others_in_an_hdf5_file(tmp_path):
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["x"], file["labels"] = ROWS, ["a", "b", "a", "b", "b"]
        file.create_dataset("events", (2,), h5py.vlen_dtype("i4"))[0] = [1, 2]
    data = read(tmp_path / "d.h5:x")
    assert np.array_equal(data.samples, ROWS)
    assert data.labels.tolist() == ["a", "b", "a", "b", "b"]


def test_a_sparse_matlab_matrix_is_read_as_dense(tmp_path):
    scipy.io.savemat(tmp_path / "d.mat", {"X": scipy.sparse.csc_matrix(ROWS / 255)})
    assert np.array_equal(read(tmp_path / "d.mat").samples, ROWS)


def test_samples_along_the_last_axis_are_pointed_out_and_then_read(tmp_path):
    path = write(tmp_path / "d.npy", np.moveaxis(IMAGES, 0, -1))
    assert "`samples_last=True`" in refusal(read, path, imported(12))
    assert np.array_equal(read(path, imported(12), samples_last=True).samples, ROWS)


def test_a_label_column_of_an_array_is_no_pixel(tmp_path):
    path = write(tmp_path / "d.npy", np.column_stack([ROWS, LABELS]))
    assert "`label_column`" in refusal(read, path, imported(12))
    data = read(path, imported(12), label_column="last")
    assert np.array_equal(data.samples, ROWS)
    assert np.array_equal(data.labels, LABELS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels-idx1-ubyte.gz", idx_bytes(LABELS.astype(np.uint8))),
        ("column.npy", LABELS[:, None].astype(float)),
        ("one-hot.npy", np.eye(3, dtype=bool)[LABELS]),
        ("text.npy", LABELS.astype("S1")),
        ("plain.txt", "2\n0\n1\n1\n0\n"),
        ("savetxt.txt", "".join(f"{label:.18e}\n" for label in LABELS)),
        ("row.csv", "2,0,1,1,0"),
        ("spaced.txt", "2 0 1 1 0\n"),
        ("header.csv", "\ufeffanswer\r\n2\r\n0\r\n\r\n1\r\n1\r\n0\r\n"),
        ("series.csv", ",0\n0,2\n1,0\n2,1\n3,1\n4,0\n"),
        ("kaggle.csv", "ImageId,Label\n1,2\n2,0\n3,1\n4,1\n5,0\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-4:] else "",
)
def test_labels_are_alike_from_any_kind_of_file(tmp_path, name, content):
    data, labels = write(tmp_path / "d.npy", ROWS), write(tmp_path / name, content)
    assert read(data, labels=labels).labels.tolist() == [2, 0, 1, 1, 0]
    assert read(data, labels=labels, limit=3).labels.tolist() == [2, 0, 1]


def test_a_first_label_that_occurs_once_is_not_taken_for_a_header(tmp_path):
    names = ["Ankle boot", "Bag", "Bag", "T-shirt", "Bag"]
    for header in ("", "label\n"):
        labels = write(tmp_path / "l.txt", header + "\n".join(names))
        assert read_labels(labels, 5).tolist() == names


def test_labels_among_several_columns_must_be_named(tmp_path):
    data = write(tmp_path / "d.npy", ROWS[:2])
    labels = write(tmp_path / "l.csv", "age,kind\n3,cat\n4,dog\n")
    assert "l.csv:COLUMN" in refusal(read, data, labels=labels)
    assert read(data, labels=f"{labels}:kind").labels.tolist() == ["cat", "dog"]
    assert read(data, labels=labels, label_column="kind").labels.tolist() == ["cat", "dog"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(LABELS[:4], "has 4 labels, but"), (LABELS + np.inf, "infinity"), (ROWS, "not labels")],
)
def test_unusable_labels_are_refused(tmp_path, labels, cause):
    data, path = write(tmp_path / "d.npy", ROWS), write(tmp_path / "l.npy", labels)
    assert cause in refusal(read, data, labels=path, limit=2)


def with_nan():
    rows = ROWS / 255
    rows[3, 6] = np.nan
    return rows


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.idx", idx_bytes(IMAGES)[:-1], "truncated"),
        ("long.idx", idx_bytes(IMAGES) + b"\0", "too long"),
        ("cut", gzip.compress(idx_bytes(IMAGES))[:-12], "truncated"),
        ("no-checksum", gzip.compress(idx_bytes(IMAGES))[:-8] + bytes(8), "CRC"),
        ("empty.npy", b"", "is empty"),
        ("pointer.npy", "version https://git-lfs.github.com/spec/v1", "does not begin as a .npy"),
        ("none.npy", np.zeros((0, 12)), "at least one sample"),
        ("complex.npy", ROWS * 1j, "real numbers"),
        ("nan.npy", with_nan(), "sample 4, column 7 is NaN"),
        ("narrow.npy", ROWS[:, :10], "10 values a sample, but the model takes 12"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, content, cause):
    message = refusal(read, write(tmp_path / name, content), imported(12))
    assert name in message
    assert cause in message


def test_a_pipe_is_refused_without_waiting_for_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "pipe or a device" in refusal(read, tmp_path / "pipe")


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path):
    marker = Marker(tmp_path / "ran")
    objects = np.array([marker, marker])
    np.savez(tmp_path / "d.npz", X=ROWS, settings=objects)
    assert np.array_equal(read(tmp_path / "d.npz").samples, ROWS)
    for path in (
        write(tmp_path / "d.npy", objects),
        write(tmp_path / "mnist.pkl.gz", pickle.dumps(marker)),
        f"{tmp_path / 'd.npz'}:settings",
    ):
        assert "never loaded" in refusal(read, path)
    assert "never loaded" in refusal(read_labels, tmp_path / "d.npy")
    assert not marker.path.exists()


@pytest.mark.parametrize("name", ["d.idx", "d.idx.gz", "d.npy", "d.csv.gz"])
def test_memory_does_not_grow_with_a_streamed_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tritbm.io.data.sources._BLOCK_ROWS", 50)
    tile = np.random.default_rng(0).integers(0, 10, (100, 200), np.uint8) * 25

    def peak(repeats):
        content = {
            "idx": idx_header((100 * repeats, 200)) + tile.tobytes() * repeats,
            "npy": np.tile(tile, (repeats, 1)),
            "csv": "".join(",".join(map(str, row)) + "\n" for row in tile) * repeats,
        }
        path = write(tmp_path / name, content[name[2:5]])
        tracemalloc.start()
        total = sum(int(part.samples.sum()) for part in stream_data(path, imported(200)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert total == repeats * int(tile.sum())
        return most

    assert peak(80) < peak(15) + 500_000  # The larger file holds 1,300,000 more values.


def test_features_from_npy_imports_no_heavy_reader(tmp_path):
    random_network(12, 3).save(tmp_path / "m.tritbm")
    write(tmp_path / "x.npy", ROWS)
    script = (
        "import sys, tritbm, tritbm_cli.loading as loading;"
        "loading.data.read_data('x.npy', tritbm.load('m.tritbm'));"
        "print({'scipy', 'h5py', 'PIL', 'pandas', 'torch', 'onnx', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"


def test_mnist_is_read_byte_for_byte(real_data):
    images = real_data / "mnist/t10k-images-idx3-ubyte.gz"
    data = read(images, labels=real_data / "mnist/t10k-labels-idx1-ubyte.gz")
    expected = gzip.decompress(images.read_bytes())[16:]
    assert hashlib.sha256(data.samples).digest() == hashlib.sha256(expected).digest()
    assert data.labels[:5].tolist() == [7, 2, 1, 0, 4]
    assert trained_on(images, limit=1).input_format.image_size == (28, 28)


def test_a_masked_value_is_missing_and_never_a_reading():
    values = np.ma.masked_equal([[0.2, 1], [-999, 0], [0.2, 0.4]], -999)
    assert "sample 2, column 1 is NaN" in refusal(read, values)
    assert read(values, fill=True).samples.tolist() == [[51, 255], [51, 0], [51, 102]]
    assert "NaN at [1, 0]" in refusal(imported(2).transform, values)
