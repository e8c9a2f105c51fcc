import os
import signal
import subprocess
import sys
from threading import Thread

import numpy as np
import pytest

from tritbm import InputError
from tritbm.io.atomic import locked_folder, write_bytes, write_files
from tritbm.io.npy_writer import write_npy


def run_python(code, folder):
    prelude = "import os, resource, signal; from tritbm.io.atomic import *\n"
    command = [sys.executable, "-c", prelude + code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_kill_in_mid_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    code = "with atomic_path('out') as p: p.write_bytes(b'n'); os.kill(os.getpid(), signal.SIGKILL)"
    assert run_python(code, tmp_path).returncode == -signal.SIGKILL
    assert (tmp_path / "out").read_bytes() == b"old"


def test_running_out_of_room_leaves_every_old_file_and_no_litter(tmp_path):
    old = {"small": b"old", "large": b"old"}
    write_files(tmp_path, old)
    finished = run_python(
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "write_files('.', {'large': bytes(200), 'small': b'new'})",
        tmp_path,
    )
    assert finished.stderr.endswith("File too large: 'large'\n")
    assert contents(tmp_path) == old


def test_two_writers_at_once_never_leave_a_mixture(tmp_path, monkeypatch):
    replace, rival = os.replace, []

    def replace_and_give_way(*paths):
        replace(*paths)
        if not rival:
            rival.append(Thread(target=write_files, args=(tmp_path, {"h": b"2", "c": b"2"})))
            rival[0].start()
            rival[0].join(0.3)

    monkeypatch.setattr(os, "replace", replace_and_give_way)
    with locked_folder(tmp_path):
        write_files(tmp_path, {"h": b"1", "c": b"1"})
    rival[0].join()
    assert contents(tmp_path) == {"h": b"2", "c": b"2"}


def test_other_files_in_a_folder_are_left_alone(tmp_path):
    (tmp_path / "notes").write_bytes(b"mine")
    write_files(tmp_path, {"core.v": b"new"})
    assert contents(tmp_path) == {"notes": b"mine", "core.v": b"new"}


def test_replacing_a_file_keeps_its_links_and_its_privacy(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_bytes(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_folder_or_a_device_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(InputError, match="Name a file"):
            write_bytes(path, b"new")


def test_an_array_written_in_parts_loads_whole(tmp_path):
    whole = np.arange(3 * 1234, dtype=np.int32).reshape(-1, 3)
    assert write_npy(tmp_path / "a.npy", [whole[:1], whole[1:900], whole[900:]]) == (1234, 3)
    assert np.array_equal(np.load(tmp_path / "a.npy"), whole)
