"""Layers: plain, read-only data, validated once."""

from tritbm.layers.floats import FloatLayer, LabelUnits
from tritbm.layers.formats import BYTE, WORD, FixedPoint, Levels, ValueFormat
from tritbm.layers.geometry import Add, Concatenation, Convolution, Geometry, MaxPool, SumPool
from tritbm.layers.output_scale import OutputScale
from tritbm.layers.ternary import TernaryLayer
from tritbm.layers.units import UNIT_KINDS, Activation, UnitKind, unit_kind
from tritbm.layers.units.sigmoid import sigmoid

Layer = FloatLayer | TernaryLayer

__all__ = [
    "BYTE",
    "UNIT_KINDS",
    "WORD",
    "Activation",
    "Add",
    "Concatenation",
    "Convolution",
    "FixedPoint",
    "FloatLayer",
    "Geometry",
    "LabelUnits",
    "Layer",
    "Levels",
    "MaxPool",
    "OutputScale",
    "SumPool",
    "TernaryLayer",
    "UnitKind",
    "ValueFormat",
    "sigmoid",
    "unit_kind",
]
