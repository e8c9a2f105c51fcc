"""Plays ten minutes of words and noise to a gadget, and counts what it says.

    python bench/gadget.py words.tritbm DIR/words/test [--minutes 10] [--simulate]

The folder has a subfolder of one-second clips for each class. A clip of speech is followed by two
to four of `silence`, which hold background noise. A line belongs to a clip if the window that it
ends with overlaps that clip. The lines come from `predict` or, with `--simulate`, from the
simulated gadget's serial port, where they must be the same.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from tritbm.encoding.sound.bank import Pcm
from tritbm.encoding.sound.waveforms import read_sound
from tritbm_hw.gadget import Gadget
from tritbm_sim.gadget import SimulatedGadget

NOISE, OTHER_WORDS, RATE = "silence", "unknown", 8000


def spliced(folder: Path, minutes: float, seed: int) -> tuple[Pcm, dict[int, str]]:
    """The sound, and the class of the speech that begins at each second that has some."""
    rng, files = np.random.default_rng(seed), sorted(folder.glob("*/*"))
    noises = [file for file in files if file.parent.name == NOISE]
    played: list[Path] = []
    for at in rng.permutation(len(files)):
        if files[at].parent.name != NOISE and len(played) < 60 * minutes:
            played += [
                files[at],
                *(noises[n] for n in rng.integers(len(noises), size=rng.integers(2, 5))),
            ]
    clips = (np.concatenate([*read_sound(file, RATE, str(file))])[:RATE] for file in played)
    sound = np.concatenate([np.pad(clip, (0, RATE - len(clip))) for clip in clips])
    spoken = {at: file.parent.name for at, file in enumerate(played) if file.parent.name != NOISE}
    return sound, spoken


def counted(lines: list[tuple[float, str]], spoken: dict[int, str], seconds: float) -> str:
    said = {at: [word for end, word in lines if at < end < at + 2] for at in spoken}
    words = [at for at in spoken if spoken[at] != OTHER_WORDS]
    right = sum(said[at] == [spoken[at]] for at in words)
    missed = sum(not said[at] for at in words)
    others = [bool(said[at]) for at in spoken if at not in words]
    stray, noise_minutes = (
        len(lines) - sum(map(len, said.values())),
        seconds / 60 - len(spoken) / 30,
    )
    return (
        f"Named once, and rightly: {right} of {len(words)} words ({right / len(words):.1%}); "
        f"{missed} missed. Spoke for {sum(others)} of {len(others)} other words, and {stray} times "
        f"in {noise_minutes:.1f} minutes of noise alone ({stray / noise_minutes:.2f} a minute)."
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--simulate", action="store_true")
    args = parser.parse_args()

    gadget = Gadget(args.model, "icebreaker", [NOISE, OTHER_WORDS])
    sound, spoken = spliced(args.folder, args.minutes, args.seed)
    lines = gadget.announcements(sound)
    if args.simulate:
        with SimulatedGadget(gadget) as board:
            start = time.perf_counter()
            heard = board.play(sound).lines
        print(f"Simulated {len(sound) / RATE:.0f} s in {time.perf_counter() - start:.0f} s.")
        delays = [at - end for (at, _), (end, _) in zip(heard, lines, strict=True)]
        assert [word for _, word in heard] == [word for _, word in lines]
        assert 0 <= min(delays) <= max(delays) <= board.most_delay / RATE
        print(f"All {len(lines)} lines are those of `predict`, after the same windows.")
    print(counted(lines, spoken, len(sound) / RATE))
    print(", ".join(f"{name} idle {share:.1%}" for name, share in gadget.idle_shares.items()))


if __name__ == "__main__":
    main()
