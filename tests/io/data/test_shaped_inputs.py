"""Data for a convolutional network, and for a quantised file."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from support.files import imported, read, refusal, write
from tritbm import compress
from tritbm.encoding import InputFormat

PICTURES = np.random.default_rng(0).integers(0, 256, (2, 2, 4, 3), np.uint8)
ROWS, FIRST = PICTURES.reshape(2, 24), np.moveaxis(PICTURES, -1, 1)


def model(known):
    return replace(imported(24), input_format=known)


def quantised(**fields):
    """Its 256 levels run from −1 in steps of 1/128."""
    return model(InputFormat.quantised(1 / 128, 0, **fields))


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    "spell", [np.uint8, lambda a: np.int8(a - 128.0), lambda a: np.float32(a / 128 - 1)]
)
def test_bytes_own_inputs_and_real_values_give_the_same_bytes_channels_last(tmp_path, first, spell):
    network = quantised(shape=(2, 4, 3), channels_first=first)
    own, other = map(spell, (FIRST, PICTURES) if first else (PICTURES, FIRST))
    for data in (own, own.reshape(2, 24), own[:, None], own[0]):
        expected = ROWS[: data.size // 24]
        assert np.array_equal(network.to_bytes(data), expected)
        assert np.array_equal(read(write(tmp_path / "d.npy", data), network).samples, expected)
    assert f"takes {own.shape[1:]}" in refusal(network.to_bytes, other)
    assert f"takes {own.shape[1:]}" in refusal(read, write(tmp_path / "d.npy", other), network)


def test_other_whole_numbers_bring_a_question_with_three_answers(tmp_path):
    network, small = quantised(), ROWS.astype(int) // 2
    assert "astype(np.int8)" in refusal(network.to_bytes, small)
    path = write(tmp_path / "d.npy", small)
    assert "`range=(-128, 127)`" in refusal(read, path, network)
    assert np.array_equal(read(path, network, range=(0, 255)).samples, small)
    assert np.array_equal(read(path, network, range=(-128, 127)).samples, small + 128)
    assert np.array_equal(read(path, network, as_is=True).samples, np.where(small, 255, 128))


@pytest.mark.parametrize("first", [False, True])
def test_pictures_are_read_in_colour_and_at_the_models_size(tmp_path, first):
    Image.fromarray(PICTURES[0]).save(tmp_path / "a.png")
    Image.fromarray(PICTURES[1].repeat(3, 0).repeat(2, 1)).save(tmp_path / "b.png")
    data = read(tmp_path, quantised(shape=(2, 4, 3), channels_first=first))
    assert np.array_equal(data.samples, ROWS)
    assert data.files.tolist() == [str(tmp_path / "a.png"), str(tmp_path / "b.png")]


@pytest.mark.parametrize("shape", [(2, 4, 3), (4, 6, 1), (8, 3)])
def test_a_float_convolution_asks_what_bytes_are_in_a_file_and_in_python(tmp_path, shape):
    network, path = model(InputFormat(raw=True, shape=shape)), write(tmp_path / "d.npy", ROWS)
    assert "`range=(0, 255)` or `as_is=True`" in refusal(read, path, network)
    for use in (network.transform, partial(compress, network), partial(read, network=network)):
        assert "X / 255 for 0…1, or else X.astype(float)" in refusal(use, ROWS)
    for options, meant in [({"as_is": True}, ROWS * 1.0), ({"range": (0, 255)}, ROWS / 255)]:
        assert np.allclose(network.input_values(read(path, network, **options).samples), meant)
        assert np.array_equal(network.to_samples(meant), meant)


def test_a_float_convolution_asks_about_pictures_until_it_is_calibrated(tmp_path):
    raw, path = InputFormat(raw=True, shape=(2, 4, 3)), write(tmp_path / "d.npy", PICTURES)
    Image.fromarray(PICTURES[0]).save(tmp_path / "a.png")
    assert "in 0…1, or as they are" in refusal(read, tmp_path / "a.png", model(raw))
    for low, high in [(0, 1), (0, 255), (-1, 1)]:
        network = model(raw.scaled(np.full(3, low), np.full(3, high)))
        assert np.array_equal(read(path, network).samples, ROWS)
        assert np.array_equal(network.to_bytes(PICTURES), ROWS)
