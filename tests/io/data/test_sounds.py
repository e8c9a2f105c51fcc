from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

import tritbm
from support.sounds import loudest, plain_frames, whistle, write_words
from tritbm import DataOptions, read_data
from tritbm.encoding import FilterBank, InputFormat
from tritbm.errors import InputError
from tritbm.io.onnx_export import to_onnx

BANK = FilterBank.mel()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_words(tmp_path_factory.mktemp("sound") / "words", people=30)
    path = folder.with_suffix(".tritbm")
    tritbm.fit(folder, hidden=32, epochs=30, verbose=False).save(path)
    return path


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_bank_follows_its_formula_in_pieces_of_any_size():
    noise = np.random.default_rng(0).integers(-32768, 32768, 700).astype(np.int16)
    sound = np.concatenate([np.zeros(160, np.int16), noise // 4096, loudest(BANK, 900), noise])
    expected = plain_frames(BANK, sound)
    assert expected[0].max() == 0
    assert expected.max() > 150
    assert np.array_equal(BANK.encode(sound), expected)
    pieces = np.split(sound, [1, 1, 159, 161, 1000])
    assert np.array_equal(np.concatenate([*BANK.stream(pieces)]), expected)


def test_the_bands_are_evenly_spaced_in_mels():
    mels = 2595 * np.log10(1 + np.array([100, *BANK.centres, 3900]) / 700)
    assert np.diff(mels) == pytest.approx((mels[-1] - mels[0]) / 25, rel=0.02)


@pytest.mark.parametrize("fields", [{"b": [16384]}, {"a": [32768]}, {"hop": 0}, {"a": [1.5]}])
def test_an_unstable_bank_is_refused(fields):
    with pytest.raises(InputError, match="stable resonators"):
        FilterBank(**{"a": [100], "b": [15000]} | fields)


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "channels", "steps"),
    [
        ("a.wav", 8000, "PCM_16", 1, 0),
        ("a.WAV", 44100, "PCM_24", 2, 1),
        ("a.wav", 16000, "FLOAT", 6, 1),
        ("a.wav", 11025, "PCM_U8", 1, 3),
        ("a.flac", 96000, "PCM_24", 1, 1),
        ("a.ogg", 22050, "VORBIS", 2, 3),
    ],
)
def test_any_rate_depth_and_channels_give_the_same_frames(name, rate, subtype, channels, steps):
    pcm = np.rint(whistle("rise") * 32768).astype(np.int16)
    sound = np.tile((whistle("rise", rate) if steps else pcm)[:, None], channels)
    soundfile.write(name, sound, rate, subtype)
    expected, found = plain_frames(BANK, pcm), read_data(name).samples.reshape(20, 24)
    assert np.abs(found - expected)[expected > 80].max() <= steps


def test_a_model_of_sound_keeps_its_bank_and_names_new_clips(model, cli):
    known = tritbm.load(model).input_format
    assert (known.sound, known.shape, known.scaling) == (BANK, (20, 24), None)
    assert InputFormat.from_json(known.to_json()) == known
    assert known.describe()["sound"]["a"] == list(BANK.a)
    write_words("new", people=5, rate=16000, seed=1)
    assert cli("predict", model, "new", "-o", "out.csv", "--json").json["accuracy"] >= 0.9
    assert Path("out.csv").read_text().startswith('file,time,"class"\nnew/fall/p0_0.wav,0.4,')
    assert "0.4 s of sound at 8,000 Hz" in cli("info", model).out


@pytest.mark.parametrize("command", ["predict", "features"])
@pytest.mark.parametrize("recordings", [["a.wav"], ["a.wav", "b.wav"]])
def test_the_results_of_sound_replace_earlier_ones(model, cli, command, recordings):
    for name in recordings:
        soundfile.write(name, whistle("rise"), 8000)
    assert [cli(command, model, *recordings, "-o", "out.csv").status for _ in range(2)] == [0, 0]


def test_a_long_recording_gives_a_window_at_each_stride_with_one_state(model):
    pcm = np.rint(np.hstack([whistle("hum"), whistle("rise")]) * 32768).astype(np.int16)
    soundfile.write("long.wav", pcm, 8000)
    data, frames = read_data("long.wav", tritbm.load(model)), plain_frames(BANK, pcm)
    assert data.times == pytest.approx(np.arange(0.4, 0.81, 0.04))
    assert np.array_equal(data.samples, [frames[at : at + 20].ravel() for at in range(0, 21, 2)])


def test_a_short_clip_is_centred_and_a_longer_one_gives_its_loudest_part(model):
    network = tritbm.load(model)
    noise = np.random.default_rng(0).integers(-9000, 9000, 3200).astype(np.int16)
    short = network.to_bytes(noise[:1600]).reshape(20, 24)
    assert np.array_equal(short, np.pad(plain_frames(BANK, noise[:1600]), ((5, 5), (0, 0))))
    late = np.pad(noise, (1280, 0))
    assert np.array_equal(network.to_bytes(late), [plain_frames(BANK, noise).ravel()])
    assert read_data(late, network).times.tolist() == [0.56]


def test_python_takes_files_arrays_and_arrays_with_their_rate(model):
    network, sound = tritbm.load(model), whistle("fall", 16000)
    soundfile.write("a.wav", sound, 16000, "FLOAT")
    expected = network.to_bytes("a.wav")
    for same in [(sound, 16000), (16000, sound), [Path("a.wav")], expected]:
        assert np.array_equal(network.to_bytes(same), expected)
    clips = np.array([whistle("rise"), whistle("hum")])
    assert network.predict(clips).tolist() == ["rise", "hum"]


def test_what_is_not_sound_is_refused_with_a_way_out(model, cli):
    Path("cut.wav").write_bytes(b"RIFF\0\0\0\0WAVE")
    assert "cut.wav cannot be read as sound" in cli("predict", model, "cut.wav").refusal()
    soundfile.write("none.wav", np.zeros(0), 8000)
    assert "under 20 ms" in cli("predict", model, "none.wav").refusal()
    soundfile.write("counts.wav", np.full(800, 900.0), 8000, "FLOAT")
    assert "full scale" in cli("predict", model, "counts.wav").refusal()
    np.save("wave.npy", np.zeros((2, 480)))
    assert "the model takes sound" in cli("predict", model, "wave.npy").refusal()
    with pytest.raises(InputError, match="no filter bank"):
        to_onnx(tritbm.load(model))


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((9, 40, 3), {}, (40, 3)),
        ((9, 40, 1), {}, (40, 1)),
        ((9, 8, 6), {}, (8, 6, 1)),
        ((9, 8, 6, 3), {}, (8, 6, 3)),
        ((90, 3), {"window": 16}, (16, 3)),
        ((9, 48), {"shape": (24, 2)}, (24, 2)),
        ((9, 48), {"shape": (8, 6, 1)}, (8, 6, 1)),
        ((9, 8, 6), {"shape": (8, 6)}, (8, 6)),
        ((9, 48), {}, None),
    ],
)
def test_a_format_knows_its_samples_shape(shape, options, expected):
    np.save("a.npy", np.random.default_rng(0).normal(size=shape))
    data = read_data("a.npy", options=DataOptions(**options))
    data.input_format.check_width(data.inputs)
    assert data.input_format.sample_shape(data.inputs) == expected
    assert np.array_equal(read_data("a.npy", data).samples, data.samples)


def test_a_shape_gives_each_channel_one_scaling():
    rows = [[0.0, -50.0, 5.0, 50.0], [2.0, -30.0, 1.0, 10.0]]
    data = read_data(rows, options=DataOptions(shape=(2, 2)))
    assert data.samples.tolist() == [[0, 0, 255, 255], [102, 51, 51, 153]]
    with pytest.raises(InputError, match="takes 6 values"):
        read_data(rows, options=DataOptions(shape=(2, 3)))


def test_pictures_keep_their_colour_only_on_request():
    Image.new("RGB", (4, 2), (255, 0, 10)).save("red.png")
    assert read_data("red.png").inputs == 8
    data = read_data("red.png", options=DataOptions(colour=True, size=(2, 1)))
    assert (data.input_format.shape, data.samples.tolist()) == ((1, 2, 3), [[255, 0, 10] * 2])
    assert np.array_equal(read_data("red.png", data).samples, data.samples)
