"""The paper's memory figures. Biases are left out on both sides."""

from dataclasses import dataclass

from tritbm.compression.channels import mixes_channels
from tritbm.layers import Convolution, TernaryLayer
from tritbm.layers.graph import sources_of
from tritbm.network import TernaryNetwork


@dataclass(frozen=True)
class WeightMemory:
    """The weights before compression and pruning, against the codes and scales after."""

    float_bits: int
    ternary_bits: int

    @classmethod
    def of_layer(cls, inputs: int, units: int, kept: int, real_bits: int) -> "WeightMemory":
        return cls(real_bits * inputs * units, (2 * inputs + real_bits) * kept)

    @property
    def saved(self) -> float:
        """As a fraction."""
        return 1 - self.ternary_bits / self.float_bits if self.float_bits else 0.0


def memory(network: TernaryNetwork, real_bits: int = 32) -> WeightMemory:
    """Adds up a network's ternary layers, at two bits a trit and `real_bits` a real."""
    float_bits = ternary_bits = 0
    chain = network.chain
    for layer, (source, *_) in zip(chain, sources_of(chain), strict=True):
        if not isinstance(layer, TernaryLayer):
            continue
        rows = original_rows = layer.geometry.patch_size
        if (
            source
            and mixes_channels(layer)
            and isinstance(below := chain[source - 1], TernaryLayer)
        ):
            original_rows = rows * below.original_units // below.units
        # A pool, an add or a concatenation had no weights.
        if isinstance(layer.geometry, Convolution):
            float_bits += real_bits * original_rows * layer.original_units
        ternary_bits += (2 * layer.trits * rows + real_bits) * layer.units
    return WeightMemory(float_bits, ternary_bits)
