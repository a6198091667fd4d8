"""The links to the glossary, the index and the search."""

import pytest

from tools.contents import ROOT
from tools.site import index
from tools.site.glossary import Term, TermFinder, parse_glossary, terms
from tools.site.index import Place, function_named, index_names, rank_places
from tools.site.search import spellings

NETWORK = ROOT / "book/network.md"
TARGETS = ROOT / "book/targets.md"


def headings_found(text, glossary, chapter):
    return [mention.term.heading for mention in TermFinder(glossary, chapter).find(text)]


@pytest.mark.parametrize(
    ("word", "others"),
    [
        ("Lévy", {"Levy"}),
        ("localisation", {"localization"}),
        ("analysed", {"analyzed"}),
        ("neighbouring", {"neighboring"}),
        ("micrometres", {"micrometers"}),
        ("localisation noise", {"localization noise"}),
        ("Cramér–Rao bound", {"Cramer-Rao bound"}),
        ("hour", set()),
    ],
)
def test_the_search_knows_other_spellings(word, others):
    assert spellings(word) == {word} | others


def test_a_term_is_found_by_its_longest_name():
    likelihood = Term("Likelihood")
    profile = Term("Profile likelihood")
    walk = Term("Lévy walk (LW)")
    finder = TermFinder([likelihood, profile, Term("MUSIC"), walk, Term("Lag")], TARGETS)
    assert finder.find("A profile\nlikelihood is no music, nor a flag.") == [(2, 20, profile)]
    assert finder.find("Likelihoods, LW, a Lévy walk.") == [
        (0, 11, likelihood),
        (13, 15, walk),
        (19, 28, walk),
    ]


@pytest.mark.parametrize(
    ("heading", "bold", "defines"),
    [
        ("Lévy walk (LW)", "Lévy\nwalks", True),
        ("Power of an experiment", "power", True),
        ("Power spectrum", "power", False),
        ("Fürth's rule", "The Fürth\u2019s rule", True),
        ("Track", "Never trust one track.", False),
    ],
)
def test_bold_words_define_a_term_only_if_they_are_its_name(heading, bold, defines):
    assert Term(heading).is_defined_by(bold, TARGETS) == defines


def test_an_ambiguous_word_means_a_term_only_in_the_chapters_that_its_entry_links_to():
    glossary = parse_glossary(
        "Bias\n  A mean error.\n\n"
        "Bias (of a neuron)\n  A constant term.\n  See {doc}`the network <../network>`.\n\n"
        "Recurrent (of a walk)\n  Sure to return. See {doc}`../targets`.\n\n"
        "Loss of a network\n  What training minimises. See {doc}`../network`.\n"
    )
    text = "A recurrent one has a bias."
    assert headings_found(text, glossary, NETWORK) == ["Bias (of a neuron)"]
    assert headings_found(text, glossary, TARGETS) == ["Recurrent (of a walk)", "Bias"]

    _, _, recurrent, loss = glossary
    assert recurrent.is_defined_by("recurrent", TARGETS)
    assert not recurrent.is_defined_by("recurrent", NETWORK)
    assert loss.is_defined_by("loss", NETWORK)
    assert not loss.is_defined_by("loss", TARGETS)


def test_an_ambiguous_entry_must_link_to_a_chapter():
    with pytest.raises(ValueError, match="must link"):
        parse_glossary("Bias (of a neuron)\n  A constant term.\n")


@pytest.mark.parametrize(
    ("heading", "main_names", "synonyms"),
    [
        ("Motion blur (dynamic error)", ["Motion blur"], ["dynamic error"]),
        ("M1, M2, M3", ["M1", "M2", "M3"], []),
        ("Recurrent (of a walk)", ["Recurrent (of a walk)"], []),
    ],
)
def test_a_synonym_has_no_entry_of_its_own_in_the_index(heading, main_names, synonyms):
    assert index_names(Term(heading)) == (main_names, synonyms)


def test_a_name_in_code_is_not_our_function_where_the_chapter_gives_it_another_meaning():
    assert function_named("separation", "trackpy.batch(movie, separation=6)") is None
    assert function_named("separation", "def separation(a, b):") is None
    assert function_named("moduli", "moduli = anodiff.moduli(tracks)") == "anodiff.moduli"
    assert function_named("identify", "See `identify`.") == "anodiff.identify"


def test_a_chapters_definition_comes_before_a_tutorials(monkeypatch):
    tutorial = ROOT / "book/tutorials/first.md"
    monkeypatch.setattr(index, "tutorials", lambda: [tutorial])
    taught = Place(NETWORK, "a", is_definition=True, n_uses=2)
    summarised = Place(tutorial, "b", is_definition=True, n_uses=9)
    used = Place(TARGETS, "c", is_definition=False, n_uses=20)
    assert rank_places([used, summarised, taught]) == [taught, summarised, used]


def test_the_glossary_is_read_and_has_no_heading_twice():
    headings = [term.heading.lower() for term in terms()]
    assert {"ageing", "whitening"} <= set(headings)
    assert len(set(headings)) == len(headings)


def test_a_recurrent_network_is_not_linked_to_a_recurrent_walk():
    [walk] = headings_found("The walk is recurrent.", terms(), TARGETS)
    assert walk not in headings_found("A recurrent layer.", terms(), NETWORK)


def test_localisation_error_and_localisation_noise_are_one_term():
    error, noise = headings_found("localisation error, localisation noise", terms(), TARGETS)
    assert error == noise
