"""The C that says what a packet means, whether a core or `NAME_run` gave it."""

from tritbm.fixed.plan import NetworkPlan
from tritbm.network import TernaryNetwork
from tritbm_hw.c.text import Piece, literal, render_piece
from tritbm_hw.heads import design_head

# `NAME_output` brings in the compiler's helpers for doubles.
_CODE_BYTES = {"bytes": 2600, "int32": 4400, "class": 50, "score": 100}


def reader(network: TernaryNetwork, plan: NetworkPlan, name: str) -> Piece:
    """Gives `NAME_PACKET_BYTES`, and the functions that read a packet of `plan`'s head."""
    classes = network.classes if network.task == "classifier" else None
    return render_piece(
        "reader",
        name,
        code_bytes=_CODE_BYTES[plan.head] + sum(len(literal(each)) + 4 for each in classes or ()),
        head=design_head(plan),
        last=plan.layers[-1],
        classes=classes,
        targets=network.targets,
        scale=network.output_scale,
    )
