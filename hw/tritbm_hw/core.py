"""A core of any kind, as an Amaranth component."""

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetInserter, ResetSignal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.design import Circuit, Design
from tritbm_hw.streams.interfaces import axi_stream


def core_ports(design: Design) -> wiring.Signature:
    """The ports of `design`'s core, but for the clock and the reset."""
    members = {
        "s_axis": In(axi_stream(design.in_bytes)),
        "m_axis": Out(axi_stream(design.out_bytes, user=True)),
    }
    if design.loads_weights:
        members["w_axis"] = In(axi_stream(1, keep=False))
        members["weights_ok"] = members["weights_error"] = Out(1)
    return wiring.Signature(members | dict.fromkeys(design.flags, Out(1)))


class Core(wiring.Component):
    """Answers each packet of `design.inputs` bytes with one of `design.outputs`, in `sync`.

    A packet of any other length yields zeros, with `tuser` high. `tritbm_hw.timing.schedule` gives
    the cycle of each beat.

    Parameters
    ----------
    design : from `Accelerator.design` or `tritbm_hw.search.choose_design`.
    circuit : by default, the design's own.

    Members
    -------
    s_axis : In(AXI4-Stream of `design.in_bytes`)
    m_axis : Out(AXI4-Stream of `design.out_bytes`, with `tuser`)

    And if `design.loads_weights`:

    w_axis : In(AXI4-Stream of one byte), for `design.weight_image()` after each reset.
    weights_ok : Out(1), a level. No sample is taken while it is low.
    weights_error : Out(1), a level: the image was wrong, so send it again.

    If `design.reloadable`, `w_axis` also takes any other model of its shape, at any time.

    A streaming design takes rows instead, and has the flags of its `FrontEnd`.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm.network import TernaryNetwork
    >>> from tritbm_hw import Accelerator
    >>> from tritbm_hw.verilog import component_verilog
    >>> network = TernaryNetwork([TernaryLayer([[1], [-1]], scales=[2.0], biases=[0.0])])
    >>> core = Core(Accelerator(network, in_bytes=2).design)
    >>> len(core.s_axis.tdata)
    16
    >>> "module my_core(" in component_verilog(core, "my_core")
    True
    """

    def __init__(self, design: Design, circuit: Circuit | None = None) -> None:
        self.design, self.circuit = design, circuit or design.circuit()
        super().__init__(core_ports(design))

    def elaborate(self, platform: object) -> Module:
        return self.circuit.wire_up(self)


class ExportedCore(wiring.Component):
    """Stands for the Verilog `module`, so that a design holds the text that `verify` checks.

    `reset` resets it as well as `sync`'s own reset does.
    """

    def __init__(self, design: Design, module: str, reset: Value | None = None) -> None:
        self._module = module
        self.reset = ResetSignal() if reset is None else ResetSignal() | reset
        super().__init__(core_ports(design))

    def elaborate(self, platform: object) -> Instance:
        ports = [
            ("i" if member.flow == In else "o", "_".join(path), value)
            for path, member, value in self.signature.flatten(self)
        ]
        return Instance(self._module, *ports, i_clk=ClockSignal(), i_rst=self.reset)


def also_reset_by(reset: Value, core: wiring.Component) -> Elaboratable:
    """`ResetInserter` alone would pass over an instance of Verilog."""
    if isinstance(core, ExportedCore):
        core.reset |= reset
        return core
    return ResetInserter(reset)(core)
