"""The numbers of the chapters, tutorials and appendices."""

from tools import contents, notebooks
from tools.contents import ROOT, number_chapters

TOC = {
    "root": "book/start",
    "parts": [
        {"caption": "I", "numbered": 1, "chapters": [{"file": "book/one"}]},
        {"caption": "II", "numbered": 1, "chapters": [{"file": "book/two"}]},
        {
            "caption": "Tutorials",
            "chapters": [{"file": "book/tutorials/first"}, {"file": "book/tutorials/second"}],
        },
        {"caption": "Appendix", "chapters": [{"file": "book/extra"}]},
        {"caption": "Reference", "chapters": [{"file": "book/how-to/task"}]},
    ],
}


def test_tutorials_have_their_own_numbers_and_the_appendix_is_still_a():
    numbers = {page.stem: number for page, number in number_chapters(TOC).items()}
    assert numbers == {
        "start": "0",
        "one": "1",
        "two": "2",
        "first": "T1",
        "second": "T2",
        "extra": "A",
    }


def test_a_tutorial_keeps_its_subfolder_on_the_site_but_not_among_the_notebooks(monkeypatch):
    monkeypatch.setattr(contents, "chapters", lambda: number_chapters(TOC))
    tutorial = ROOT / "book/tutorials/first.md"
    assert contents.html_path(tutorial) == "book/tutorials/first.html"
    assert contents.file_stem(tutorial) == "T1-first"
    assert contents.file_stem(ROOT / "book/two.md") == "02-two"


def test_a_tutorials_notebook_names_the_chapter_that_it_links_to():
    markdown = notebooks.to_markdown("See {doc}`../fbm`.", ROOT / "book/reference", set())
    assert markdown == f"See *{contents.title_of(ROOT / 'book/fbm.md')}*."
