"""A tutorial repeats some functions from the chapters on its paper, and they must not diverge."""

import ast

import pytest

from tools.contents import ROOT, tutorials
from tools.notebooks import read_chapter

CHAPTERS_OF_TUTORIAL = {
    "hurst-network": ["simulating", "autocovariance", "network", "monte-carlo"],
    "spectral-indicators": ["bispectrum", "music", "spectral-classifier"],
}


def functions_in(code):
    """Yield each top-level function's name, and its code without comments or docstring."""
    for node in ast.parse(code).body:
        if isinstance(node, ast.FunctionDef):
            if ast.get_docstring(node) is not None:
                del node.body[0]
            yield node.name, ast.unparse(node)


def functions_of(page):
    """Map the name of each function in a page's notebook to the versions that the page defines."""
    versions = {}
    for cell in read_chapter(page).cells:
        if cell.cell_type == "code" and "remove-cell" not in cell.metadata.get("tags", []):
            for name, code in functions_in(cell.source):
                versions.setdefault(name, set()).add(code)
    return versions


def test_two_functions_are_compared_by_their_code_alone():
    original = dict(functions_in("def double(x):\n    return 2 * x"))
    explained = dict(functions_in('def double(x):\n    """Doubles."""\n    return 2*x  # Twice.'))
    changed = dict(functions_in("def double(x):\n    return x + x"))
    assert original == explained
    assert original != changed


def test_every_tutorial_is_compared_with_its_chapters():
    assert [page.stem for page in tutorials()] == list(CHAPTERS_OF_TUTORIAL)


@pytest.mark.parametrize("tutorial", CHAPTERS_OF_TUTORIAL)
def test_a_function_is_the_same_in_a_tutorial_and_in_its_chapters(tutorial):
    in_tutorial = functions_of(ROOT / f"book/tutorials/{tutorial}.md")
    n_compared = 0
    for chapter in CHAPTERS_OF_TUTORIAL[tutorial]:
        in_chapter = functions_of(ROOT / f"book/{chapter}.md")
        for name in sorted(in_tutorial.keys() & in_chapter.keys()):
            assert in_tutorial[name] == in_chapter[name], f"{name} differs in {chapter}.md"
            n_compared += 1
    assert n_compared > 0
