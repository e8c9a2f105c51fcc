"""The kinds of layer. They differ only in their geometry: which inputs meet which weights.

Whatever runs a layer its own way looks the class up in a table, so an unknown kind fails at once.
"""

from typing import Any

from tritbm.layers.geometry.convolution import Convolution
from tritbm.layers.geometry.joins import Add, Concatenation
from tritbm.layers.geometry.kind import Geometry, Shape, spell_shape
from tritbm.layers.geometry.pools import MaxPool, Pool, SumPool
from tritbm.layers.geometry.window import Window

__all__ = [
    "GEOMETRIES",
    "Add",
    "Concatenation",
    "Convolution",
    "Geometry",
    "MaxPool",
    "Pool",
    "Shape",
    "SumPool",
    "Window",
    "geometry_from_json",
    "spell_shape",
]

GEOMETRIES: dict[str, type[Geometry]] = {
    kind.key: kind for kind in (Convolution, SumPool, MaxPool, Add, Concatenation)
}


def geometry_from_json(fields: dict[str, Any]) -> Geometry:
    sizes = dict(fields)
    return GEOMETRIES[sizes.pop("kind")](**sizes)
