import ast
import inspect
import os
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import anodiff

PACKAGE = Path(anodiff.__file__).parent
CORE = ["models", "hurst", "spectra", "tracks"]
FOR_MEASURED_TRACKS = ["io", "measure", "fit", "choose", "report"]
SUPPORT = ["networks", "plots", "teaching", "training", "utils"]
PUBLIC = [
    getattr(anodiff, name)
    for name in anodiff.__all__
    if name not in ("plots", "INDICATOR_EXPONENTS")
]
PUBLIC += [getattr(anodiff.plots, name) for name in anodiff.plots.__all__ if name != "COLOURS"]


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_every_public_name_has_an_example_and_is_in_the_reference(thing):
    assert ">>>" in inspect.getdoc(thing)
    reference = (PACKAGE.parent / "book/reference/api.md").read_text(encoding="utf-8")
    assert f".{thing.__name__}\n" in reference


def test_estimating_needs_neither_tensorflow_nor_matplotlib():
    code = """import sys, anodiff
anodiff.hurst_network(anodiff.fgn(0.4, 64, rng=0))
anodiff.analyze(anodiff.simulate("fbm", 1, 20, n_tracks=9, rng=0))
print({"tensorflow", "keras", "sklearn", "matplotlib"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def imported(path):
    """Yield the full name of all that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (origin + alias.name for alias in node.names)


def folders_used_by(folder):
    """Return the other folders of the package from which a folder imports."""
    names = [name for path in (PACKAGE / folder).rglob("*.py") for name in imported(path)]
    used = {name.split(".")[1] for name in names if name.startswith("anodiff.")}
    return used - {folder}


def test_every_folder_has_a_place_in_the_layout():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders == {*CORE, *FOR_MEASURED_TRACKS, *SUPPORT}
    assert [path.name for path in PACKAGE.glob("*.py")] == ["__init__.py"]


@pytest.mark.parametrize("folder", CORE)
def test_the_core_imports_nothing_from_the_code_for_measured_tracks(folder):
    assert folders_used_by(folder) <= {*CORE, "utils", "networks"}


@pytest.mark.parametrize("folder", FOR_MEASURED_TRACKS)
def test_each_folder_for_measured_tracks_uses_only_those_before_it(folder):
    later = FOR_MEASURED_TRACKS[FOR_MEASURED_TRACKS.index(folder) + 1 :]
    assert not folders_used_by(folder) & set(later)


def test_no_imports_run_in_a_circle():
    graph = {folder: folders_used_by(folder) for folder in CORE + FOR_MEASURED_TRACKS + SUPPORT}
    TopologicalSorter(graph).prepare()  # raises on a cycle


def test_the_book_imports_only_public_names():
    pages = (PACKAGE.parent / "book").rglob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    modules = set(re.findall(r"^(?:from|import) (anodiff[\w.]*)", text, re.MULTILINE))
    assert modules <= {"anodiff", "anodiff.plots", "anodiff.training.m3"}


def test_compiled_code_runs_where_no_cache_can_be_written():
    # Numba is told to cache in a notebook's folder alone, and so finds no place.
    code = """import anodiff
tracks = anodiff.simulate("fbm", 1, 20, rng=0)
print(anodiff.classify(tracks).alpha.notna().all())"""
    no_place = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", code], env=no_place).strip() == b"True"


def test_only_one_module_compiles():
    assert [p.name for p in PACKAGE.rglob("*.py") if "njit" in p.read_text("utf-8")] == [
        "compiled.py"
    ]


def test_an_unknown_keyword_is_an_error():
    for name in set(anodiff.__all__) - {"score_classifier"}:
        if inspect.isfunction(function := getattr(anodiff, name)):
            with pytest.raises(TypeError, match="pixelsize"):
                function(anodiff.simulate("fbm", 1, 20, rng=0), pixelsize=0.1)
    with pytest.raises(TypeError, match="pixelsize"):
        anodiff.score_classifier(anodiff.classify, 1, pixelsize=0.1)


def test_shipped_weights_are_small_and_have_records():
    networks = list((PACKAGE / "networks").glob("*.onnx"))
    assert len(networks) == 5
    assert sum(path.stat().st_size for path in networks) <= 4_000_000
    assert all({"seed", "recipe"} <= set(anodiff.network_record(path.stem)) for path in networks)
