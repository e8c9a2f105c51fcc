"""Episodes that test control: wrong packets, stalls, resets, bad images and changes of model."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from tritbm.layers import BYTE
from tritbm.samples import Bytes
from tritbm_hw.design import Design
from tritbm_hw.timing import worst_case
from tritbm_sim.stimulus.episode import VERDICT_CYCLES, Change, Episode, Packet, Side
from tritbm_sim.stimulus.other_model import other_model

PAUSE_CHANCES = np.array([0.0, 0.0, 0.1, 0.5, 0.5, 0.9])
DENSITIES = (0.0, 0.05, 0.2, 0.5, 0.9, 1.0)
MAX_PACKETS = 2000
FORGED_BYTES = 256
MIN_RESETS, MAX_RESETS = 2, 400
_CRC_POLYNOMIAL = 0xEDB88320


class Stress:
    """Makes seeded episodes of about `cycles` in all, from the user's `packets` and random ones.

    `images` holds the right weight image, if the core loads one. However small `cycles` is,
    every kind of episode is made.
    """

    def __init__(
        self,
        design: Design,
        packets: Sequence[Packet],
        images: Sequence[bytes],
        cycles: int,
        rng: np.random.Generator,
    ) -> None:
        self.design, self.packets, self.images, self.rng = design, packets, images, rng
        pace = worst_case(design)
        self.period, self.latency = ceil(pace.cycles_per_sample), pace.latency
        self.cycles = cycles
        # Stalls about halve the rate, and three episodes share half of the cycles.
        self.count = min(cycles // (10 * self.period), MAX_PACKETS)

    def episodes(self) -> Iterator[Episode]:
        yield self._wrong_lengths()
        yield self._stalls()
        yield self._wary_sink()
        yield self._trickle()
        if self.images:
            yield from self._bad_images()
        if self.design.reloadable:
            yield from self._changes()
        elif self.images and not self.design.takes_turns:
            # Where the image is a program, noise in its place would never ask for a packet.
            yield from self._forged_images()
        yield from self._resets()

    def _wrong_lengths(self) -> Episode:
        inputs, beat = self.design.inputs, self.design.in_bytes
        # A beat counter that wrapped would take the last of these for a right packet.
        wrapped = inputs + beat * 2 ** self.design.in_beats.bit_length()
        near = [inputs + sign * off for off in range(2, beat + 2) for sign in (-1, 1)]
        lengths = [inputs - 1, inputs + 1, 0, 2 * inputs, wrapped, *near]
        blank = Packet("a blank sample", np.zeros(inputs, np.uint8))
        packets = [blank, blank]
        for length in [length for length in lengths if length >= 0][: max(self.count, 3)]:
            packets += [self._of_length(length), self._good()]
        return Episode("wrong lengths", packets, self.images)

    def _stalls(self) -> Episode:
        # The sink starts by holding back until every buffer in the core is full.
        held = self.design.samples_in_flight + 1
        full = np.zeros((self.latency + held * self.period, len(Side)), bool)
        full[:, Side.SINK] = True
        pauses = np.concatenate([full, self._pauses(self.cycles // 4)])
        packets = self._mixture(held + max(self.count, 3))
        return Episode("random stalls", packets, self.images, pauses)

    def _wary_sink(self) -> Episode:
        packets, pauses = self._mixture(max(self.count // 2, 2)), self._pauses(self.cycles // 8)
        return Episode("a sink that waits for tvalid", packets, self.images, pauses, wary=True)

    def _trickle(self) -> Episode:
        """The core runs empty after each packet, so a slot that only seems full is read."""
        pauses = np.zeros((self.design.in_beats + self.latency, len(Side)), bool)
        pauses[self.design.in_beats :, Side.SOURCE] = True
        packets = self._good_ones(self.design.samples_in_flight)
        return Episode("one sample at a time", packets, self.images, pauses)

    def _bad_images(self) -> Iterator[Episode]:
        image = self.images[-1]
        flipped = bytearray(image)
        flipped[self.rng.integers(len(image))] ^= 1 << int(self.rng.integers(8))
        bad = [bytes(flipped)]
        # These have the right CRC, so only their length gives them away.
        for length in (len(image) - 1, len(image) + 1, len(image) + 2 ** len(image).bit_length()):
            if length >= 4:
                bad.append(with_crc(image.ljust(length, b"\0")[: length - 4], zlib.crc32(image)))
        pauses = self.rng.random((997, len(Side))) < np.eye(len(Side))[Side.WEIGHTS] / 4
        # A CRC starts from all ones and this leaves all zeros, so any bit that is kept shows.
        retry = [with_crc(b"", 0xFFFFFFFF), image]
        yield Episode("bad weight images", self._good_ones(2), [*bad, *retry], pauses)
        yield Episode("weight images back to back", self._good_ones(1), retry, image_gap=0)

    def _forged_images(self) -> Iterator[Episode]:
        """Noise of the right length and CRC must pass. The true image may miss parts of that logic.

        A wrong packet follows, as its answer does not depend on the codes.
        """
        image = self.images[-1]
        count = min(ceil(FORGED_BYTES / len(image)), max(self.count, 1)) if len(image) > 4 else 0
        for _ in range(count):
            forged = with_crc(self.rng.bytes(len(image) - 4), zlib.crc32(image))
            yield Episode("a forged weight image", [self._wrong()], [forged])

    def _changes(self) -> Iterator[Episode]:
        """A random model gives way to the true one while the core is full of samples."""
        image, held = self.images[-1], self.design.samples_in_flight
        torn = image[: self.rng.integers(1, len(image))]
        other_shape = with_crc(bytes([image[0] ^ 1]) + image[1:-4], zlib.crc32(image))
        brightest = Packet("a sample of 255s", np.full(self.design.inputs, BYTE.top, np.uint8))
        for name, between, pauses in [
            ("a change of model", [], np.zeros((1, len(Side)), bool)),
            ("a change of model with bad images", [torn, other_shape], self._pauses(self.latency)),
        ]:
            earlier = replace(self.design, plan=other_model(self.design.plan, self.rng))
            before = [*self._mixture(held), brightest, brightest]
            images = [earlier.weight_image(), *between, image]
            change = Change(earlier, len(before))
            yield Episode(name, [*before, *self._good_ones(3)], images, pauses, change=change)

    def _resets(self) -> Iterator[Episode]:
        """Each episode is cut short by the reset that starts the next, which shows any remains."""
        boot = sum(len(image) + VERDICT_CYCLES for image in self.images)
        window = self.latency + 2 * self.period
        count = np.clip(self.cycles // (2 * boot + window), MIN_RESETS, MAX_RESETS)
        for number in range(1, count + 1):
            cut = boot + int(self.rng.integers(1, window))
            if self.images and number % 8 == 1:
                cut = int(self.rng.integers(1, boot))
            pauses = self._pauses(window) & (number % 2 == 0)
            packets = self._mixture(4)
            yield Episode(f"traffic before reset {number}", packets, self.images, pauses, cut=cut)
        yield Episode("traffic after the last reset", self._good_ones(2), self.images)

    def _pauses(self, cycles: int) -> NDArray[np.bool_]:
        """Phases of random length, in which each side holds back with a chance of its own."""
        phases = [np.zeros((1, len(Side)), bool)]
        cycles = max(cycles, self.latency)
        while cycles > 0:
            length = int(self.rng.integers(1, 2 * self.period + 2))
            chances = PAUSE_CHANCES[self.rng.integers(len(PAUSE_CHANCES), size=len(Side))]
            if self.rng.random() < 0.2:
                chances[Side.SOURCE if self.rng.random() < 0.5 else Side.SINK] = 1
                length *= int(self.rng.integers(1, max(2, self.design.samples_in_flight)))
            chances[Side.WEIGHTS] = 0
            phases.append(self.rng.random((length, len(Side))) < chances)
            cycles -= length
        return np.concatenate(phases[::-1])

    def _mixture(self, count: int) -> list[Packet]:
        return [self._wrong() if self.rng.random() < 0.2 else self._good() for _ in range(count)]

    def _good_ones(self, count: int) -> list[Packet]:
        return [self._good() for _ in range(count)]

    def _good(self) -> Packet:
        if self.rng.random() < 0.5:
            return self.packets[int(self.rng.integers(len(self.packets)))]
        lit = self.rng.random(self.design.inputs) < DENSITIES[self.rng.integers(len(DENSITIES))]
        return Packet("a random sample", self._noise(self.design.inputs) * lit)

    def _wrong(self) -> Packet:
        inputs = self.design.inputs
        if self.rng.random() < 0.5:
            hole = int(self.rng.integers(inputs))
            return Packet(f"a packet with byte {hole} not kept", self._noise(inputs), hole)
        length = int(self.rng.integers(2 * inputs + self.design.in_bytes))
        return self._of_length(length + (length >= inputs))

    def _of_length(self, length: int) -> Packet:
        return Packet(f"a packet of {length} bytes", self._noise(length))

    def _noise(self, length: int) -> Bytes:
        return self.rng.integers(1, 256, length, np.uint8)


def with_crc(start: bytes, crc: int) -> bytes:
    """`start` and the four bytes that bring its CRC-32 to `crc`."""
    register = crc ^ 0xFFFFFFFF
    for _ in range(32):
        register = (register ^ _CRC_POLYNOMIAL) << 1 | 1 if register >> 31 else register << 1
    return start + (register ^ zlib.crc32(start) ^ 0xFFFFFFFF).to_bytes(4, "little")
