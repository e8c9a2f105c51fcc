import json
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tritbm_cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    # Idle workers take tests from the end of a queue, and each would make these builds again.
    items.sort(key=lambda item: item.path.name != "test_bitstreams.py")
    if not os.environ.get("TRITBM_DATA"):
        config.hook.pytest_deselected(items=[i for i in items if "real_data" in i.fixturenames])
        items[:] = [item for item in items if "real_data" not in item.fixturenames]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """`make test` installs PyTorch only where pip has a CPU build of it."""
    report = yield
    if (
        report.failed
        and not find_spec("torch")
        and "No module named 'torch'" in report.longreprtext
    ):
        reason = "needs PyTorch; see Developing, in docs/architecture.md"
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, reason)
    return report


pytest_make_collect_report = pytest_runtest_makereport


@pytest.fixture(scope="session")
def real_data():
    """The folder named by TRITBM_DATA, with mnist/, rbm/ and yalefaces/."""
    return Path(os.environ["TRITBM_DATA"]).resolve()


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refusal(self):
        """The message, having checked that it is one line and comes with status 2."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert self.status == 2, self.out + self.err
        assert errors == self.err.splitlines()[-1:]
        return errors[0]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `tritbm` in this process, in an empty folder: `cli("info", path, "--json").json`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return run
