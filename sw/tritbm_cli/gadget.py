"""`--microphone`, which `build` and `run` share."""

from argparse import ArgumentParser, Namespace
from dataclasses import astuple, replace

import numpy as np

from tritbm.encoding.sound.waveforms import read_sound
from tritbm.errors import InputError, ToolFailedError, parameter
from tritbm.io.containers.formats import is_sound_file
from tritbm.network import TernaryNetwork
from tritbm.progress import progress_bar
from tritbm_cli.arguments import non_negative_float
from tritbm_cli.folding import settings_given
from tritbm_cli.loading import data_options
from tritbm_cli.outcome import Outcome, note
from tritbm_hw.boards.catalog import ICEBREAKER
from tritbm_hw.gadget import Gadget


def add_gadget_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a gadget that needs no computer").add_argument
    add("--microphone", action="store_true", help="hear an I2S microphone, and print each word")
    add(
        "--quiet-classes",
        action="append",
        default=[],
        metavar="NAMES",
        help="classes that are never printed, such as silence,unknown",
    )
    add(
        "--gain",
        type=non_negative_float,
        metavar="DB",
        help="0 to 48, in steps of 6 (default: speech becomes as loud as the training clips)",
    )


def gadget_from(args: Namespace, network: TernaryNetwork) -> Gadget | None:
    if args.microphone:
        settings = {"board": ICEBREAKER, "stride": args.stride} | settings_given(args)
        return Gadget(network, quiet_classes=args.quiet_classes, gain=args.gain, **settings)
    if args.quiet_classes or args.gain is not None:
        flag = parameter("quiet_classes" if args.quiet_classes else "gain")
        raise InputError(f"{flag} is for a gadget. Add --microphone.")
    return None


def played_outcome(args: Namespace, gadget: Gadget) -> Outcome:
    """What the simulated gadget prints for one sound file, which must be what `predict` implies."""
    from tritbm_sim.gadget import SimulatedGadget

    reading = replace(data_options(args), stride=None, find_labels=False)
    if any(astuple(reading)) or args.output or not is_sound_file(args.data):
        raise InputError(
            "a simulated gadget hears one sound file, and prints its words. Name such a file, "
            "and leave out -o and the flags for reading data."
        )
    rate = gadget.settings.rate
    sound = np.concatenate([np.empty(0, np.int16), *read_sound(args.data, rate, str(args.data))])
    # A word is announced only once it has lain in several windows, so a bare clip needs room.
    window = gadget.design.stream.rows.length
    sound = np.pad(sound, window)
    note(f"Simulating the gadget in Verilator, with {gadget.design.describe()}.")
    with SimulatedGadget(gadget) as board, progress_bar(len(sound), "Playing", " samples") as bar:
        lines = board.play(sound, progress=bar.update).lines
    words, expected = [word for _, word in lines], gadget.announcements(sound)
    if words != [word for _, word in expected]:
        raise ToolFailedError(f"the gadget printed {lines}, but `predict` gives {expected}.")
    note(f"Lines that it printed: {len(words):,}. They are the words that `predict` gives.")
    times = [round(seconds - window / rate, 3) for seconds, _ in lines]
    text = "\n".join(f"{at:.2f}  {word}" for at, word in zip(times, words, strict=True))
    return Outcome({"port": args.port, "simulated": True, "times": times, "words": words}, text)
