"""A simulated board behind a pseudo-terminal, for the real driver to talk to.

The UART, the framing and the core are those of a bitstream, and each byte crosses the pins bit by
bit. Only the PLL is left out, and a bit lasts five clock cycles.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tritbm.errors import InputError
from tritbm.network import TernaryNetwork
from tritbm.notices import Notify, say_nothing
from tritbm_hw.boards.driver import VirtualPort
from tritbm_hw.boards.identity import BoardIdentity
from tritbm_hw.boards.link.uart import TICKS_PER_BIT
from tritbm_hw.boards.top import CORE_MODULE, TOP_MODULE, LinkedCore, top_verilog
from tritbm_hw.core import Core, ExportedCore
from tritbm_hw.design import Design
from tritbm_hw.kinds import kinds_for
from tritbm_hw.search import Request, choose_design
from tritbm_hw.timing import worst_case
from tritbm_hw.verilog import verilog
from tritbm_sim.backends.choice import choose_backend, speed_hint
from tritbm_sim.board.bridge import CYCLES_PER_BYTE, amaranth_port, verilated_port

_SIMULATORS = ("verilator", "amaranth")
# Nearly every simulated cycle waits for the UART, so a small core finishes soonest.
_FEW_LANES = (8,)
_FOR_EVER = 2**62


@contextmanager
def simulated_board(
    network: TernaryNetwork,
    design: Design | None = None,
    simulator: str | None = None,
    notify: Notify = say_nothing,
) -> Iterator[VirtualPort]:
    """Powers up a simulated board, and yields the name of its serial port.

    Parameters
    ----------
    network : TernaryNetwork
        The model that the board holds.
    design : Design, optional
        Its core, such as `Accelerator(network, "icebreaker").design`. By default, a small one.
    simulator : {"verilator", "amaranth"}, optional
        By default Verilator, if it is installed. Amaranth's suits only small models.
    notify : callable
        Is told which simulator and design were chosen.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm_hw.boards.driver import connect
    >>> network = TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0], "relu")])
    >>> with simulated_board(network, simulator="amaranth") as port:
    ...     with connect(port, network) as board:
    ...         board.answers([[0.4, 0.2]]).tolist()
    [[102]]
    """
    if simulator not in (None, *_SIMULATORS):
        raise InputError(f"a board is simulated in {' or '.join(_SIMULATORS)}, not {simulator!r}.")
    backend = choose_backend(simulator, _SIMULATORS)
    design = design or choose_design(
        network.plan, Request(_FEW_LANES, kind=kinds_for(network.plan)[0])
    )
    notify(f"Simulating a board in {backend.name.title()}, with {design.describe()}.")
    if hint := speed_hint(backend, directed=False):
        notify(hint)
    identity = BoardIdentity.of(network, design)
    quiet_cycles = worst_case(design).latency + 20 * CYCLES_PER_BYTE
    if design.takes_any_model:
        # A later model may take any time, so the clock never stops.
        quiet_cycles = _FOR_EVER
    if backend.name == "amaranth":
        bridge = amaranth_port(LinkedCore(Core(design), design, identity), quiet_cycles)
    else:
        sources = {
            "core.v": verilog(design, CORE_MODULE).encode(),
            "top.v": top_verilog(LinkedCore(ExportedCore(design, CORE_MODULE), design, identity)),
        }
        bridge = verilated_port(sources, TOP_MODULE, TICKS_PER_BIT, quiet_cycles)
    with bridge as port:
        yield port
