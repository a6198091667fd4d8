"""Turn chapters into plain notebooks. ``python -m tools.notebooks DIR`` writes the course."""

import ast
import re
import sys
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from pybtex.database import parse_file

ROOT = Path(__file__).parents[1]
_MARKER = re.compile(r"^```\{(exercise|solution)-(start|end)\} *(.*)\n(?::.*\n)*```$", re.MULTILINE)
_DROPDOWN = re.compile(r"^:::\{dropdown\} (.*)\n((?s:.*?))^:::$", re.MULTILINE)


def chapters() -> list[Path]:
    """Return the pages that run, in the book's order."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    names = [toc["root"], *(page["file"] for part in toc["parts"] for page in part["chapters"])]
    return [ROOT / f"{name}.md" for name in names if "/reference/" not in name]


def to_notebook(chapter: Path, *, solutions: bool) -> Any:
    """Return the chapter in plain Markdown and code, with or without its solutions."""
    source = jupytext.read(chapter)
    cells: list[Any] = []
    cited: dict[str, str] = {}
    numbers, in_solution = count(1), False
    for cell in source.cells:
        tags = cell.metadata.get("tags", [])
        if "remove-cell" in tags:
            continue
        if cell.cell_type == "code":
            if solutions or not in_solution:
                cells += _code_and_caption(cell)
            elif "answer" in tags:
                cells[-1].source = _stub(cell.source)
            continue
        text, *rest = _MARKER.split(cell.source)
        for kind, edge, title, after in [("", "", "", text), *zip(*[iter(rest)] * 4, strict=True)]:
            if (kind, edge) == ("exercise", "start"):
                cells.append(new_markdown_cell(f"### Exercise {next(numbers)}: {title}"))
            elif kind == "solution":
                in_solution = edge == "start"
                if in_solution:
                    blank = new_code_cell("# Your answer")
                    cells.append(new_markdown_cell("#### Solution") if solutions else blank)
            if after.strip() and (solutions or not in_solution):
                cells.append(new_markdown_cell(_plain(after.strip(), chapter.parent, cited)))
    if cited:
        cells.append(new_markdown_cell("\n\n".join(["## References", *sorted(cited.values())])))
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    return new_notebook(cells=cells, metadata={"kernelspec": source.metadata["kernelspec"]})


def _code_and_caption(cell: Any) -> list[Any]:
    caption = cell.metadata.get("mystnb", {}).get("figure", {}).get("caption")
    code = new_code_cell(cell.source, metadata={"tags": cell.metadata.get("tags", [])})
    return [code, *([new_markdown_cell(f"**Figure.** {caption}")] if caption else [])]


def _stub(solution: str) -> str:
    """Keep the first line of the function that the exercise asks for: the solution's last."""
    *_, function = (node for node in ast.parse(solution).body if isinstance(node, ast.FunctionDef))
    return f"def {function.name}({ast.unparse(function.args)}):\n    ...  # your code here"


def _plain(text: str, folder: Path, cited: dict[str, str]) -> str:
    """Rewrite MyST's roles and directives, which JupyterLab would show as they are typed."""

    def cite(match: re.Match[str]) -> str:
        authors, year, cited[match[2]] = _reference(match[2])
        return f"{authors} ({year})" if match[1] == "t" else f"({authors}, {year})"

    def title(match: re.Match[str]) -> str:
        page = (folder / f"{match[1]}.md").read_text(encoding="utf-8")
        return f"*{re.findall('^# (.*)', page, re.MULTILINE)[0]}*"

    text = re.sub(r"\{cite:([tp])\}`(\w+)`", cite, text)
    text = re.sub(r"\{doc\}`([\w/-]+)`", title, text)
    return _DROPDOWN.sub(r"<details><summary>\1</summary>\n\n\2\n</details>", text)


@cache
def _reference(key: str) -> tuple[str, str, str]:
    entry = parse_file(ROOT / "book/references.bib").entries[key]
    names = [" ".join(person.last_names) for person in entry.persons["author"]]
    fields = entry.fields
    authors = (
        " and ".join(names) if len(names) < 3 and "others" not in names else f"{names[0]} et al."
    )
    place = fields.get("journal") or fields["howpublished"]
    link = f" https://doi.org/{fields['doi']}" if "doi" in fields else ""
    full = f"{authors} ({fields['year']}). {fields['title']}. *{place}*.{link}"
    return re.sub("[{}]", "", authors), fields["year"], re.sub("[{}]", "", full)


def write_course(folder: Path) -> None:
    """Write a student's and a teacher's notebook for each chapter."""
    for reader, solutions in (("student", False), ("teacher", True)):
        (folder / reader).mkdir(parents=True, exist_ok=True)
        for number, chapter in enumerate(chapters()):
            path = folder / reader / f"{number:02}-{chapter.stem}.ipynb"
            nbformat.write(to_notebook(chapter, solutions=solutions), path)


if __name__ == "__main__":
    write_course(Path(sys.argv[1]))
