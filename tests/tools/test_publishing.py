"""The first cell of every notebook, which installs the package."""

import importlib.util
import tomllib

import pytest
from IPython.utils.text import DollarFormatter
from packaging.requirements import Requirement

from tools import publishing
from tools.contents import ROOT


def pip_argument(monkeypatch, *, has_tensorflow):
    """Run the first cell, and expand its %pip line as IPython does."""
    spec = object() if has_tensorflow else None
    monkeypatch.setattr(importlib.util, "find_spec", {"tensorflow": spec}.get)
    cell = publishing.first_cell()
    variables = {}
    exec(cell, variables)
    [command] = [line for line in cell.splitlines() if line.startswith("# %pip install ")]
    return DollarFormatter().format(command.removeprefix("# %pip install "), **variables)


def distributions_of(extra):
    """Return the names of all that an extra installs, including through other extras."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    names = set()
    for line in project["dependencies"] + project["optional-dependencies"][extra]:
        requirement = Requirement(line)
        names.add(requirement.name)
        if requirement.name == "anodiff":
            for other_extra in requirement.extras:
                names |= distributions_of(other_extra)
    return names


def test_a_published_notebook_installs_from_its_own_site(monkeypatch):
    wheel = publishing.wheel_name()
    monkeypatch.setattr(publishing, "SITE", "")
    assert pip_argument(monkeypatch, has_tensorflow=False) == f'"./{wheel}[book]"'

    monkeypatch.setattr(publishing, "SITE", "https://example.org/book")
    expected = f'"anodiff[book] @ https://example.org/book/downloads/{wheel}"'
    assert pip_argument(monkeypatch, has_tensorflow=False) == expected


def test_a_notebook_leaves_an_installed_tensorflow_alone(monkeypatch):
    monkeypatch.setattr(publishing, "SITE", "")
    assert pip_argument(monkeypatch, has_tensorflow=True).endswith('[chapters]"')
    left_out = distributions_of("book") - distributions_of("chapters") - {"anodiff"}
    assert left_out == {"tensorflow", "tensorflow-cpu", "jupyterlab", "jupyterlab-myst"}


def test_a_notebook_stops_at_once_if_an_old_pandas_is_still_loaded(monkeypatch):
    exec(publishing.first_cell(), {})
    monkeypatch.setattr("pandas.__version__", "2.2.2")
    with pytest.raises(RuntimeError, match="restart"):
        exec(publishing.first_cell(), {})
