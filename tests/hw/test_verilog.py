"""The Verilog writer: it means what Amaranth simulates, and Verilator has nothing to say of it."""

import operator
import random
import re
import subprocess

import pytest
from amaranth import Array, Cat, ClockDomain, Const, Module, Mux, Print, Shape, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from support.cores import EVERY_CORE, lint
from tritbm.errors import InputError
from tritbm_hw.verilog import component_verilog

BINARY = [
    getattr(operator, name)
    for name in ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor"]
]
BINARY += [getattr(operator, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]]
UNARY = [operator.neg, operator.invert, abs]
UNARY += map(operator.methodcaller, ["any", "all", "xor", "bool", "as_signed", "as_unsigned"])
INPUT_BITS, CYCLES = 24, 60


class Jumble(wiring.Component):
    """Random logic of every kind. All of it reaches `o`, some through a submodule."""

    def __init__(self, seed):
        self.seed = seed
        super().__init__({"i": In(INPUT_BITS), "o": Out(400)})

    def elaborate(self, platform):
        self.rng, self.values, shown = random.Random(self.seed), [self.i], []
        m, inner = Module(), Module()
        m.submodules.end = inner
        for number in range(40):
            module, shape = self.rng.choice([m, inner]), self.shape()
            init = Const(self.rng.getrandbits(8), shape).value
            target = Signal(shape, name=self.rng.choice(["wire", "x", "x_add", "1"]), init=init)
            if number % 10 == 9:
                module.d.comb += target.eq(self.read_memory(module))
            else:
                self.assign(module, self.rng.choice(["comb", "sync"]), target, 2)
            self.values.append(target)
            shown.append(target[self.rng.randrange(len(target)) :])
        m.d.comb += self.o.eq(Cat(shown))
        return m

    def shape(self):
        return Shape(self.rng.randint(1, 9), self.rng.random() < 0.5)

    def bits(self, count):
        value = Cat(self.expression(1), self.i[self.rng.randrange(8) :])
        return value[:count]

    def expression(self, depth):
        rng = self.rng
        if depth == 0:
            value = rng.choice(
                [*self.values, self.i, Const(rng.choice([0, 1, -1, 5]), self.shape())]
            )
            start = rng.randrange(len(value))
            return value if len(value) < 10 and rng.random() < 0.7 else value[start : start + 6]
        a, b = self.expression(depth - 1), self.expression(rng.randrange(depth))
        amount = self.i[rng.randrange(20) :][:2]
        # Past the end of anything but a signal, Amaranth's simulator departs from its language.
        word = rng.choice(self.values)
        return rng.choice(
            [
                *(lambda op=op: op(a, b) for op in BINARY),
                *(lambda op=op: op(a) for op in UNARY),
                lambda: a << amount,
                lambda: a >> amount,
                lambda: word.bit_select(amount, 3),
                lambda: word.word_select(amount, rng.randint(1, 6)),
                lambda: Const(rng.getrandbits(4), 4).bit_select(amount, 1),
                lambda: Array([a, b, 3])[amount].as_value(),
                lambda: Mux(self.expression(0), a, b),
                lambda: Cat(a, b[-1].replicate(3)),
            ]
        )()

    def assign(self, m, domain, target, depth):
        rng, kind = self.rng, self.rng.randrange(4) if depth else 0
        if kind == 0:
            part = target[rng.randrange(len(target)) :][:4]
            whole = rng.choice([target, target, part, target.bit_select(self.i[:2], 2)])
            m.d[domain] += whole.eq(self.expression(2))
        elif kind == 1:
            for branch in (lambda: m.If(self.bits(1)), lambda: m.Elif(self.bits(2)), m.Else):
                with branch():
                    if rng.random() < 0.8:
                        self.assign(m, domain, target, depth - 1)
        elif kind == 2:
            with m.Switch(self.bits(3)):
                for patterns in [(1, 6), ("-1-",), (), (0,)]:
                    with m.Case(*patterns):
                        self.assign(m, domain, target, depth - 1)
        else:
            for _ in range(2):
                self.assign(m, domain, target, depth - 1)

    def read_memory(self, m):
        rng, is_rom = self.rng, self.rng.random() < 0.5
        rows = [rng.getrandbits(6) for _ in range(4 * (is_rom or rng.random() < 0.5))]
        m.submodules += (words := memory.Memory(shape=6, depth=4, init=rows))
        writes = [] if is_rom else [words.write_port(granularity=rng.choice([3, 6]))]
        for write in writes:
            m.d.comb += Cat(write.addr, write.en, write.data).eq(self.bits(10))
        if rng.random() < 0.3:
            read = words.read_port(domain="comb")
        else:
            read = words.read_port(transparent_for=writes[: rng.randrange(2)])
            m.d.comb += read.en.eq(self.bits(1) | self.i[0])
        m.d.comb += read.addr.eq(self.i[5:7])
        # A read port has no initial value, so its first word is kept out of the rest.
        has_read = Signal()
        m.d.sync += has_read.eq(has_read | read.en)
        return Mux(has_read, read.data, 0)


def simulated(component, stimulus):
    m, outputs = Module(), []
    m.domains.sync = domain = ClockDomain()
    m.submodules.component = component

    async def bench(context):
        for word in stimulus:
            context.set(Cat(component.i, domain.rst), word)
            outputs.append(context.get(component.o))
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return outputs


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(4, 30))]
)
def test_random_logic_passes_lint_and_runs_in_icarus_as_in_amaranth(seed, tmp_path):
    rng = random.Random(seed)
    stimulus = [rng.getrandbits(INPUT_BITS) | (n == 40) << INPUT_BITS for n in range(CYCLES)]
    steps = "".join(
        f'#1 {{rst, i}} = {word}; #1 $display("%0d", o); clk = 1; #1 clk = 0;\n'
        for word in stimulus
    )
    (tmp_path / "jumble.v").write_text(component_verilog(Jumble(seed), "jumble"))
    (tmp_path / "bench.v").write_text(
        f"module bench; reg clk = 0, rst; reg [{INPUT_BITS - 1}:0] i; wire [399:0] o;\n"
        f"jumble j(.clk(clk), .rst(rst), .i(i), .o(o)); initial begin {steps} end endmodule\n"
    )
    subprocess.run(["iverilog", "-g2005", "bench.v", "jumble.v"], cwd=tmp_path, check=True)
    shown = subprocess.run(["vvp", "a.out"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert shown.split() == list(map(str, simulated(Jumble(seed), stimulus)))
    assert lint(tmp_path / "jumble.v") == ""


@pytest.mark.parametrize("core", EVERY_CORE)
def test_every_core_and_bus_passes_lint_with_one_waiver_of_style(core, tmp_path):
    (path,) = EVERY_CORE[core](tmp_path).files
    assert lint(path) == ""
    text = path.read_text()
    assert re.findall(r"lint_off (\w+)", text) == ["DECLFILENAME"]
    assert not re.search(r"\\|\b_\d+_\b|\bsignal(__\d+)?\b[^:]", text)


class Wasteful(wiring.Component):
    a: In(8)
    low: Out(2)

    def elaborate(self, platform):
        m = Module()
        total = Signal(8)
        unread = Signal(8)
        m.d.sync += [total.eq(total + self.a), unread.eq(unread + total)]
        m.d.comb += self.low.eq(total)
        return m


def test_registers_and_bits_that_nothing_reads_are_left_out():
    text = component_verilog(Wasteful(), "wasteful")
    assert "unread" not in text
    assert "reg [1:0] total = 2'd0;" in text
    assert "total <= total + a[1:0];" in text


def test_what_has_no_plain_verilog_is_refused_by_name():
    class Talkative(wiring.Component):
        a: In(1)

        def elaborate(self, platform):
            m = Module()
            m.d.sync += Print(self.a)
            return m

    with pytest.raises(InputError, match="talkative has a Print"):
        component_verilog(Talkative(), "talkative")
