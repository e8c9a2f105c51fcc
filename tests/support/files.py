"""Writes data files by hand, and reads them back through the library."""

import gzip
import struct

import numpy as np
import pytest

from tritbm.encoding.ranges import UNIT_RANGE
from tritbm.errors import InputError
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_data, read_readings
from tritbm.layers import FloatLayer
from tritbm.network import FloatNetwork

IDX_CODES = {"uint8": 0x08, "int8": 0x09, "int16": 0x0B, "int32": 0x0C, "float32": 0x0D}


def idx_header(shape, dtype="uint8"):
    return struct.pack(f">HBB{len(shape)}I", 0, IDX_CODES[dtype], len(shape), *shape)


def idx_bytes(array):
    big_endian = array.astype(array.dtype.newbyteorder(">"))
    return idx_header(array.shape, array.dtype.name) + big_endian.tobytes()


def write(path, content):
    """Bytes, text or an array (as .npy), gzipped if the name says so."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        with (gzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
            np.save(file, content)
        return path
    data = content.encode() if isinstance(content, str) else content
    path.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)
    return path


def read(path, network=None, **options):
    return read_data(path, network, DataOptions(**options))


def imported(inputs):
    """A model that, like other people's weights, knows nothing of its data."""
    return FloatNetwork([FloatLayer(np.ones((inputs, 2)), np.zeros(2))])


def trained_on(path, **options):
    """A model that keeps the format of this training file."""
    data = read(path, **options)
    return FloatNetwork(imported(data.samples.shape[1]).layers, input_format=data.input_format)


def refusal(function, *arguments, **options):
    """The message of the InputError that the call must raise, checked to be one line."""
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    assert len(str(caught.value).splitlines()) == 1
    return str(caught.value)


def readings(data, labels=None, weights=None, groups=None, **options):
    return read_readings(
        data, DataOptions(**options), labels=labels, weights=weights, groups=groups
    )


def as_an_rbm_does(data, **options):
    """The format and the bytes that an estimator which keeps 0…1 finds."""
    found = readings(data, all_inputs=True, **options).encode(keep=[UNIT_RANGE])
    return found.input_format, found.samples
