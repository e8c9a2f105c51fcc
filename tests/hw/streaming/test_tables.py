"""The tables of readings, and what a stream refuses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support.models import random_network
from support.streams import recording, windowed
from tritbm.encoding import Column, InputFormat, Scaling
from tritbm.encoding.ranges import BYTE_RANGE
from tritbm.errors import InputError
from tritbm_hw import Accelerator
from tritbm_hw.streaming.recordings import read_recordings
from tritbm_hw.streaming.stream import Stream

NETWORK = windowed(4, 2)
VOLTS = windowed(2, 1, Scaling.between([-2.5, 0.1], [2.5, 3.3]))


def test_a_tie_rounds_to_the_even_byte():
    # The first column has half a byte a count, from -10. So -9 is 0.5, -7 is 1.5 and -5 is 2.5.
    assert Stream.of(NETWORK).encoder.tables[0, :5].tolist() == [255, -8, -7, -4, -3]


def test_columns_that_are_alike_share_a_table():
    pixels = replace(random_network(30, 2), input_format=InputFormat(value_range=BYTE_RANGE))
    assert Stream.of(pixels).encoder.tables.tolist() == [[255, *range(1, 256)]]


def test_counts_map_each_column_to_the_models_units():
    stream = Stream.of(VOLTS, [1000, 100])
    assert stream.windows(np.int16([[-2500, 330], [500, 74]])).tolist() == [[0, 255, 153, 51]]
    said = []
    (rows,) = read_recordings([[0.5, 0.744], [-99, 3.3]], VOLTS, stream, notify=said.append)
    assert rows.tolist() == [[500, 74], [-32768, 330]]
    assert [line.split(": ")[1:] for line in said] == [
        ["values rounded to whole counts, as a sensor would give them", "1."],
        ["values clipped to 16 bits, as a sensor would give them", "1."],
    ]


def test_a_category_is_a_reading_of_0_or_1_whatever_the_counts():
    columns = Column("volts"), Column("mode", "category", ("off", "on"))
    known = InputFormat(scaling=Scaling.between([0, 0, 0], [2.5, 1, 1]), columns=columns)
    network = replace(random_network(3, 2), input_format=known)
    stream, table = Stream.of(network, 100), pd.DataFrame({"mode": ["on"], "volts": [0.5]})
    (rows,) = read_recordings(table, network, stream)
    assert (rows.tolist(), stream.windows(rows).tolist()) == ([[50, 0, 1]], [[51, 0, 255]])


@pytest.mark.parametrize(
    ("network", "settings", "cause"),
    [
        (VOLTS, {}, "trained on fractions"),
        (random_network(3, 2), {}, "trained on fractions"),
        (VOLTS, {"counts_per_unit": 100_000}, "column 'a' stand for -0.32768…0.32767"),
        (VOLTS, {"counts_per_unit": [1, 2, 3]}, "each of the 2 readings"),
        (VOLTS, {"counts_per_unit": float("nan")}, "a number above 0"),
        (NETWORK, {"reloadable": True}, "one model's encoding"),
        (NETWORK, {"streaming": False, "counts_per_unit": 2}, "is for raw rows"),
        (NETWORK, {"stride": 0}, "1 or more"),
        (NETWORK, {"target_rate": 2e6}, "the front end makes at most"),
        (random_network(1025, 1), {"counts_per_unit": 1}, "at most 1,024"),
    ],
)
def test_what_cannot_stream_is_refused(network, settings, cause):
    with pytest.raises(InputError, match=cause):
        Accelerator(network, **{"streaming": True} | settings)


def test_fractions_in_the_data_need_counts():
    with pytest.raises(InputError, match="has fractions"):
        read_recordings(recording(NETWORK, 9) / 2, NETWORK, Stream.of(NETWORK))


@pytest.mark.parametrize(
    ("known", "counts", "data"),
    [
        (InputFormat(), 255, np.uint8([[0, 51, 255]])),
        (InputFormat(value_range=BYTE_RANGE, by_type=True), None, np.array([[0, 0.2, 1]])),
    ],
)
def test_bytes_and_fractions_mean_what_they_do_to_predict(known, counts, data):
    network = replace(random_network(3, 2), input_format=known)
    stream = Stream.of(network, counts)
    (rows,) = read_recordings(data, network, stream)
    assert stream.windows(rows).tolist() == network.to_bytes(data).tolist() == [[0, 51, 255]]
