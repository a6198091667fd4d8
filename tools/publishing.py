"""Where the book is published, and how a reader installs the package from there."""

import os
import tomllib

from tools.contents import ROOT

# The workflow that publishes the site sets these variables. A local build leaves them unset.
SITE = os.environ.get("BOOK_SITE", "").rstrip("/")
REPOSITORY = os.environ.get("BOOK_REPOSITORY", "")  # The name on GitHub, as "account/project".
BRANCH = os.environ.get("BOOK_BRANCH", "main")

_FIRST_CELL = """\
# This notebook needs the book's package, anodiff. If you do not have it, remove the
# hash sign before %pip, run this cell once, and restart the kernel (Colab's session).
{download_note}import importlib.util

# Colab already has TensorFlow, and installing a second copy over it would break both.
# The extra "chapters" has the libraries of the extra "book", but not TensorFlow.
pip_extra = "chapters" if importlib.util.find_spec("tensorflow") else "book"
# %pip install {requirement}

pandas_version = importlib.import_module("pandas").__version__
if int(pandas_version.split(".")[0]) < 3:
    raise RuntimeError("This pandas is too old. Install as above, and then restart.")"""

_DOWNLOAD_NOTE = '# Save the wheel from the book\'s page "Installing" beside this notebook first.\n'


def wheel_name() -> str:
    """Return the file name of the package's wheel."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    return f"{project['name']}-{project['version']}-py3-none-any.whl"


def requirement(extra: str = "") -> str:
    """Return the argument of ``pip install`` for the package, with an optional extra.

    The argument is the address of the wheel if the site is published. Otherwise it is a copy of
    the wheel in the reader's current folder.
    """
    brackets = f"[{extra}]" if extra else ""
    if SITE:
        return f'"anodiff{brackets} @ {SITE}/downloads/{wheel_name()}"'
    return f'"./{wheel_name()}{brackets}"'


def first_cell() -> str:
    """Return the code cell with which every notebook opens.

    The cell allows for two things that Colab comes with:

    - The distribution ``tensorflow``. The extra ``book`` asks for ``tensorflow-cpu`` on Linux,
      and pip does not know that the two write the same files. So where TensorFlow is present,
      the cell asks for the extra ``chapters``, which leaves TensorFlow out.
    - pandas 2, which stays loaded after pip has replaced it, until the session is restarted.
    """
    return _FIRST_CELL.format(
        download_note="" if SITE else _DOWNLOAD_NOTE,
        # IPython replaces a name in braces by the value of that variable.
        requirement=requirement("{pip_extra}"),
    )
