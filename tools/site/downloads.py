"""The files that a reader downloads, and the buttons that save or launch a chapter."""

import base64
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.config import Config

from tools import publishing
from tools.contents import ROOT, chapters, file_stem
from tools.notebooks import to_notebook, write_notebooks

# The wheel is built from these folders and files.
_PACKAGE_FOLDERS = ["anodiff", "data"]
_PACKAGE_FILES = ["pyproject.toml", "README.md", "LICENSE"]

# With these options pip uses the installed setuptools, and needs no network.
_OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]

# The theme adds its buttons at priorities up to 501, and this module then changes them.
_AFTER_THE_THEME = 600

_PRINT_BUTTON = {
    "type": "javascript",
    "javascript": "window.print()",
    "text": "Print",
    "icon": "fas fa-print",
}


def build_wheel(folder: Path) -> None:
    """Build the package's wheel in `folder`.

    It is built from a copy of the sources, because setuptools would include any outdated file that
    an earlier build had left in ``build/``.
    """
    with TemporaryDirectory() as copy:
        for name in _PACKAGE_FOLDERS:
            shutil.copytree(ROOT / name, Path(copy, name))
        for name in _PACKAGE_FILES:
            shutil.copy(ROOT / name, Path(copy, name))
        command = [sys.executable, "-m", "pip", "wheel", "-q", *_OFFLINE, "-w", str(folder), copy]
        subprocess.run(command, check=True)


def _write_downloads(app: Sphinx, error: Exception | None) -> None:
    """Write the notebooks, their archives and the wheel to the site's folder ``downloads``."""
    if error or app.builder.format != "html":
        return
    folder = Path(app.outdir, "downloads")
    shutil.rmtree(folder, ignore_errors=True)
    write_notebooks(folder)
    for reader in ("student", "teacher"):
        shutil.make_archive(str(folder / f"{reader}-notebooks"), "zip", folder / reader)
    build_wheel(folder)


def _fill_in_commands(_app: Sphinx, page: str, source: list[str]) -> None:
    """Replace the placeholders of the page "Installing", which depend on the site's address."""
    if page != "book/reference/install":
        return
    replacements = {
        "@WHEEL@": publishing.wheel_name(),
        "@PACKAGE@": publishing.requirement(),
        "@PACKAGE FOR THE BOOK@": publishing.requirement("book"),
        "@PACKAGE WITHOUT TENSORFLOW@": publishing.requirement("chapters"),
        "@WHERE@": "" if publishing.SITE else ", in the folder where you saved the wheel",
    }
    for placeholder, text in replacements.items():
        source[0] = source[0].replace(placeholder, text)


def _save_button(text: str, icon: str, file_name: str, contents: str) -> dict[str, str]:
    """Describe a button that saves a file.

    The file is embedded in the page. When the site is opened from a disk, a browser would display
    a linked file instead of saving it.
    """
    encoded = base64.b64encode(contents.encode()).decode()
    return {
        "type": "javascript",
        "javascript": f"saveFile('{file_name}', '{encoded}')",
        "text": text,
        "icon": icon,
        "label": "save",
    }


def _notebook_buttons(chapter: Path) -> list[dict[str, str]]:
    """Describe the buttons that save a chapter's notebook, without and with its solutions."""
    stem = file_stem(chapter)
    student = nbformat.writes(to_notebook(chapter, solutions=False))
    teacher = nbformat.writes(to_notebook(chapter, solutions=True))
    return [
        _save_button("Notebook", "fas fa-code", f"{stem}.ipynb", student),
        _save_button("With solutions", "fas fa-code", f"{stem}-solved.ipynb", teacher),
    ]


def _launch_menu(chapter: Path) -> dict[str, Any]:
    """Describe the menu that opens a chapter in Colab or Binder.

    Colab opens only .ipynb files that are on GitHub, so the workflow keeps them in a branch named
    ``notebooks``. Binder's notebooks are written by ``binder/postBuild``.
    """
    repository = publishing.REPOSITORY
    notebook = f"{file_stem(chapter)}.ipynb"
    colab = f"https://colab.research.google.com/github/{repository}/blob/notebooks/{notebook}"
    binder = (
        f"https://mybinder.org/v2/gh/{repository}/{publishing.BRANCH}"
        f"?urlpath=lab/tree/_build/course/student/{notebook}"
    )
    return {
        "type": "group",
        "icon": "fas fa-rocket",
        "label": "launch-buttons",
        "tooltip": "Run this chapter",
        "buttons": [
            {"type": "link", "text": "Colab", "url": colab},
            {"type": "link", "text": "Binder", "url": binder},
        ],
    }


def _set_buttons(_app: Sphinx, page: str, _template: str, context: Any, _tree: Any) -> None:
    """Replace the contents of the theme's download menu, and add the launch menu to a chapter."""
    menus = context.get("header_buttons", [])
    download_menu = next((menu for menu in menus if menu["label"] == "download-buttons"), None)
    if download_menu is None:
        return

    source = ROOT / f"{page}.md"
    buttons = []
    if source in chapters():
        buttons += _notebook_buttons(source)
        if publishing.REPOSITORY:
            menus.insert(0, _launch_menu(source))
    text = source.read_text(encoding="utf-8")
    buttons.append(_save_button("Source", "fas fa-file", source.name, text))
    buttons.append(_PRINT_BUTTON)
    download_menu["buttons"] = buttons


def _link_to_repository(_app: Sphinx, config: Config) -> None:
    """Turn on the theme's GitHub button, if the book is published from a repository."""
    if publishing.REPOSITORY:
        config.html_theme_options.update(
            repository_url=f"https://github.com/{publishing.REPOSITORY}",
            repository_branch=publishing.BRANCH,
            use_repository_button=True,
        )


def setup(app: Sphinx) -> None:
    """Register this module's handlers with Sphinx."""
    app.connect("config-inited", _link_to_repository)
    app.connect("source-read", _fill_in_commands)
    app.connect("html-page-context", _set_buttons, priority=_AFTER_THE_THEME)
    app.connect("build-finished", _write_downloads)
