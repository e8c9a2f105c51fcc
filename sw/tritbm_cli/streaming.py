"""Data for a streaming core."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Dataset
from tritbm.errors import InputError, call, parameter
from tritbm.io.data.reading import stream_data
from tritbm.network import TernaryNetwork
from tritbm_cli.loading import data_options
from tritbm_cli.outcome import note
from tritbm_cli.results import Compute
from tritbm_hw.streaming.encoder import Readings
from tritbm_hw.streaming.recordings import read_recordings
from tritbm_hw.streaming.stream import Stream


def load_recordings(args: Namespace, network: TernaryNetwork, stream: Stream) -> list[Readings]:
    """The raw rows of `args.data`. From now on, `args` cuts windows as the core does."""
    if args.stride not in (None, stream.window.stride):
        raise InputError(
            f"the core answers every {stream.window.stride:,} rows. "
            f"Leave out {parameter('stride')}."
        )
    args.stride = None if stream.own_stride else stream.window.stride
    return read_recordings(args.data, network, stream, data_options(args), note)


def run_recordings(
    args: Namespace, network: TernaryNetwork, stream: Stream, run: Compute
) -> tuple[Iterator[Dataset], Compute]:
    """`run`s each recording. Gives the data's windows, and what deals out their results in turn."""
    recordings = load_recordings(args, network, stream)
    parts = list(stream_data(args.data, network, data_options(args)))
    streamed = sum(stream.rows.count(len(recording)) for recording in recordings)
    if streamed != (wanted := sum(len(part.samples) for part in parts)):
        raise InputError(
            f"as a stream, {args.data} makes {streamed:,} windows, and not the {wanted:,} that "
            f"{call('predict')} takes. Give recordings that are longer than two windows."
        )
    results, dealt = np.concatenate(list(map(run, recordings))), 0

    def deal(samples: NDArray[Any]) -> NDArray[Any]:
        nonlocal dealt
        return results[dealt : (dealt := dealt + len(samples))]

    return iter(parts), deal
