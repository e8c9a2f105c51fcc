"""Finds each layer's arrays in a file, and keeps track of those that no layer has taken."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tritbm.io.containers.stored import StoredArray
from tritbm.io.weights.tensors import UnsupportedError, as_floats
from tritbm.samples import Floats

Arrays = dict[str, StoredArray]


@dataclass(frozen=True, eq=False)
class Place:
    """A layer, or a nested model, by its class and its name."""

    kind: str
    name: str


class Variables(ABC):
    root: ClassVar[str]

    def __init__(self, arrays: Arrays) -> None:
        self.unused = {k: a for k, a in arrays.items() if k.startswith(self.root) and "@" not in k}

    def take(self, places: tuple[Place, ...], *names: str) -> dict[str, Floats]:
        """The arrays of the last of `places`, named in the order in which Keras makes them."""
        taken = {}
        for number, name in enumerate(names):
            pattern = self.pattern(places, number, name)
            keys = [key for key in self.unused if re.fullmatch(pattern, key)]
            if len(keys) != 1:
                raise UnsupportedError(f"has no {name} in the file")
            taken[name] = as_floats(self.unused.pop(keys[0]).read())
        return taken

    @abstractmethod
    def pattern(self, places: tuple[Place, ...], number: int, name: str) -> str:
        """What the key of a layer's variable matches."""


class ByName(Variables):
    """In `.h5` files, groups and arrays have the names of their layers and variables."""

    root = "model_weights."

    def pattern(self, places: tuple[Place, ...], number: int, name: str) -> str:
        top, *inner = (re.escape(place.name.replace("/", ".")) for place in places)
        own = rf"{inner[-1]}\." if inner else ""
        # Keras 3 calls a depthwise convolution's kernel just that.
        name = re.sub("^depthwise_", "(depthwise_)?", name)
        return rf"model_weights\.{top}\.(.*\.)?{own}{name}(:0)?"


class ByClass(Variables):
    """In `.keras` files, a group has its layer's class and a rising number, which may skip."""

    root = "layers."

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.groups: dict[Place, str] = {}

    def pattern(self, places: tuple[Place, ...], number: int, name: str) -> str:
        group = ""
        for place in places:
            if place not in self.groups:
                self.groups[place] = self._next_group(f"{group}layers.", place.kind)
            group = self.groups[place]
        return re.escape(f"{group}vars.{number}")

    def _next_group(self, prefix: str, kind: str) -> str:
        own = re.compile(rf"{re.escape(prefix)}{'_?'.join(map(re.escape, kind.lower()))}(_\d+)?\.")
        groups = (found[0] for key in self.unused if (found := own.match(key)))
        return min(groups, key=lambda group: (len(group), group), default="")
