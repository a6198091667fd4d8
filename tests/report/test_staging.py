"""The staging folder of a killed run is removed, and that of a live run is not."""

import os
import subprocess
import sys
from pathlib import Path

from anodiff.report import output
from anodiff.report.staging import PREFIX, staging_folder

HOLD_A_STAGING_FOLDER = """
from pathlib import Path
from anodiff.report.staging import staging_folder
with staging_folder(Path()) as folder:
    print(folder, flush=True)
    input()
"""


def test_a_staging_folder_stays_while_its_run_lives_and_goes_once_it_is_killed():
    command = [sys.executable, "-c", HOLD_A_STAGING_FOLDER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        folder = Path(run.stdout.readline().strip())
        os.utime(folder, (0, 0))  # a lock counts however old the folder is
        output.check_folder(Path())
        assert folder.name.startswith(PREFIX) and folder.exists()
        run.kill()

    assert folder.exists()
    output.check_folder(Path())
    assert not folder.exists()


def test_a_folder_without_a_lock_goes_only_if_it_is_old_and_has_our_name():
    old = Path(PREFIX + "a" * 32)
    fresh = Path(PREFIX + "b" * 32)
    users = Path(PREFIX + "thesis")
    for folder in (old, fresh, users):
        folder.mkdir()
    for folder in (old, users):
        os.utime(folder, (0, 0))

    with staging_folder(Path()):
        pass
    assert set(Path().iterdir()) == {fresh, users}
