"""A temporary folder in which results are written before they are moved into place.

A run that is killed cannot remove its staging folder, so the next run does. To show that its folder
is still in use, a run holds a lock on a file in it. The operating system releases that lock when
the process ends, however it ends.
"""

import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

if sys.platform != "win32":
    import fcntl

PREFIX = ".unfinished-"
LOCK_NAME = "lock"
# A folder may have no lock file: it has only just been made, its file system has no locks, or
# release 0.3.0 made it. Writing the files takes seconds, so after this long its run is dead.
MAX_SECONDS_WITHOUT_LOCK = 300

_STAGING_NAME = re.compile(re.escape(PREFIX) + "[0-9a-f]{32}")


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Make a staging folder for a while, and first remove any that dead runs left beside it."""
    _remove_abandoned(parent)

    # On Windows, `tempfile` would retry for hours in a folder that cannot be written.
    folder = parent / f"{PREFIX}{uuid4().hex}"
    folder.mkdir()
    try:
        with _locked(folder):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":
        # Windows refuses to delete a file that is open, which serves as the lock.
        with (folder / LOCK_NAME).open("wb"):
            yield
    else:
        # The file gets its name only once it is locked, so that nobody finds it unlocked.
        unnamed = folder / f"{LOCK_NAME}.new"
        with unnamed.open("wb") as file:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                unnamed.rename(folder / LOCK_NAME)
            yield


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        is_ours = _STAGING_NAME.fullmatch(folder.name) and not folder.is_symlink()
        if is_ours and _is_abandoned(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    lock = folder / LOCK_NAME
    try:
        if not lock.exists():
            return time.time() - folder.stat().st_mtime > MAX_SECONDS_WITHOUT_LOCK
        if sys.platform == "win32":
            lock.unlink()
        else:
            with lock.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:  # the lock is held, or the folder has just gone
        return False
    return True
