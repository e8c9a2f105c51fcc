"""The largest things that tritbm takes. Readers check a file's declared sizes before its data."""

from tritbm.errors import InputError, parameter

MAX_WIDTH = 1 << 18
"""Inputs or units in one layer, and so values in one sample: a 512×512 image."""

MAX_WEIGHTS = 1 << 27
"""Weights in one layer."""

MAX_LAYERS = 1 << 10
"""Layers in one network."""

MAX_HELD_VALUES = 1 << 26
"""For one sample: the values between layers at any time, and all of one layer's patches."""

MAX_PRODUCTS = 1 << 33
"""Products of an input and a weight for one sample, in the whole network."""

MAX_SAMPLES = 100_000_000
"""Samples in one file."""

MAX_UNPACKED_BYTES = 256 << 30
"""The unpacked size of a file that is read piece by piece."""

MAX_LOADED_BYTES = 8 << 30
"""The unpacked size of whatever has to be in memory at once."""

MAX_IMAGE_PIXELS = 1 << 26
"""Pixels in one image file, before resizing."""

MAX_LINE_CHARACTERS = 1 << 23
"""Characters in one row of a table."""

MAX_CATEGORIES = 1024
"""Different values in one categorical column."""


def check_layer(inputs: int, units: int, name: str = "the layer") -> None:
    if max(inputs, units) > MAX_WIDTH or inputs * units > MAX_WEIGHTS:
        raise InputError(
            f"{name} is {inputs:,}×{units:,}, over the limit of {MAX_WIDTH:,} a side and "
            f"{MAX_WEIGHTS:,} weights. Use fewer inputs or units."
        )


def check_graph(layers: int = 0, values: int = 0, products: int = 0) -> None:
    for count, limit, what in (
        (layers, MAX_LAYERS, "layers"),
        (values, MAX_HELD_VALUES, "values to hold at once for one sample"),
        (products, MAX_PRODUCTS, "products for one sample"),
    ):
        if count > limit:
            raise InputError(
                f"the network has {count:,} {what}, over the limit of {limit:,}. "
                "Use a smaller input, or fewer layers or channels."
            )


def check_sample_width(values: int, name: str) -> None:
    if values > MAX_WIDTH:
        raise InputError(
            f"{name} has {values:,} values a sample, over the limit of {MAX_WIDTH:,}. "
            f"Shrink images with {parameter('size')}, or use fewer columns."
        )


def check_sample_count(count: int, name: str) -> None:
    if count > MAX_SAMPLES:
        raise InputError(
            f"{name} declares {count:,} samples, over the limit of {MAX_SAMPLES:,}. Split the file."
        )


def check_unpacked_size(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size:,} bytes, over the limit of "
            f"{MAX_UNPACKED_BYTES >> 30} GiB. Split the file."
        )


def check_loaded_size(size: int, name: str) -> None:
    if size > MAX_LOADED_BYTES:
        raise InputError(
            f"{name} needs {size:,} bytes in memory, over the limit of "
            f"{MAX_LOADED_BYTES >> 30} GiB. Use a part of it."
        )
