"""What a core makes of its last layer's outputs: each head's packet, its delay and its cost.

`streams/heads.py` has their gateware.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import Head, NetworkPlan, ScaledPlan
from tritbm.fixed.reference import anomaly_scores
from tritbm.layers import BYTE, WORD, Levels
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Resources


@dataclass(frozen=True, eq=False)
class HeadDesign(ABC):
    """The head of `plan`. A `width` is the number of outputs that reach it in a cycle.

    Attributes
    ----------
    results : what its packets are called.
    keeps_input : whether it needs each sample's own bytes again.
    keeps_units : whether each of the last layer's units has a meaning, so that none can be pruned.
    """

    plan: NetworkPlan
    results: ClassVar[str]
    keeps_input: ClassVar[bool] = False
    keeps_units: ClassVar[bool] = True

    @property
    @abstractmethod
    def value_type(self) -> np.dtype[Any]:
        """The type of the numbers in a packet."""

    @property
    def packet_bytes(self) -> int:
        return self.value_type.itemsize

    @property
    def unit_bytes(self) -> int:
        """The bytes of a packet that belong to each unit, or 0 if it is about all of them."""
        return 0

    def beat_bytes(self, width: int) -> int:
        """The bytes that it gives at a time."""
        return width * self.unit_bytes or self.packet_bytes

    def takes_width(self, width: int) -> bool:
        return True

    @abstractmethod
    def encode(self, outputs: NDArray[Any], samples: Bytes) -> Bytes:
        """The packets (N, packet_bytes) for the last layer's `outputs` (N, J)."""

    def decode(self, packets: Bytes) -> NDArray[Any]:
        number = np.ascontiguousarray(packets[:, : self.value_type.itemsize]).view(self.value_type)
        return number[:, 0].astype(np.int64)

    @abstractmethod
    def agrees(self, network: TernaryNetwork, samples: Bytes, results: NDArray[Any]) -> Any:
        """Marks the decoded results (N,) that equal those of the method that users call."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What a packet's numbers mean, for the manifest."""

    @abstractmethod
    def latency(self, width: int) -> int: ...

    @abstractmethod
    def resources(self, width: int, family: Family) -> Resources: ...

    def _pack(self, numbers: NDArray[Any]) -> Bytes:
        return np.ascontiguousarray(numbers, self.value_type).view(np.uint8)


class ValuesHead(HeadDesign):
    """Gives the outputs themselves."""

    @property
    def value_type(self) -> np.dtype[Any]:
        return self.plan.layers[-1].gives.dtype.newbyteorder("<")

    @property
    def unit_bytes(self) -> int:
        return self.value_type.itemsize

    @property
    def packet_bytes(self) -> int:
        return self.plan.layers[-1].output_size * self.unit_bytes

    def encode(self, outputs: NDArray[Any], samples: Bytes) -> Bytes:
        return self._pack(outputs)

    def decode(self, packets: Bytes) -> NDArray[Any]:
        return np.ascontiguousarray(packets).view(self.value_type)

    def agrees(self, network: TernaryNetwork, samples: Bytes, results: NDArray[Any]) -> Any:
        return (results == network.transform_fixed(samples)).all(axis=1)

    def latency(self, width: int) -> int:
        return 0

    def resources(self, width: int, family: Family) -> Resources:
        return Resources()


class LevelsHead(ValuesHead):
    results = "features"
    keeps_units = False

    def describe(self) -> dict[str, Any]:
        gives = self.plan.layers[-1].gives
        assert isinstance(gives, Levels)
        meaning = f"a feature for each unit; 0 to {gives.top} stands for 0 to 1"
        return {"meaning": meaning, "levels": gives.count}


class WordsHead(ValuesHead):
    results = "outputs"

    def describe(self) -> dict[str, Any]:
        meaning = "a code, logit or target for each unit, in fixed point"
        return {"meaning": meaning, "fraction_bits": WORD.fraction_bits}


class ClassHead(HeadDesign):
    """Gives the index of the largest logit."""

    results = "classes"

    @property
    def value_type(self) -> np.dtype[Any]:
        return np.min_scalar_type(self.plan.layers[-1].output_size - 1).newbyteorder("<")

    @property
    def logit_bits(self) -> int:
        last = self.plan.layers[-1]
        assert isinstance(last, ScaledPlan)
        return last.value_bits

    def takes_width(self, width: int) -> bool:
        return width == 1

    def encode(self, outputs: NDArray[Any], samples: Bytes) -> Bytes:
        return self._pack(outputs.argmax(axis=1, keepdims=True))

    def agrees(self, network: TernaryNetwork, samples: Bytes, results: NDArray[Any]) -> Any:
        return np.asarray(network.classes)[results] == network.predict(samples)

    def describe(self) -> dict[str, Any]:
        return {"meaning": "the index of the class"}

    def latency(self, width: int) -> int:
        return 1

    def resources(self, width: int, family: Family) -> Resources:
        return family.logic(2 * self.logit_bits + 15, self.logit_bits)


class ScoreHead(HeadDesign):
    """Gives an anomaly score, and then a byte that is 1 if it is above the threshold."""

    results = "scores"
    keeps_input = True

    @property
    def largest_error(self) -> int:
        """The most that Σ (output − input)² can be."""
        return self.plan.inputs * BYTE.top**2

    @property
    def score_bits(self) -> int:
        return (self.largest_error + self.plan.far_out_score).bit_length()

    @property
    def alarm_level(self) -> int:
        """A score above this is flagged. With no threshold, it is one that no score exceeds."""
        threshold = self.plan.threshold
        return self.largest_error + self.plan.far_out_score if threshold is None else threshold

    @property
    def value_type(self) -> np.dtype[Any]:
        return np.dtype("<u8" if self.score_bits > 32 else "<u4")

    @property
    def packet_bytes(self) -> int:
        return self.value_type.itemsize + 1

    def encode(self, outputs: NDArray[Any], samples: Bytes) -> Bytes:
        scores = anomaly_scores(outputs, samples, self.plan.far_out_score)[:, None]
        return np.hstack([self._pack(scores), scores > self.alarm_level])

    def agrees(self, network: TernaryNetwork, samples: Bytes, results: NDArray[Any]) -> Any:
        return results == network.anomaly_scores(samples)

    def describe(self) -> dict[str, Any]:
        meaning = "the score; one more byte follows, 1 if it is above the threshold and else 0"
        return {
            "meaning": meaning,
            "threshold": self.plan.threshold,
            "far_out_score": self.plan.far_out_score,
        }

    def latency(self, width: int) -> int:
        return 4 + (width - 1).bit_length()

    def resources(self, width: int, family: Family) -> Resources:
        far_out = 6 * width + 4 if self.plan.far_out_score else 0
        return family.logic(40 * width + 60 + far_out, 50) + family.multiplier(9, 9) * width


_HEADS: dict[Head, type[HeadDesign]] = {
    "bytes": LevelsHead,
    "int32": WordsHead,
    "class": ClassHead,
    "score": ScoreHead,
}


def design_head(plan: NetworkPlan) -> HeadDesign:
    return _HEADS[plan.head](plan)
