"""A PLL's legal settings. Each family gives its limits and its primitive."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import ClassVar, Self

from amaranth import Instance

from tritbm.errors import ToolFailedError, parameter

# PLLs go lower, but the baud ticks could then no longer cross into the core's domain.
SLOWEST_MHZ = 16


@dataclass(frozen=True)
class Pll(ABC):
    """One setting: `crystal_mhz / input_divider * multiplier / output_divider`."""

    crystal_mhz: float
    input_divider: int
    multiplier: int
    output_divider: int

    CRYSTAL_MHZ: ClassVar[tuple[float, float]]
    DETECTOR_MHZ: ClassVar[tuple[float, float]]
    VCO_MHZ: ClassVar[tuple[float, float]]
    FASTEST_MHZ: ClassVar[float]
    INPUT_DIVIDERS: ClassVar[range]
    OUTPUT_DIVIDERS: ClassVar[Sequence[int]]

    @property
    def detector_mhz(self) -> float:
        return self.crystal_mhz / self.input_divider

    @property
    def vco_mhz(self) -> float:
        return self.detector_mhz * self.multiplier

    @property
    def clock_mhz(self) -> float:
        return self.crystal_mhz * self.multiplier / (self.input_divider * self.output_divider)

    @classmethod
    def multipliers(cls, output_divider: int) -> range:
        """What the loop can multiply by."""
        return range(1, 129)

    @classmethod
    @cache
    def settings(cls, crystal_mhz: float) -> list[Self]:
        """Every setting within the data sheet's limits, fastest first."""
        return sorted(cls._legal(crystal_mhz), key=lambda s: (-s.clock_mhz, s.input_divider))

    @classmethod
    def _legal(cls, crystal_mhz: float) -> Iterator[Self]:
        dividers = [d for d in cls.INPUT_DIVIDERS if _within(crystal_mhz / d, cls.DETECTOR_MHZ)]
        for divider, output_divider in product(dividers, cls.OUTPUT_DIVIDERS):
            for multiplier in cls.multipliers(output_divider):
                vco_mhz = crystal_mhz / divider * multiplier
                outputs = (SLOWEST_MHZ, cls.FASTEST_MHZ)
                if _within(vco_mhz, cls.VCO_MHZ) and _within(vco_mhz / output_divider, outputs):
                    yield cls(crystal_mhz, divider, multiplier, output_divider)

    @classmethod
    def at_most(cls, crystal_mhz: float, clock_mhz: float) -> Self:
        """The fastest setting that does not exceed `clock_mhz`, or else the slowest."""
        settings = cls.settings(crystal_mhz)
        return next((each for each in settings if each.clock_mhz <= clock_mhz), settings[-1])

    @abstractmethod
    def parameters(self) -> dict[str, int]:
        """The primitive's parameters that differ from one setting to another."""

    @abstractmethod
    def retune(self, configuration: str) -> str:
        """nextpnr's text configuration of a routed chip, with its PLL changed to this setting."""

    def primitive(self, name: str, **ports: object) -> Instance:
        parameters = {f"p_{key}": value for key, value in self.parameters().items()}
        return Instance(name, **parameters, **ports)


@dataclass(frozen=True)
class Crystal:
    """The board's own clock, with no PLL after it."""

    clock_mhz: float


Clock = Pll | Crystal


def replace_once(pattern: str, replacement: str, configuration: str) -> str:
    """Changes one field of a PLL in a configuration."""
    changed, count = re.subn(pattern, replacement, configuration)
    if count != 1:
        raise changed_format()
    return changed


def changed_format() -> ToolFailedError:
    return ToolFailedError(
        f"this nextpnr stores the PLL in a new way. Fix the clock with {parameter('clock')}."
    )


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]
