"""Python's door to the hardware."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tritbm.errors import InputError, parameter
from tritbm.io.atomic import PathName
from tritbm.network import TernaryNetwork
from tritbm.notices import Notify, say_nothing
from tritbm_hw.boards.build import Build, build
from tritbm_hw.boards.catalog import Board, find_board
from tritbm_hw.buses.peripheral import Peripheral, core_tag
from tritbm_hw.estimate import Estimate, estimate
from tritbm_hw.export import Export, export
from tritbm_hw.export.wrapper import Wrapper
from tritbm_hw.folding import as_int
from tritbm_hw.kinds import core_kind, kinds_for
from tritbm_hw.models import as_ternary
from tritbm_hw.search import DEFAULT_DENSITY, Request, choose_design
from tritbm_hw.streaming.recordings import read_recordings
from tritbm_hw.streaming.stream import stream_if
from tritbm_hw.verilog import DEFAULT_NAME

Counts = int | Iterable[int] | None


class Accelerator:
    """A ternary network as a core for an FPGA, to `estimate`, `export` and `build`.

    `tritbm_sim.verify(accelerator, X)` simulates it. Only the settings from `logits` on change a
    result, and whatever is left out is chosen. A model that cannot fit its board or reach its rate
    is refused here, with what would.

    Parameters
    ----------
    network : a `TernaryNetwork`, a fitted estimator that holds one, or its file.
    board : the board that the core must fit: a name, such as "icebreaker", or a `.toml` file.
    wired : makes every code a wire, for a sample on every clock. It has none of the settings from
        `lanes` to `reloadable`. Otherwise the core is folded: each layer reads its codes from
        memory, on lanes of its own.
    shared : runs the layers in turn on one array. It is the default for a model that is no dense
        chain, or that fits its board in no other way. Its settings are single numbers.
    positions : the places in a picture that a shared core works on at once.
    target_rate : the samples a second that the smallest core must reach.
    density : the share of the inputs that are not zero, for which a rate is planned. Zeros take no
        time, so 1 holds for any data. By default it is the network's own `density`. If it has none,
        rates are stated for the worst case. With one-bit inputs and no `target_rate`, it is 1.
    clock : the core's clock, in MHz. A board gives its nearest at or below this. By default a rate
        is planned at the board's usual clock, or at 100 (150 if `wired`), and `build` takes the
        fastest that works.
    logic_depth : the most LUTs between two registers of a wired core. By default, `clock` says.
    lut_inputs : 6 shapes a wired core for the LUTs of Xilinx's and Intel's chips, and `estimate`
        then counts those. The default is 4, which every `board` has.
    lanes : the units that are summed at once: a number for every layer, or a list of one for each.
    taps : the inputs that are taken in a cycle: a number for the first layer, or a list.
    scale_units : the sums that become outputs in a cycle: a number for the first layer, or a list.
    dsps : the most DSP blocks in a scale unit: a number for every layer, or a list. LUTs multiply
        the rest.
    in_bytes, out_bytes : the width of the input stream and of the output stream, 1 to 128.
    load_weights : the layers, from 0, whose codes are sent after reset instead of lying in the
        Verilog. True means layer 0, and False none. A shared core loads all its layers or none.
    reloadable : the core holds all of a model's numbers in memory, and takes any model of the same
        shape while it runs. Its rates are for the worst case, unless `density` is given.
    logits : a classifier gives its logits instead of its class.
    streaming : the core takes one row of raw 16-bit readings as a packet, encodes it, keeps the
        window, and answers at each stride.
    counts_per_unit : with `streaming`, the reading that stands for 1 in the model's data: a number
        for every column, or a list.
    stride : with `streaming`, the rows from one answer to the next, if not the model's own.

    Attributes
    ----------
    network : the `TernaryNetwork`.
    design : all that was chosen. `tritbm_hw.core.Core(design)` is an Amaranth component.
    request : what was asked for.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm.network import TernaryNetwork
    >>> network = TernaryNetwork([TernaryLayer([[1, 0], [-1, 1]], [2.0, 1.0], [0.0, 0.0])])
    >>> accelerator = Accelerator(network, board="icebreaker", lanes=2)
    >>> accelerator.estimate().resources.dsps
    1
    >>> [path.name for path in accelerator.export("rtl").files]
    ['tritbm_core.v']
    """

    def __init__(
        self,
        network: Any,
        board: PathName | Board | None = None,
        wired: bool = False,
        *,
        shared: bool | None = None,
        positions: int | None = None,
        target_rate: float | None = None,
        density: float | None = None,
        clock: float | None = None,
        logic_depth: int | None = None,
        lut_inputs: int | None = None,
        lanes: Counts = None,
        taps: Counts = None,
        scale_units: Counts = None,
        dsps: Counts = None,
        in_bytes: int | None = None,
        out_bytes: int | None = None,
        load_weights: bool | Counts = None,
        reloadable: bool = False,
        logits: bool = False,
        streaming: bool = False,
        counts_per_unit: float | Sequence[float] | None = None,
        stride: int | None = None,
    ) -> None:
        self.network = as_ternary(network)
        if isinstance(load_weights, bool):
            load_weights = [0] if load_weights else []
        if streaming and reloadable:
            raise InputError(
                "a front end holds one model's encoding, so its core cannot load another. "
                f"Leave out {parameter('streaming')} or {parameter('reloadable')}."
            )
        kind, *fallbacks = kinds_for(self.network.plan, {"wired": wired, "shared": shared})
        if density is None:
            density = _known_density(self.network, target_rate, reloadable)
        self.request = Request(
            lanes=_as_tuple(lanes),
            taps=_as_tuple(taps),
            scale_units=_as_tuple(scale_units),
            dsps=_as_tuple(dsps),
            in_bytes=as_int(in_bytes),
            out_bytes=as_int(out_bytes),
            loaded=_as_tuple(load_weights),
            board=None if board is None else find_board(board),
            target_rate=target_rate,
            clock_mhz=clock,
            density=DEFAULT_DENSITY if density is None else density,
            density_is_guess=density is None,
            kind=kind,
            positions=as_int(positions),
            logic_depth=as_int(logic_depth),
            lut_inputs=as_int(lut_inputs),
            stream=stream_if(streaming, self.network, counts_per_unit, stride),
        )
        plan = core_kind(kind).design.plan_for(self.network, logits, reloadable)
        # These would mean something else to another kind.
        sizes = lanes, taps, scale_units, dsps, in_bytes, load_weights
        is_open = board and not reloadable and all(size is None for size in sizes)
        self.design = choose_design(plan, self.request, fallbacks if is_open else ())
        self.request = replace(self.request, kind=self.design.kind)

    @property
    def board(self) -> Board | None:
        return self.request.board

    def estimate(self, X: Any = None, notify: Notify = say_nothing) -> Estimate:
        """The core's exact cycles and its likely size, at once and with no synthesis.

        Parameters
        ----------
        X : samples to count the cycles for, as `network.predict` takes them.
        notify : is told if they are too dense for `target_rate`.
        """
        samples = None if X is None else self.network.to_bytes(X)
        return estimate(self.design, self.request, samples, notify)

    def export(
        self,
        folder: PathName,
        name: str = DEFAULT_NAME,
        onnx: bool = False,
        *,
        bus: str | None = None,
        active_low_reset: bool = False,
        vivado: bool = False,
        data: Any = None,
    ) -> Export:
        """Writes the core as one file of Verilog, with its manifest, testbench and any image.

        Parameters
        ----------
        folder : is made if need be. Only an earlier export in it is ever replaced.
        name : of the Verilog module, and of its files.
        onnx : also writes the model as ONNX.
        bus : "axi-lite" or "wishbone". The module then has registers and an interrupt in place of
            its streams, and comes with a C driver.
        active_low_reset : the module has `rst_n` in place of `rst`.
        vivado : marks the AXI ports for Vivado's block designs. It implies `active_low_reset`.
        data : samples for the testbench, as `network.predict` takes them. It plays up to 64.
        """
        self._check_bus(bus)
        wrapper = Wrapper(bus, active_low_reset, vivado)
        extras = {}
        if onnx:
            # Importing ONNX is slow, and few exports need it.
            from tritbm.io.onnx_export import to_onnx

            extras[f"{name}.onnx"] = to_onnx(self.network)
        samples: Any = None
        if data is not None and (stream := self.request.stream):
            samples = max(read_recordings(data, self.network, stream), key=len)
        elif data is not None:
            samples = self.network.to_bytes(data)
        return export(self.network, self.design, folder, name, extras, wrapper, samples)

    def peripheral(self, bus: str) -> Peripheral:
        """The core behind registers, as an Amaranth component. `export` writes its driver.

        Parameters
        ----------
        bus : "axi-lite" or "wishbone".
        """
        self._check_bus(bus)
        return Peripheral(self.design, bus, core_tag(self.network, self.design))

    def build(
        self, folder: PathName, seed: int = 1, progress: bool = False, keep: bool = False
    ) -> Build:
        """Makes a bitstream for `board`, with the open synthesis tools. It takes minutes.

        Parameters
        ----------
        folder : gets the bitstream, its sources and `report.json`, once timing is met.
        seed : the placer's. Another may give a faster clock.
        progress : shows each step on stderr.
        keep : leaves the tools' files and `routed.sdf` in `work/` there, even after a failure.
        """
        if self.board is None:
            raise InputError(
                f"a bitstream is for one board. Name it, as in {parameter('board', 'ulx3s')}."
            )
        return build(self.network, self.design, self.request, Path(folder), seed, progress, keep)

    def _check_bus(self, bus: str | None) -> None:
        if bus and self.design.takes_any_model:
            raise InputError(
                "a bus's registers count the bytes of one model's packets, and this core takes "
                f"any model. Leave out {parameter('bus')} or {parameter('reloadable')}."
            )

    def __repr__(self) -> str:
        board = f" on the {self.board.name}" if self.board else ""
        return f"<Accelerator for {self.network.shape}{board}: {self.design.describe()}>"


def _known_density(
    network: TernaryNetwork, target_rate: float | None, reloadable: bool
) -> float | None:
    """A target holds for any data, unless the model knows its own and the core is for it alone."""
    if reloadable:
        return 1.0 if target_rate else None
    if network.plan.layers[0].takes.bits == 1 and not target_rate:
        # Such inputs can be counted, which makes a core for any data cheap.
        return 1.0
    if network.density is None and target_rate:
        return 1.0
    return network.density


def _as_tuple(counts: Counts) -> tuple[int, ...] | None:
    if counts is None:
        return None
    is_list = isinstance(counts, Iterable) and not isinstance(counts, str)
    return tuple(map(as_int, counts if is_list else [counts]))  # type: ignore[arg-type]
