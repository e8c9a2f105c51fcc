"""`NAME_self_test`: what the NumPy reference answers, for the compiled C to compare itself with."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from tritbm.encoding import InputFormat
from tritbm.fixed.plan import NetworkPlan
from tritbm.samples import Bytes, Integers
from tritbm_hw.c.encoder import Rules
from tritbm_hw.c.text import Piece, render_piece
from tritbm_hw.heads import design_head
from tritbm_hw.layer_values import layer_values

# FNV-1a. A CRC would not do, as it is the same for all data that ends in its own CRC.
HASH_START, HASH_FACTOR = 0x811C9DC5, 0x01000193
_PROBED_RULES, _PROBED_SHARES = 4, (0.1, 0.5, 0.9, 1.5)
_CODE_BYTES, _BYTES_FOR_EACH_TABLE = 450, 20


def hashed(data: bytes) -> int:
    state = HASH_START
    for byte in data:
        state = (state ^ byte) * HASH_FACTOR % 2**32
    return state


def self_test(known: InputFormat, plan: NetworkPlan, pieces: Sequence[Piece], name: str) -> Piece:
    """Checks the tables of `pieces`, some readings, and every layer's outputs for two samples."""
    tables = {
        identifier: table
        for piece in pieces
        for identifier, table in piece.tables.items()
        # Their bytes depend on the compiler's double.
        if table.dtype.kind != "f"
    }
    return render_piece(
        "self_test",
        name,
        _CODE_BYTES + _BYTES_FOR_EACH_TABLE * len(tables),
        checked=tables,
        checksum=sum(int(table.view(np.uint8).sum()) for table in tables.values()) % 2**32,
        probes=_probes(Rules.of(known)),
        hashes=[hashed(_trace(plan, sample[None])) for sample in _samples(plan.inputs)],
        hash={"start": HASH_START, "factor": HASH_FACTOR},
    )


def _probes(rules: Rules) -> Integers:
    """Rows of a reading's bits, its rule and its byte. On one line, 0.5 of the way is a tie."""
    lows, highs = (np.nan_to_num(ends, posinf=1, neginf=-1) for ends in (rules.lows, rules.highs))
    values = (lows + np.outer(_PROBED_SHARES, highs - lows)).clip(-1e38, 1e38).astype(np.float32)
    columns = np.broadcast_arrays(
        values.view(np.uint32), np.arange(len(lows)), rules.scaling.to_bytes(values)
    )
    return np.stack(columns, axis=-1)[:, :: -(-len(lows) // _PROBED_RULES)]


def _samples(inputs: int) -> Bytes:
    """The C makes the same bytes. Most of the second sample's are 0, which it may skip."""
    states = accumulate(
        range(2 * inputs - 1),
        lambda state, _: (state * HASH_FACTOR + 1) % 2**32,
        initial=HASH_START,
    )
    samples = (np.fromiter(states, np.int64) >> 24).reshape(2, inputs)
    samples[1] *= samples[1] % 4 == 0
    return samples.astype(np.uint8)


def _trace(plan: NetworkPlan, sample: Bytes) -> bytes:
    """Every hidden layer's outputs, and then the packet."""
    *hidden, last = layer_values(plan, sample).outputs
    return b"".join(part.tobytes() for part in [*hidden, design_head(plan).encode(last, sample)])
