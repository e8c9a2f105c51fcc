"""Python's door to the hardware does what the commands do, and speaks Python."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tritbm_sim
from support.models import random_network, random_rbms
from tritbm.encoding import InputFormat
from tritbm.encoding.ranges import Scaling
from tritbm.errors import InputError, speaking
from tritbm.layers import OutputScale
from tritbm_cli.dialect import Flags
from tritbm_hw import Accelerator
from tritbm_hw.search import Request

REGRESSOR = replace(
    random_network(3, 4, 1, head="int32", activation="relu", trits=2, levels=8),
    targets=("wear",),
    output_scale=OutputScale([40.0], [-3.0]),
    input_format=InputFormat(scaling=Scaling.between([-10, 0, 5], [10, 500, 6])),
)
READINGS = np.array([[-4.5, 120, 5.5], [8, 30, 5.1], [-10, 499, 5.9]])


def test_an_estimate_prints_as_the_commands_tables(cli):
    REGRESSOR.save("model.tritbm")
    np.save("data.npy", READINGS)
    done = cli("estimate", "model.tritbm", "--data", "data.npy", "--board", "icebreaker")
    found = Accelerator("model.tritbm", "icebreaker").estimate(READINGS)
    assert "lanes=[" in repr(found) == str(found)
    with speaking(Flags()):
        assert f"{found}\n" == done.out


def test_its_settings_give_the_same_design_again():
    holder = SimpleNamespace(network_=REGRESSOR)
    design = Accelerator(holder, lanes=np.int64(2), dsps=0, load_weights=True).design
    assert [(a.lanes, a.loaded, a.dsps) for a in design.folding.layers] == [
        (2, True, 0),
        (1, False, 0),
    ]
    assert Accelerator(REGRESSOR, **design.settings()).design.folding == design.folding


def test_the_manifest_turns_a_verified_regressors_packets_into_its_predictions(tmp_path):
    accelerator = Accelerator(REGRESSOR)
    manifest = accelerator.export(tmp_path).manifest
    quick = {"directed": False, "stress_cycles": 0}
    found = tritbm_sim.verify(accelerator, READINGS, tmp_path, "icarus", **quick)
    assert repr(found).startswith(f"PASSED: {tmp_path}")

    scale = manifest["output_scale"]
    wear = found.measured.outputs / scale["divisor"] * scale["scale"] + scale["offset"]
    assert manifest["targets"] == ["wear"]
    assert wear.ravel() == pytest.approx(REGRESSOR.transform(READINGS).ravel(), abs=0.2)
    assert (manifest["layers"][0]["gives"], manifest["layers"][0]["trits"]) == ("uint3", 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"lanes": 0}, "`lanes` must be a whole number"),
        ({"lanes": 2.5}, "`lanes` must be a whole number"),
        ({"taps": [1, 1, 1]}, "`taps` has 3 values"),
        ({"taps": 3, "in_bytes": 4}, "`in_bytes`"),
        ({"load_weights": 2}, "`load_weights` takes layer numbers"),
        ({"density": 20}, "`density` must be above 0 and at most 1"),
        ({"target_rate": "500k"}, "`target_rate` must be a number"),
        ({"clock": 0}, "`clock` must be a number"),
        ({"wired": True, "target_rate": 1e9}, "400 MHz at most. Lower `target_rate`"),
        ({"logits": True}, "Leave out `logits`"),
        ({"board": "pynq"}, "icebreaker"),
    ],
)
def test_a_refusal_names_the_keyword_and_no_flag(settings, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        Accelerator(REGRESSOR, **settings)
    assert "--" not in str(refusal.value)


def test_an_estimate_for_no_samples_is_refused():
    with pytest.raises(InputError, match="no samples"):
        Accelerator(REGRESSOR).estimate(READINGS[:0])


@pytest.mark.parametrize(("name", "value"), [("seed", -1), ("stress_cycles", 1e3)])
def test_verify_refuses_a_bad_count_by_name(name, value):
    with pytest.raises(InputError, match=f"`{name}` must be a whole number"):
        tritbm_sim.verify(Accelerator(REGRESSOR), READINGS, **{name: value})


def test_a_float_model_a_build_with_no_board_and_an_unknown_core_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"float weights.*`compress\(\)`"):
        Accelerator(random_rbms(4, 3))
    with pytest.raises(InputError, match="`board="):
        Accelerator(REGRESSOR).build(tmp_path)
    with pytest.raises(InputError, match="no 'woven' kind of core"):
        Request(kind="woven")
