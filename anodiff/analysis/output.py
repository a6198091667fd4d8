"""Write results without harming a file of the user's, or leaving half of one."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

TABLE, FIGURE = "tracks.csv", "summary.png"
_TABLE_START = b"condition,track,n_points,alpha,"


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder in which the results would replace anything but earlier results."""
    if not next(path for path in (folder, *folder.absolute().parents) if path.exists()).is_dir():
        raise ValueError(f"{folder} cannot be a folder: a file is in the way")
    existing = [folder / name for name in (TABLE, FIGURE) if (folder / name).exists()]
    for source in inputs:
        if source.exists() and any(source.samefile(path) for path in existing):
            raise ValueError(
                f"the results would overwrite the input {source}: choose another folder"
            )
    if folder / TABLE in existing:
        with (folder / TABLE).open("rb") as file:
            if file.read(len(_TABLE_START)) != _TABLE_START:
                raise ValueError(
                    f"{folder / TABLE} is not an earlier result: choose another folder"
                )


def write_together(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write every file aside, and move them into place only when all are whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as aside:
        for name, write in writers.items():
            write(Path(aside, name))
        for name in writers:
            Path(aside, name).replace(folder / name)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file in which no name can run as a spreadsheet formula."""
    names = {
        column: table[column].map(_as_text) for column in ("condition", "track", "diffusivity_unit")
    }
    table.assign(**names).to_csv(path, index=False, float_format="%.6g")


def _as_text(name: object) -> object:
    risky = isinstance(name, str) and name.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{name}" if risky else str(name)
