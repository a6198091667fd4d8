"""The titles and stubs of exercises, and the trial of each check while its chapter runs.

A check is useful only if it fails on a wrong answer. So the build inserts a hidden cell before each
``check`` cell. The hidden cell runs the check on an empty function, like the student's stub, and
then on the author's deliberately wrong answer. The check must reject both.
"""

import ast
import contextlib
import io
import re
import traceback
from typing import Any

import numpy as np

# A cell's options are either a YAML block between "---" lines, or lines that start with a colon.
_CODE_CELL = re.compile(
    r"^```\{code-cell\}.*\n"
    r"(?P<options>---\n(?s:.*?)\n---\n|(?::.*\n)*)"
    r"(?P<code>(?s:.*?))^```$",
    re.MULTILINE,
)

# This cell calls __import__ so that it adds no name to the chapter's namespace.
_TRIAL_CELL = """```{{code-cell}} ipython3
:tags: [remove-cell]
__import__("tools.exercises").exercises.try_check({name!r}, {check!r}, globals())
```
"""


def split_difficulty(title: str) -> tuple[str, str]:
    """Split a title such as "Twice as far (easy)" into its name and its difficulty.

    The difficulty is an empty string if the title gives none.
    """
    title = title.strip()
    match = re.fullmatch(r"(?P<name>.*?) *\((?P<difficulty>easy|medium|hard)\)", title)
    if match is None:
        return title, ""
    return match["name"], match["difficulty"]


def asked_function(answer: str) -> ast.FunctionDef:
    """Return the function that an exercise asks for, which is the last in its ``answer`` cell."""
    statements = ast.parse(answer).body
    functions = [node for node in statements if isinstance(node, ast.FunctionDef)]
    return functions[-1]


def stub(answer: str) -> str:
    """Return the student's starting point: the answer's imports and its function's signature."""
    function = asked_function(answer)
    parameters = ast.unparse(function.args)
    empty_function = f"def {function.name}({parameters}):\n    ...  # your code here"

    imports = []
    for statement in ast.parse(answer).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            imports.append(ast.unparse(statement))
    if not imports:
        return empty_function
    return "\n".join(imports) + "\n\n\n" + empty_function


def with_trials(chapter: str) -> str:
    """Return a chapter's text with a call of `try_check` before each ``check`` cell."""
    function_name = None

    def add_trial(cell: re.Match[str]) -> str:
        nonlocal function_name
        tags = _tags(cell["options"])
        if "answer" in tags:
            function_name = asked_function(cell["code"]).name
        if "check" not in tags:
            return cell[0]
        if function_name is None:
            raise ValueError(f"this check follows no cell tagged 'answer':\n{cell['code']}")
        trial = _TRIAL_CELL.format(name=function_name, check=cell["code"])
        return trial + cell[0]

    return _CODE_CELL.sub(add_trial, chapter)


def _tags(options: str) -> list[str]:
    """List the tags in the options of a code cell."""
    match = re.search("tags:(.*)", options)
    if match is None:
        return []
    return re.findall(r"[\w-]+", match[1])


def try_check(name: str, check: str, namespace: dict[str, Any]) -> None:
    """Raise an AssertionError unless a check rejects both a stub and the wrong answer.

    `check` is the code of the check, which calls the function called `name`. `namespace` holds the
    chapter's variables, among them ``wrong_NAME``. The rejection must come from ``check_answer``,
    because any other error would not tell the student what is wrong.
    """
    wrong_name = f"wrong_{name}"
    if wrong_name not in namespace:
        raise AssertionError(f"no cell tagged 'wrong-answer' defines {wrong_name}")

    wrong_answers = {"the stub": _empty_function, wrong_name: namespace[wrong_name]}
    for description, function in wrong_answers.items():
        error = _run_and_restore(check, namespace, replacements={name: function})
        if error is None:
            raise AssertionError(f"the check of {name} passes {description}")
        innermost_frame = traceback.extract_tb(error.__traceback__)[-1]
        if innermost_frame.name != "check_answer":
            message = f"the check of {name} crashes on {description}: {error!r}"
            raise AssertionError(message) from error
        print(f"{name}, on {description}: {error}")


def _empty_function(*_args: Any, **_kwargs: Any) -> None:
    """Return None for any arguments, as the student's stub does."""


def _run_and_restore(
    code: str, namespace: dict[str, Any], replacements: dict[str, Any]
) -> Exception | None:
    """Run `code` with some variables replaced, and return the error that it raises, if any.

    The variables and the states of the random generators are restored afterwards, so that the
    chapter's later cells give the same results as they do in the reader's notebook.
    """
    variables = dict(namespace)
    generators = [value for value in variables.values() if isinstance(value, np.random.Generator)]
    states = [generator.bit_generator.state for generator in generators]

    namespace.update(replacements)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(code, namespace)
    except Exception as error:
        return error
    finally:
        for new_name in namespace.keys() - variables.keys():
            del namespace[new_name]
        namespace.update(variables)
        for generator, state in zip(generators, states, strict=True):
            generator.bit_generator.state = state
    return None
