"""From float weights to ternary codes: rounding, calibration, pruning, and what they save."""

from tritbm.compression.advice import CompressionWarning
from tritbm.compression.bounding import bound_values
from tritbm.compression.memory import WeightMemory, memory
from tritbm.compression.networks import compress
from tritbm.compression.pruning import kept_units
from tritbm.compression.ternarise import compress_layer, ternarise

__all__ = [
    "CompressionWarning",
    "WeightMemory",
    "bound_values",
    "compress",
    "compress_layer",
    "kept_units",
    "memory",
    "ternarise",
]
