"""Training under a fan-in, and for a wired core of a given size."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import tritbm
from tritbm.encoding import InputFormat
from tritbm.encoding.image_size import ImageSize
from tritbm.errors import InputError
from tritbm.learn.pruning import allowed_wires, strongest
from tritbm.learn.wired.layout import InputBits, input_places, place_units
from tritbm_hw import Accelerator, wired_room


def fan_ins(network):
    return [int(np.count_nonzero(layer.codes, axis=0).max()) for layer in network.layers]


def ring(count=1200):
    X = np.random.default_rng(0).uniform(-1, 1, (count, 3)) * [10, 500, 1] + [20, 0, 0]
    return X, np.hypot((X[:, 0] - 20) / 10, X[:, 1] / 500)


def core_luts(network, lut_inputs=4):
    accelerator = Accelerator(network, wired=True, lut_inputs=lut_inputs)
    return accelerator.estimate().resources.luts


def test_pruning_is_gradual_and_ends_halfway():
    assert [allowed_wires(88, 8, share) for share in (0, 0.25, 0.5, 1)] == [88, 18, 8, 8]


def test_a_wire_regrows_only_when_clearly_stronger():
    latent, wired = np.array([[1, -1.05, 0], [1, -1.2, 0]]), np.array([[True, False, False]] * 2)
    assert strongest(latent, wired, 1).argmax(axis=1).tolist() == [0, 1]


def test_steps_split_the_readings_evenly_and_between_values():
    samples = np.column_stack([np.arange(200), np.arange(200) % 2 * 255]).astype(np.uint8)
    bits = InputBits.at_quantiles(samples, 3)
    assert (bits.inputs.tolist(), bits.first_bytes.tolist()) == ([0, 0, 0, 1], [50, 100, 150, 128])
    (layer,) = bits.layers()
    assert (layer.forward(samples / 255) == bits.of((samples / 255).astype(np.float32)).T).all()


def test_units_of_an_image_read_nearby_pixels_and_are_in_order():
    places = input_places(InputFormat(image_size=ImageSize(30, 30)), 900)
    own, sources = place_units(places, np.ones(900), 50, 9, np.random.default_rng(0))
    assert np.abs(places[sources] - own[:, None]).max() <= 10
    assert (np.diff(own[:, 0]) >= 0).all()


@pytest.mark.parametrize("epochs", [0, 25])
def test_fan_in_limits_the_hidden_units_alone(epochs):
    X, y = load_digits(return_X_y=True)
    result = tritbm.fit(X, y, hidden=[64], fan_in=6, bits=2, epochs=epochs, verbose=False)
    hidden, classes = fan_ins(result.network)
    assert hidden == 6 < classes
    assert not epochs or result.metrics.accuracy > 0.9


def test_a_wired_classifier_learns_a_curved_boundary_within_its_luts():
    X, radii = ring()
    result = tritbm.fit(X, radii > 0.7, luts=1500, epochs=40, verbose=False)
    assert result.metrics.accuracy > 0.93
    assert fan_ins(result.network)[:2] == [1, 9]
    assert 500 < core_luts(result.network) <= 1500
    assert (tritbm.extract_rules(result.network).predict(X) == result.predict(X)).all()


@pytest.mark.parametrize(("trits", "largest_code"), [(None, 4), (1, 1)])
def test_a_classifier_for_six_inputs_fills_its_luts_with_units_of_one_table(trits, largest_code):
    X, y = load_digits(return_X_y=True)
    settings = {"trits": trits, "steps": 1, "warp": 0.05, "epochs": 16, "verbose": False}
    result = tritbm.fit(X.reshape(-1, 8, 8), y, luts=700, lut_inputs=6, **settings)
    units, votes = result.network.layers[-2:]
    assert result.metrics.accuracy > 0.85
    assert (fan_ins(result.network)[-2], np.abs(units.codes).max()) == (6, largest_code)
    assert votes.trits == 1
    assert 550 < core_luts(result.network, 6) <= 700


def test_a_wired_regressor_of_two_layers():
    X, radii = ring()
    settings = {"hidden": [120, 80], "fan_in": 5, "epochs": 40, "verbose": False}
    result = tritbm.fit(X, 1000 + 50 * radii, wired=True, **settings)
    assert result.metrics.r2 > 0.9
    assert fan_ins(result.network)[:3] == [1, 5, 5]
    assert (tritbm.extract_rules(result.network).predict(X) == result.predict(X)).all()


def test_a_reading_gets_steps_beside_many_flags():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["yes", "no"], (300, 12))).add_prefix("flag ")
    table["volts"] = rng.normal(size=300)
    result = tritbm.fit(table, table["volts"].to_numpy() > 1, luts=3000, epochs=0, verbose=False)
    assert result.network.layers[0].codes[-1].sum() > 5


def test_a_wired_detector_fits_and_flags_the_unusual():
    level = np.random.default_rng(0).uniform(0, 1, (1000, 1))
    result = tritbm.fit(level * [1, 2, -3], luts=4000, epochs=30, verbose=False)
    assert core_luts(result.network) <= 4000
    assert result.predict(np.array([[0.5, 1, -1.5], [0.9, 0.2, -1.5]])).tolist() == [1, -1]


@pytest.mark.parametrize("lut_inputs", [4, 6])
def test_a_detector_is_sized_with_its_decoder(lut_inputs):
    level = np.random.default_rng(0).uniform(0, 1, (600, 1))
    settings = {"luts": 2500, "lut_inputs": lut_inputs, "epochs": 2, "verbose": False}
    network = tritbm.fit(level * [1, 2, -3], **settings).network
    assert 1000 < core_luts(network, lut_inputs) <= 2500


def test_a_board_sets_the_size(cli):
    X, radii = ring(4000)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "far": radii > 0.7}).to_csv("t.csv", index=False)
    common = "fit", "t.csv", "--label-column", "far", "-o", "m.tritbm", "--epochs", 1
    assert cli(*common, "--wired", "--board", "icebreaker").status == 0
    assert cli("estimate", "m.tritbm", "--wired", "--board", "icebreaker").status == 0
    assert "4 inputs, not 6" in cli(*common, "--lut-inputs", 6, "--board", "ulx3s").refusal()
    assert wired_room("icebreaker") < wired_room("ulx3s-12f") < wired_room("ulx3s")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"luts": 20}, "room for 20"),
        ({"luts": 900, "hidden": [400]}, "room for 900"),
        ({"wired": True, "input_bits": 4}, "single bits"),
        ({"lut_inputs": 5}, "must be 4 or 6"),
        ({"fan_in": 0}, "`fan_in` must be"),
    ],
)
def test_what_cannot_be_is_refused(settings, message):
    X, radii = ring(200)
    with pytest.raises(InputError, match=message):
        tritbm.fit(X, radii > 0.7, verbose=False, **settings)
