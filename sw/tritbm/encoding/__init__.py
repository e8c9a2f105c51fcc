"""How a model's raw data becomes the bytes that its first layer takes."""

from tritbm.encoding.applying import ClippingWarning
from tritbm.encoding.columns import Column
from tritbm.encoding.curves import Curve, Curves
from tritbm.encoding.dataset import Dataset
from tritbm.encoding.format import InputFormat
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.ranges import Scaling, ValueRange
from tritbm.encoding.readings import Readings
from tritbm.encoding.sound import FilterBank
from tritbm.encoding.windows import Window

__all__ = [
    "ClippingWarning",
    "Column",
    "Curve",
    "Curves",
    "Dataset",
    "FilterBank",
    "ImageSize",
    "InputFormat",
    "Readings",
    "Scaling",
    "ValueRange",
    "Window",
]
