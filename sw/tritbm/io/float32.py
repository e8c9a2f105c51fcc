"""Exports take each reading as a float32, and refuse a model that needs more digits."""

import numpy as np

from tritbm.encoding import Curves, InputFormat, Scaling
from tritbm.encoding.ranges import UNIT_RANGE
from tritbm.errors import InputError

_MOST_MISREAD = 1 / 3
# A quarter of the way into each byte, and so never on a quantiser's edge.
_HEIGHTS = np.arange(255) + 0.25


def require_float32(known: InputFormat) -> None:
    """Refuses an encoding whose bytes lie closer together than floats do."""
    given = known.value_range or UNIT_RANGE
    scaling = known.scaling or Scaling.between([given.low], [given.high])
    curves = (scaling if isinstance(scaling, Curves) else Curves.of_scaling(scaling)).curves
    values = np.transpose([np.interp(_HEIGHTS, each.bases, each.starts) for each in curves])
    misread = scaling.to_bytes(np.float32(values.clip(-3e38, 3e38))) != scaling.to_bytes(values)
    for unit in np.flatnonzero(misread.mean(axis=0) > _MOST_MISREAD):
        extent = curves[unit].extent
        ends = np.array(extent[1:3] if extent else values[[0, -1], unit])
        # Counts, and readings that were float32 from the start, never fall between two floats.
        are_floats = np.allclose(np.float32(ends), ends, 1e-13, 0) and np.abs(ends).max() < 2**24
        if not (known.scaling and are_floats):
            name = repr(known.names[unit]) if known.names else f"input {unit}"
            raise InputError(
                f"{name} varies too little for the seven digits of the float32 that an export "
                f"takes. Subtract {ends[0]:.12g} from it in the training data, fit again, and "
                "subtract the same from each reading."
            )
