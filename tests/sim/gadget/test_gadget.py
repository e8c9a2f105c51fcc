import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from support.sounds import whistle
from tritbm.encoding import FilterBank, InputFormat, Window
from tritbm.encoding.ranges import BYTE_RANGE
from tritbm.errors import InputError
from tritbm.layers import TernaryLayer
from tritbm.network import TernaryNetwork
from tritbm_hw.gadget import Gadget
from tritbm_hw.gadget.listener import BAD_FLASH
from tritbm_sim.gadget import SimulatedGadget


def tones():
    """Names the band, of 300 and 2,000 Hz, that is well the louder over ten frames."""
    bank = FilterBank.mel()
    low, high = (np.abs(np.subtract(bank.centres, hertz)).argmin() for hertz in (300, 2000))
    codes = np.zeros((10, bank.bands, 3), int)
    codes[:, low], codes[:, high] = [1, -1, 0], [-1, 1, 0]
    known = InputFormat(sound=bank, window=Window(10, 1), shape=(10, 24), value_range=BYTE_RANGE)
    layer = TernaryLayer(codes.reshape(-1, 3), [1.0, 1.0, 1.0], [-1.3, -0.3, 0.0], "identity")
    return TernaryNetwork([layer], input_format=known, classes=("low", "high", "hush"))


def tune(*pitches):
    time = np.arange(2400) / 8000
    notes = [np.pad(np.sin(2 * np.pi * hertz * time), (0, 2000)) for hertz in pitches]
    return (9000 * np.concatenate([np.zeros(1600), *notes])).astype(np.int16)


@pytest.fixture(scope="module")
def gadget():
    return Gadget(tones(), "icebreaker", "hush", load_weights=True)


@pytest.fixture(scope="module")
def board(gadget):
    with SimulatedGadget(gadget) as simulated:
        yield simulated


def check_tune(board):
    heard = board.play(sound := tune(300, 2000, 2000))
    expected = board.gadget.announcements(sound)
    assert [word for _, word in heard.lines] == ["low", "high", "high"]
    delays = [at - end for (at, _), (end, _) in zip(heard.lines, expected, strict=True)]
    assert 0 <= min(delays) <= max(delays) < 0.02
    assert [is_lit for _, is_lit in heard.led] == [True, False] * 3


def test_it_goes_from_power_up_and_i2s_bits_to_each_word_once(board):
    check_tune(board)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("folding", "real_clock"), [({"load_weights": True}, True), ({"in_bytes": 2, "gain": 0}, False)]
)
def test_so_it_does_at_the_crystals_speed_and_with_no_flash(folding, real_clock):
    with SimulatedGadget(Gadget(tones(), "icebreaker", ["hush"], **folding), real_clock) as board:
        check_tune(board)


@pytest.mark.parametrize("damage", ["empty", "one bit"])
def test_a_bad_flash_gives_its_cause_a_blinking_led_and_no_words(gadget, board, damage):
    image = bytearray(gadget.image(b"")) if damage == "one bit" else bytearray(1)
    image[-min(20, len(image))] ^= 4
    heard = board.play(tune(300), bytes(image))
    assert [line for _, line in heard.lines] == [BAD_FLASH] * 2
    assert len(heard.led) >= 8


def test_the_gain_follows_the_training_clips():
    for peak, gain_bits in [(0.25, 6), (0.016, 2)]:
        tone = 32767 * peak * np.sin(np.arange(800) * np.pi / 4)
        bank = FilterBank.mel()
        bank = bank.hearing([bank.encode(tone.astype(np.int16))])
        assert bank.loudness == pytest.approx(20 * np.log10(peak), abs=3)
        network = tones()
        network = replace(network, input_format=replace(network.input_format, sound=bank))
        assert Gadget(network, "icebreaker").settings.gain_bits == gain_bits


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"quiet_classes": ["hush,lo"]}, "names 'lo'"),
        ({"quiet_classes": ["low,high", "hush"]}, "never speak"),
        ({"gain": 60}, "0 to 48"),
        ({"logits": True}, "Leave out"),
        ({"board": "ulx3s"}, "pins.microphone_sck"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Gadget(tones(), **{"board": "icebreaker"} | settings)


def test_the_commands_refuse_flags_that_do_not_apply(cli):
    tones().save("m.tritbm")
    TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0])]).save("table.tritbm")
    build = ("--board", "icebreaker", "-o", "out")
    assert "Add --microphone" in cli("build", "m.tritbm", *build, "--quiet-classes", "a").refusal()
    assert "classifier of sound" in cli("build", "table.tritbm", *build, "--microphone").refusal()
    real = cli("run", "m.tritbm", "a.wav", "--port", "no-such-port", "--microphone")
    assert "its own microphone" in real.refusal()


@pytest.mark.thorough
def test_run_plays_a_file_and_build_writes_one_image(cli):
    tones().save("m.tritbm")
    soundfile.write("a.flac", whistle("hum", 44100, 0.6), 44100)
    flags = ("--microphone", "--quiet-classes", "hush", "--load-weights", "--json")
    assert cli("run", "m.tritbm", "a.flac", "--port", "sim", *flags).json["words"] == ["low"]
    built = cli("build", "m.tritbm", "--board", "icebreaker", "-o", "out", *flags).json
    assert built["program_command"] == "iceprog out/icebreaker.bin"
    assert built["clock_mhz"] == 12 < built["fmax_mhz"]
    assert built["gadget"] == json.loads(Path("out/report.json").read_text())["gadget"]
    image = Path("out/icebreaker.bin").read_bytes()
    assert b"\x7e\xaa\x99\x7e" in image[:64]
    assert image[0x20000:] == Path("out/tritbm_core_weights.bin").read_bytes()
    assert "set_io microphone_sd 47" in Path("out/icebreaker.pcf").read_text()
