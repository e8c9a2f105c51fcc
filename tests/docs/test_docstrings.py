"""The examples that `help()` shows, each run in an empty folder."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import tritbm
import tritbm_hw

ROOT = Path(__file__).parents[2]
MODULES = sorted(
    ".".join(path.relative_to(ROOT / part).with_suffix("").parts).removesuffix(".__init__")
    for part in ("sw", "hw", "sim")
    for path in (ROOT / part).rglob("*.py")
    if re.search(r"^ *>>> ", path.read_text(), re.MULTILINE)
)
PUBLIC = [getattr(tritbm, name) for name in tritbm.__all__] + [tritbm_hw.Accelerator]
CALLABLES = [each for each in PUBLIC if not (inspect.isclass(each) and issubclass(each, Exception))]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(import_module(name), optionflags=flags)
    assert attempted
    assert not failed


@pytest.mark.parametrize("public", CALLABLES, ids=lambda each: each.__name__)
def test_help_shows_every_parameter_and_an_example(public):
    text = inspect.cleandoc(public.__doc__)
    headings = re.findall(r"^\**([\w, ]+) :", text, re.MULTILINE)
    described = {name for heading in headings for name in heading.split(", ")}
    assert set(inspect.signature(public).parameters) <= described
    assert ">>> " in text
    assert "+SKIP" not in text
