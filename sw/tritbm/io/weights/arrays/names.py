"""What the names that people give their arrays say about them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from tritbm.io.containers.stored import StoredArray
from tritbm.text import natural_order

Side = Literal["hidden", "visible"]

# Hinton's MATLAB code, and its many descendants, name each layer apart. In order from the bottom:
_HINTON_BIASES = {
    "vishid": ("hidrecbiases", "visbiases"),
    "hidpen": ("penrecbiases", "hidgenbiases"),
    "hidpen2": ("penrecbiases2", "hidgenbiases2"),
    "hidtop": ("toprecbiases", "topgenbiases"),
}

_TRAINING_STATE = re.compile(
    r"\b(mom\w*|vel\w*|grads?|gradients?|deltas?|inc|incs|updates?|speed|adam|exp avg|persistent|"
    r"chains?|samples|particles|loss\w*|err\w*|history|acc|accuracy)\b|"
    r"^(batch|neg|train |test )?(data|targets|labels)$|"
    r"(hid|bias|biases|weights?|w|b)inc\b|prods\b|probs\b|states\b|^(pos|neg)(hid|vis)act$|"
    r"\b(d|g|m|delta|grad) ?(w|weights?|b|c|a|bias|[hv]b|b[hv])\b|\bv ?w\b|\bw (m|v)\b"
)
_TRAINER = re.compile(r"\b(optim\w*|opt|momentum|velocity|schedulers?|callbacks|rng|criterion)\b")
_SETTING = re.compile(
    r"\b(n|num\w*|\w*epochs?|iter\w*|steps?|lr|rate|epsilon(w|vb|hb)|\w*momentum|decay|\w*cost|"
    r"penalty|batch\w*|sizes?|seed|random|verbose|restart|version|time)\b"
)
_ALTERS = re.compile(r"\b(\w*masks?|sigmas?|std\w*|mean|mu|var|variance|scales?|gamma|beta|norm)\b")
_WEIGHTS = re.compile(r"\b(w|weights?|kernel|components|coefs?|vishid|hidvis|hidpen|hidtop)\b")
_BIAS = re.compile(r"bias|\b(a|b|c|intercepts?|offsets?|[hv]b|b[hv]|b?hid|b?vis|h|v)\b")
_HIDDEN = re.compile(r"\b(h|hb|bh|hbias\w*|biash|b?hid\w*|\w*recbias\w*)\b")
_VISIBLE = re.compile(r"\b(a|v|vb|bv|vbias\w*|biasv|b?vis\w*|\w*genbias\w*)\b")
_HIDDEN_ROWS = re.compile(r"\b(components|hidvis)\b")
_VISIBLE_ROWS = re.compile(r"\b(vishid|hidpen|hidtop|kernel|coefs)\b")


@dataclass(frozen=True)
class ArrayName:
    """`rbm.2.hBias` has the `words` "h bias" and the `group` ("rbm", "2") of its layer."""

    key: str
    leaf: str
    words: str
    group: tuple[str, ...]

    @classmethod
    def parse(cls, key: str) -> Self:
        parts = re.split(r"[./]", key)
        named = [at for at, part in enumerate(parts) if not part.isdigit()] or [0]
        leaf = parts.pop(named[-1])
        return cls(key, leaf, _words(leaf), (*parts, *re.findall(r"[0-9]+", leaf)))

    @property
    def alters_a_layer(self) -> bool:
        return bool(_ALTERS.search(self.words))

    @property
    def is_of_rbm(self) -> bool:
        return self.leaf in _HINTON_BIASES or bool(re.search(r"rbm|components", _words(self.key)))

    @property
    def is_of_module(self) -> bool:
        """Whether it is the matrix of a PyTorch or Keras layer, whose biases lie beside it."""
        return self.key != self.leaf and self.leaf.removesuffix(":0") in ("weight", "kernel")

    @property
    def family(self) -> str:
        """What is left without its numbers. Within a family, the numbers give the order."""
        return "" if self.leaf in _HINTON_BIASES else re.sub(r"_?[0-9]+", "", self.key)

    @property
    def rank(self) -> tuple[int, Any]:
        """Its place in its family."""
        hinton = list(_HINTON_BIASES).index(self.leaf) if self.leaf in _HINTON_BIASES else -1
        return hinton, natural_order(self.key)

    @property
    def is_weights(self) -> bool:
        return bool(_WEIGHTS.search(self.words))

    @property
    def is_bias(self) -> bool:
        return bool(_BIAS.search(self.words))

    @property
    def side(self) -> Side | None:
        """Whose biases these are. Both `b` and `c` are in wide use for either side."""
        if _VISIBLE.search(self.words):
            return "visible"
        return "hidden" if _HIDDEN.search(self.words) else None

    @property
    def rows(self) -> Side | None:
        """Whose units a matrix has along its rows, where the name has only one convention."""
        if _HIDDEN_ROWS.search(self.words):
            return "hidden"
        return "visible" if _VISIBLE_ROWS.search(self.words) else None

    def partner(self, side: Side) -> str | None:
        """The name that Hinton's code, PyTorch or Keras gives to this matrix's biases."""
        if self.is_of_module and side == "hidden":
            return self.key.removesuffix(self.leaf) + re.sub("weight|kernel", "bias", self.leaf)
        if self.leaf not in _HINTON_BIASES:
            return None
        return self.key.removesuffix(self.leaf) + _HINTON_BIASES[self.leaf][side == "visible"]


def is_training_state(name: ArrayName, arrays: Mapping[str, StoredArray]) -> bool:
    """Momenta, gradients, data, scores and settings, which are often saved beside the weights."""
    stem = name.key.removesuffix(name.leaf)
    if _TRAINER.search(_words(name.key)) or re.search(r"\b(loss|err)", name.words):
        return True
    # Beside `vW`, `vb` is the momentum of `b`, and not the visible biases.
    if name.leaf[:1] == "v" and all(stem + leaf in arrays for leaf in ("vW", name.leaf[1:])):
        return True
    # Beside `momentum`, `alpha` is the learning rate, and not a leaky unit's slope.
    if name.leaf == "alpha" and f"{stem}momentum" in arrays:
        return True
    is_setting = _SETTING.search(name.words) and len(arrays[name.key].long_axes) <= 1
    is_state = _TRAINING_STATE.search(name.words) or (is_setting and not name.is_bias)
    return bool(is_state) and not name.alters_a_layer


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
