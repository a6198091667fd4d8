"""The book's Sphinx extension, which ``_config.yml`` loads.

Each module of this package adds one feature to the site. This module connects them to Sphinx, and
sets up an execution cache that notices a change in the package.
"""

import hashlib
import os
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from tools.contents import ROOT
from tools.site import citations, downloads, glossary, index, numbering, practice, search

# Sphinx calls an event's handlers in the order of their priorities, whose default is 500.
_AFTER_OTHER_EXTENSIONS = 900

# Sphinx would reread these pages only when their own sources change. But they show numbers and
# terms from the chapters, or the name of the wheel.
_ALWAYS_READ = ["book/reference/claims", "book/reference/index", "book/reference/install"]


def fingerprint(root: Path) -> str:
    """Hash everything that a chapter's outputs depend on, apart from the chapter's own code."""
    paths = [
        *root.glob("anodiff/**/*"),
        *root.glob("data/*"),
        root / "requirements.txt",
        root / "tools/exercises.py",
    ]
    digest = hashlib.sha256()
    for path in sorted(paths):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(root).as_posix().encode())
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _configure_execution(app: Sphinx, config: Config) -> None:
    """Set the kernels' environment, choose the execution cache, and delete the outdated caches."""
    os.environ["ANODIFF_PROGRESS"] = "0"
    # Each kernel runs in its page's folder, and must be able to import tools.exercises.
    os.environ["PYTHONPATH"] = str(ROOT)

    caches = Path(app.outdir).parent / "executed"
    current_cache = caches / fingerprint(ROOT)
    for cache in caches.glob("*"):
        if cache != current_cache:
            shutil.rmtree(cache)
    config.nb_execution_cache_path = str(current_cache)


def _pages_to_reread(*_args: Any) -> list[str]:
    return _ALWAYS_READ


def _drop_thebe(_app: Sphinx, _page: str, _template: str, context: Any, _tree: Any) -> None:
    """Remove the script of Thebe, which the book does not use, and which throws an error."""
    scripts = context.get("script_files", [])
    for script in list(scripts):
        if "thebe" in f"{script.filename} {script.attributes}".lower():
            scripts.remove(script)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension with Sphinx."""
    for module in (citations, downloads, glossary, index, numbering, practice, search):
        module.setup(app)
    app.connect("config-inited", _configure_execution)
    app.connect("env-get-outdated", _pages_to_reread)
    app.connect("html-page-context", _drop_thebe, priority=_AFTER_OTHER_EXTENSIONS)
    return {"parallel_read_safe": True}
