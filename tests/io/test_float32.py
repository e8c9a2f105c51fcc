"""An export takes float32, so it refuses a model whose readings that would blur."""

from dataclasses import replace

import numpy as np
import pytest

from support.models import random_network
from tritbm.encoding import Column, InputFormat, Scaling
from tritbm.encoding.fitting import fit_curves
from tritbm.errors import InputError
from tritbm.io.float32 import require_float32
from tritbm.io.onnx_export import to_onnx
from tritbm_hw import export_c

NOISE = np.random.default_rng(0).normal(size=(500, 1))
BLURRED = {
    "a crystal's hertz": 1e7 + 0.3 * NOISE,
    "a latitude within metres": 52.52 + 2e-5 * NOISE,
    "a count past 2^24": np.rint(1e9 + 50 * NOISE),
}
HELD = {
    "pascals": 101_325.1 + 40 * NOISE,
    "a 24-bit converter's counts": np.rint(8e6 + 5 * NOISE),
    "floats from the start": np.float32(1000.1 + 1e-3 * NOISE).astype(float),
    "a heavy tail": np.exp(4 * NOISE),
    "a constant": 0 * NOISE + 0.1,
}


def formats(values):
    curved = InputFormat(scaling=fit_curves(values), columns=(Column("hertz"),))
    lined = replace(curved, scaling=Scaling.between(values.min(axis=0), values.max(axis=0)))
    return curved, curved.reserving_ends(), lined


@pytest.mark.parametrize("values", BLURRED.values(), ids=BLURRED)
def test_a_blurred_column_is_refused_and_the_advice_works(tmp_path, values):
    for known in formats(values):
        network = replace(random_network(1, 2), input_format=known)
        with pytest.raises(InputError, match="'hertz' varies too little"):
            to_onnx(network)
        with pytest.raises(InputError, match="Subtract") as refusal:
            export_c(network, tmp_path / "m.c")
    offset = float(str(refusal.value).split("Subtract ")[1].split()[0])
    for known in formats(values - offset):
        require_float32(known)


@pytest.mark.parametrize("values", HELD.values(), ids=HELD)
def test_any_other_column_keeps_its_bytes(values):
    for known in formats(values):
        require_float32(known)
        exact, rounded = (
            known.to_bytes(each, 1).astype(int) for each in (values, np.float32(values))
        )
        assert np.abs(exact - rounded).max() <= 1
