"""The files of a C export, their names, and users' words in them."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.c_programs import STRICT, compile_c
from support.models import random_network, random_rbms
from tritbm.encoding import InputFormat
from tritbm.encoding.columns import Column
from tritbm.errors import InputError
from tritbm.io.atomic import write_files
from tritbm_hw import Accelerator, export_c
from tritbm_hw.buses.driver import driver_sources

WORDS = ('*/ #error "a" /*', "??/\n#error b", "c\\", "é1\u202e %s {{ 7 }} ???=", "/*/\r")


@pytest.fixture
def model(tmp_path):
    random_network(6, 3, head="class").save(path := tmp_path / "model.tritbm")
    return path


def test_users_words_stay_text(tmp_path):
    columns = (*map(Column, WORDS), Column("*", "category", WORDS))
    network = replace(
        random_network(10, 5, head="int32"), input_format=InputFormat(columns=columns)
    )
    export_c(replace(network, classes=WORDS), tmp_path / "2nd try.c")
    export_c(replace(network, targets=WORDS), tmp_path / "my-targets.c")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "2nd try.c"\n#include "my-targets.c"\n'
        "int main(void) { int n; for (n = 0; n < MY_TARGETS_OUTPUTS; n++) "
        'printf("%s|", model_2nd_try_classes[n]); return 0; }\n'
    )
    compile_c("gcc", *STRICT, tmp_path / "main.c", "-o", tmp_path / "main")
    compile_c("g++", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "my-targets.h")
    printed = subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout
    assert printed.decode().split("|")[:-1] == list(WORDS)


def test_the_header_gives_the_place_of_each_reading(tmp_path):
    columns = (Column("tint", "category", ("red", "blue")), Column("on", "flag"), Column("heat"))
    network = replace(random_network(4, 1), input_format=InputFormat(columns=columns))
    assert re.findall(r"\[\d\].*", export_c(network, tmp_path / "m.c").header.read_text()) == [
        "[0] 'tint': 1 if it is 'red', else 0",
        "[1] 'tint': 1 if it is 'blue', else 0",
        "[2] 'on': 1 for yes, 0 for no",
        "[3] 'heat'",
    ]


def test_the_command_replaces_its_own_files(cli, model):
    assert cli("export", model, "-o", "src/m.c", "--json").json["packet_bytes"] == 1
    again = cli("export", model, "-o", "src/m.c", "--logits", "--json").json
    assert (again["written"], again["packet_bytes"]) == (["src/m.c", "src/m.h"], 12)
    assert "#define M_PACKET_BYTES 12" in Path("src/m.h").read_text()


@pytest.mark.parametrize("file", ["main.c", "main.h"])
def test_a_users_file_is_never_replaced(tmp_path, model, file):
    (tmp_path / file).write_text("mine")
    with pytest.raises(InputError, match=f"{file} was not written by"):
        export_c(model, tmp_path / "main.c")
    assert [path.read_text() for path in tmp_path.glob("main.*")] == ["mine"]


@pytest.mark.parametrize("file", ['a".c', "a??-.c", "é.c", "stdint.c", "model.cpp"])
def test_a_name_that_c_cannot_have_is_refused(tmp_path, model, file):
    with pytest.raises(InputError, match=r"cannot name C functions|would hide"):
        export_c(model, tmp_path / file)


@pytest.mark.parametrize("flags", [["--lanes", 2], ["--wired"], ["--name", "x"], ["--onnx"]])
def test_a_cores_flag_is_refused(cli, model, flags):
    done = cli("export", model, "-o", "m.c", *flags)
    assert done.status and f"{flags[0]} is for a core" in done.err and not Path("m.c").exists()


def test_a_float_model_is_sent_to_compress(tmp_path):
    with pytest.raises(InputError, match="compress"):
        export_c(random_rbms(4, 2), tmp_path / "m.c")


def gcc_says(*arguments):
    return subprocess.run(["gcc", "-fsyntax-only", *arguments], capture_output=True, text=True)


def test_a_source_refuses_another_models_header(tmp_path, model):
    source = export_c(model, tmp_path / "m.c").source
    first = source.read_bytes()
    export_c(random_network(6, 3, head="class", seed=1), source)
    source.write_bytes(first)
    assert "m.h is from another export" in gcc_says(source).stderr


def test_the_plain_c_and_the_driver_of_a_model_share_a_program(tmp_path, model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    core = Accelerator(model, lanes=1)
    write_files(".", driver_sources(core.network, core.design, "m"))
    export_c(model, "m.c")
    call = """(void) {
        static const float raw[M_INPUTS];
        uint8_t inputs[M_INPUTS], packet[M_PACKET_BYTES];
        uint32_t nothing[16] = {0};
        m_device device;
        if (m_open(&device, nothing) != M_NO_DEVICE || m_encode(raw, inputs)) return -1;
        m_run(inputs, packet);
        return m_classes[m_class(packet)][0];
    }"""
    Path("a.c").write_text(f'#include "m.h"\n#include "m_driver.h"\nint a{call}\n')
    Path("b.c").write_text(
        f'#include "m_driver.h"\n#include "m.h"\nstatic int b{call}\n'
        "int a(void);\nint main(void) { return a() == b() ? a() : 0; }\n"
    )
    compile_c("gcc", *STRICT, "a.c", "b.c", "m.c", "m_driver.c", "-o", "both")
    expected = core.network.predict(np.zeros((1, 6)))[0]
    assert chr(subprocess.run("./both").returncode) == str(expected)
    assert "Device memory" in Path("m_driver.h").read_text()

    export_c(model, "m.c", logits=True)
    assert "Two exports are called m" in gcc_says("a.c").stderr


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (r"(_layer1_codes\[\d+\] TRITBM_FLASH = \{\s+)\d+", r"\g<1>160", 1),
        (r"\(digits >> shift & 1\)", "0", 2),
        (r"middle \+ b - a", "middle + b + a", 4),
    ],
    ids=["a code", "the rounding of a tie", "a hidden sum"],
)
def test_the_self_test_finds_what_was_changed(tmp_path, old, new, fault):
    source = export_c(random_network(16, 12, 2, head="class"), tmp_path / "m.c").source
    changed, count = re.subn(old, new, source.read_text())
    assert count == 1
    source.write_text(changed + "int main(void) { return m_self_test(); }\n")
    compile_c("gcc", source, "-o", tmp_path / "main")
    assert subprocess.run(tmp_path / "main").returncode & fault
