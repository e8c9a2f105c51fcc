"""What `build --keep` leaves, and what it spares."""

import pytest

from support.models import random_network
from tritbm.errors import InputError, ToolFailedError
from tritbm_hw.boards import flow
from tritbm_hw.boards.work import clear_work, keep_work

BUILD = ("build", "model.tritbm", "--board", "icebreaker", "-o", "out", "--keep")


def keep(tmp_path, *names):
    scratch = tmp_path / "-".join(names)
    scratch.mkdir()
    for name in names:
        (scratch / name).write_text(scratch.name)
    keep_work(scratch, tmp_path / "out")
    return tmp_path / "out" / "work"


def test_a_later_build_replaces_only_the_files_of_the_one_before(tmp_path):
    work = keep(tmp_path, "a", "b")
    (work / "notes").write_text("mine")
    keep(tmp_path, "b", "c")
    assert not (work / "a").exists()
    assert (work / "b").read_text() == "b-c"
    with pytest.raises(InputError, match="notes was not written by an earlier run"):
        keep(tmp_path, "notes")
    clear_work(tmp_path / "out")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"notes": "mine"}


def test_someone_elses_work_folder_is_refused_before_synthesis(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "check_pins", lambda *_: pytest.fail("a tool was started"))
    random_network(4, 2).save("model.tritbm")
    (tmp_path / "out" / "work").mkdir(parents=True)
    (tmp_path / "out" / "work" / "routed.sdf").write_text("mine")
    assert "routed.sdf was not written by an earlier run" in cli(*BUILD).refusal()
    clear_work(tmp_path / "out")
    assert (tmp_path / "out" / "work" / "routed.sdf").read_text() == "mine"


def test_a_build_that_fails_leaves_its_work_and_nothing_else(cli, tmp_path, monkeypatch):
    def fail(board, folder, progress):
        (folder / "nextpnr.log").write_text("why")
        raise ToolFailedError("no")

    monkeypatch.setattr(flow, "check_pins", fail)
    random_network(4, 2).save("model.tritbm")
    assert cli(*BUILD).status == 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["work"]
    assert (tmp_path / "out" / "work" / "nextpnr.log").read_text() == "why"
