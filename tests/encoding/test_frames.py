import io

import numpy as np
import pandas as pd
import pytest

import tritbm
from support.files import as_an_rbm_does, imported, read, refusal, trained_on, write
from tritbm.encoding import Column, ImageSize, InputFormat, Scaling, ValueRange
from tritbm.layers import FloatLayer
from tritbm.network import FloatNetwork

TABLE = "colour,ripe,soft,seeds,sugar\nred,yes,True,2,0.2\ngreen,no,False,0,1\nred,no,True,2,0\n"
NAMES = ("colour=green", "colour=red", "ripe", "soft", "seeds=0", "seeds=2", "sugar")
BYTES = [[0, 255, 255, 255, 0, 255, 51], [255, 0, 0, 0, 255, 0, 255], [0, 255, 0, 255, 0, 255, 0]]


@pytest.fixture
def frame():
    return pd.read_csv(io.StringIO(TABLE))


@pytest.mark.parametrize(
    "convert", [lambda f: f, pd.DataFrame.convert_dtypes, lambda f: f.astype(object)]
)
def test_a_frame_is_encoded_as_its_csv_is(tmp_path, frame, convert):
    found, samples = as_an_rbm_does(convert(frame))
    from_file = read(write(tmp_path / "d.csv", TABLE))
    assert found.names == from_file.input_format.names == NAMES
    assert samples.tolist() == from_file.samples.tolist() == BYTES


def test_a_saved_model_matches_a_later_frame_by_name(tmp_path, frame):
    trained_on(write(tmp_path / "d.csv", TABLE)).save(tmp_path / "m.tritbm")
    later = frame.iloc[::-1, ::-1].assign(extra="x")
    assert tritbm.load(tmp_path / "m.tritbm").to_bytes(later).tolist() == BYTES[::-1]


def test_a_missing_value_or_column_is_named(frame):
    found, _ = as_an_rbm_does(frame)
    assert "no column 'ripe'" in refusal(found.to_bytes, frame.drop(columns="ripe"), 7)
    frame.loc[1, "colour"] = None
    assert "row 2, column 1 ('colour') is empty" in refusal(as_an_rbm_does, frame)


def test_a_frame_of_numbers_follows_the_type_rule():
    frame = pd.DataFrame({"a": [0, 200], "b": [7, 100]})
    assert as_an_rbm_does(frame.astype(np.uint8))[1].tolist() == [[0, 7], [200, 100]]
    assert as_an_rbm_does(frame / 200)[1].tolist() == [[0, 9], [255, 128]]
    assert as_an_rbm_does(frame)[1].tolist() == [[0, 0], [255, 255]]


def test_a_categorical_dtype_makes_categories_of_numbers():
    frame = pd.DataFrame({"zip": pd.Categorical([10115, 900]), "x": [0.2, 1]})
    assert as_an_rbm_does(frame)[0].names == ("zip=900", "zip=10115", "x")


def test_images_in_python_are_resized_as_the_training_images_were(tmp_path):
    images = np.kron(np.array([[[10, 20], [30, 40]]], np.uint8), np.ones((3, 3), np.uint8))
    model = trained_on(write(tmp_path / "d.npy", images), size=(2, 2))
    assert model.to_bytes(images).tolist() == [[10, 20, 30, 40]]


@pytest.mark.parametrize(
    "kept",
    [
        InputFormat(columns=(Column("a"),)),
        InputFormat(scaling=Scaling((0, 0), (1, 1))),
        InputFormat(image_size=ImageSize(2, 2)),
    ],
)
def test_a_format_of_another_width_does_not_fit_a_model(kept):
    assert "but the model 3" in refusal(FloatNetwork, imported(3).layers, input_format=kept)


@pytest.mark.parametrize("dtype", [float, np.uint8])
@pytest.mark.parametrize("step", ["compress", "finetune"])
def test_an_imported_network_keeps_the_names_of_the_frame_that_it_is_fitted_to(step, dtype):
    values = np.random.default_rng(0).integers(0, 256, (200, 2)).astype(dtype)
    frame, larger = pd.DataFrame(values, columns=["a", "b"]), values.argmax(axis=1)
    layer = FloatLayer(np.eye(2), np.zeros(2), "identity")
    imported = tritbm.FloatNetwork([layer], classes=[0, 1], input_format=InputFormat(raw=True))
    if step == "compress":
        network = tritbm.compress(imported, frame)
    else:
        network = tritbm.DBNClassifier(imported, epochs=0).fit(frame, larger).network_
    assert np.mean(network.predict(frame[["b", "a"]]) == larger) > 0.95
    assert (network.to_bytes(frame) == network.to_bytes(values)).all()


@pytest.mark.parametrize(("low", "high", "middle"), [(0, 255, 51), (-5, 20, 0)])
def test_a_yes_in_an_array_is_fully_on_as_in_a_frame(tmp_path, low, high, middle):
    known = InputFormat(ValueRange(low, high), columns=(Column("heat"), Column("on", "flag")))
    frame = pd.DataFrame({"heat": [middle, high], "on": ["yes", "no"]})
    for values in (frame, [[middle, 1], [high, 0]]):
        assert known.to_bytes(values, 2).tolist() == [[51, 255], [255, 0]]
    model = FloatNetwork([FloatLayer(np.eye(2), np.zeros(2))], input_format=known)
    from_file = tritbm.read_data(write(tmp_path / "d.npy", np.array(values)), model)
    assert from_file.samples.tolist() == [[51, 255], [255, 0]]
