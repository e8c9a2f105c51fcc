"""Registers for pipelines that never stall.

Data registers have no reset, which would be the design's most loaded net. Only the strobes that
travel beside them do.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from amaranth import Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import stream

Term = TypeVar("Term")

REPLICA_PREFIX = "replica_"
# A module of this name feeds forward alone, so its registers need no initial values.
DATAPATH = "datapath"


def register(m: Module, value: Value, name: str, shape: ShapeLike | None = None) -> Signal:
    """`value`, one cycle later."""
    result = Signal(value.shape() if shape is None else shape, name=name, reset_less=True)
    m.d.sync += result.eq(value)
    return result


def replica(m: Module, value: Value, name: str) -> Signal:
    """A register that synthesis must not merge with its twins, as each serves its own region.

    It gets a module to itself, which the export marks `keep_hierarchy`.
    """
    m.submodules[REPLICA_PREFIX + name] = module = Module()
    return register(module, value, name)


def product_register(
    m: Module, product: Value, name: str, shape: ShapeLike | None = None
) -> Signal:
    """A register that stays outside the DSP before it, so that the DSP has a cycle to itself.

    Yosys would move it into the middle of an iCE40's multiplier, and leave the second half of that
    in series with the next stage's adders.
    """
    unregistered = Signal(product.shape() if shape is None else shape, name=f"next_{name}")
    m.d.comb += unregistered.eq(product)
    return replica(m, unregistered, name)


def delayed(m: Module, value: Value, cycles: int, name: str) -> Value:
    for cycle in range(1, cycles + 1):
        value = register(m, value, f"{name}_{cycle}")
    return value


def delayed_strobe(m: Module, strobe: Value, cycles: int, name: str, init: int = 0) -> Value:
    """Like `delayed`, but a reset sets every stage to `init`."""
    for cycle in range(1, cycles + 1):
        stage = Signal(len(strobe), name=f"{name}_{cycle}", init=init)
        m.d.sync += stage.eq(strobe)
        strobe = stage
    return strobe


def delay_framing(m: Module, i: stream.Interface, o: stream.Interface, cycles: int) -> None:
    """Carries `valid`, `last` and `error` past a datapath of the given latency."""
    m.d.comb += [
        o.valid.eq(delayed_strobe(m, i.valid, cycles, "valid")),
        o.p.last.eq(delayed(m, i.p.last, cycles, "last")),
        o.p.error.eq(delayed(m, i.p.error, cycles, "error")),
    ]


def successor(counter: Value, count: int) -> Value:
    """The next value of a counter that runs from 0 to `count - 1` and starts again."""
    return Mux(counter == count - 1, 0, counter + 1)


def times_constant(value: Value, factor: int) -> Value:
    """`value * factor` as shifts and adds, which synthesis never gives to a DSP."""
    first, *rest = (
        value.shift_left(bit) for bit in range(factor.bit_length()) if factor >> bit & 1
    )
    return sum(rest, first)


def tree_levels(terms: int) -> int:
    return (terms - 1).bit_length()


def reduce_tree(terms: Sequence[Term], node: Callable[[Sequence[Term], str], Term]) -> Term:
    """Joins terms in pairs, level by level. `node` gets one or two terms, and a name."""
    for level in range(tree_levels(len(terms))):
        terms = [node(terms[at : at + 2], f"{level}_{at // 2}") for at in range(0, len(terms), 2)]
    return terms[0]
