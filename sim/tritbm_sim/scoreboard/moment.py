"""One clock cycle, as the checkers see it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tritbm_sim.mismatch import Check, Frame, Mismatch, MismatchError


@dataclass(frozen=True)
class Place:
    """Where in the work a value belongs, as far as it is known."""

    sample: int | None = None
    layer: int | None = None
    unit: int | None = None
    inputs: Sequence[int] = ()
    position: int | None = None


@dataclass(frozen=True)
class Moment:
    cycle: int
    frame: Frame

    def __getitem__(self, signal: str) -> int:
        """A signal's value, which must not be `x`."""
        value = self.frame[signal]
        if value is None:
            raise self.error(Check.UNKNOWN, signal, None, None, Place())
        return value

    def transfers(self, stream: str) -> bool:
        return bool(self[f"{stream}_tvalid"] and self[f"{stream}_tready"])

    def expect(self, check: Check, signal: str, expected: int, place: Place) -> None:
        if self.frame[signal] != expected:
            raise self.error(check, signal, expected, self.frame[signal], place)

    def error(
        self, check: Check, signal: str, expected: int | None, actual: int | None, place: Place
    ) -> MismatchError:
        return MismatchError(Mismatch(check, self.cycle, signal, expected, actual, **vars(place)))
