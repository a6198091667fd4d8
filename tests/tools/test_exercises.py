"""The trial of each exercise's check, the students' stubs, and the quick questions."""

import jupytext
import numpy as np
import pytest

import anodiff
from tools.exercises import split_difficulty, stub, with_trials
from tools.questions import parse_question

CHAPTER = """```{{code-cell}} ipython3
:tags: [answer]

def double(x):
    return 2 * x
```

```{{code-cell}} ipython3
:tags: [remove-cell, wrong-answer]

def {wrong}(x):
    return x**2
```

```{{code-cell}} ipython3
---
tags: [check]
---
drawn = rng.random()
{check}
```
"""


def run(check, wrong="wrong_double"):
    """Run a chapter that has one exercise, with this check, and return its variables."""
    namespace = {"anodiff": anodiff, "rng": np.random.default_rng(0)}
    text = with_trials(CHAPTER.format(check=check, wrong=wrong))
    for cell in jupytext.reads(text, "myst").cells:
        exec(cell.source, namespace)
    return namespace


def test_the_trial_of_a_sound_check_leaves_no_trace():
    namespace = run("anodiff.check_answer('it', double(3), 6)")
    assert namespace["drawn"] == np.random.default_rng(0).random()
    assert namespace["double"](5) == 10


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("anodiff.check_answer('it', double(2), 4)", "passes wrong_double"),
        ("anodiff.check_answer('it', double(3) + 1, 7)", "crashes on the stub"),
        ("assert double(3) == 6", "crashes on the stub"),
        ("anodiff.check_answer('it', 6, 6)", "passes the stub"),
    ],
)
def test_an_unsound_check_stops_the_build(check, words):
    with pytest.raises(AssertionError, match=words):
        run(check)


def test_a_check_needs_a_wrong_answer():
    with pytest.raises(AssertionError, match="defines wrong_double"):
        run("anodiff.check_answer('it', double(3), 6)", wrong="other")


def test_a_stub_keeps_the_imports_and_the_last_signature():
    answer = "import math\ndef helper(): return 1\ndef asked(x, n=2):\n    return math.e"
    assert stub(answer) == "import math\n\n\ndef asked(x, n=2):\n    ...  # your code here"


def test_a_title_ends_in_its_difficulty():
    assert split_difficulty("Steps (again) (hard)") == ("Steps (again)", "hard")


def test_a_question_needs_one_right_answer_and_every_reason():
    body = "Which?\n\n- [ ] This\n  one\n  - Too\n    small.\n- [x] That\n  - Yes."
    question, answers = parse_question(body)
    assert question == "Which?"
    assert answers == [("A", "This one", False, "Too\nsmall."), ("B", "That", True, "Yes.")]

    none_right = body.replace("[x]", "[ ]")
    both_right = body.replace("[ ]", "[x]")
    no_reason = body.removesuffix("\n  - Yes.")
    for broken in (none_right, both_right, no_reason):
        with pytest.raises(ValueError):
            parse_question(broken)
