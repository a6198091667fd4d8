"""A sample sheet: a table with a row for each file, which gives its condition and replicate."""

import csv
from itertools import product
from pathlib import Path

from anodiff.io.reading.headings import normalise_heading, split_unit
from anodiff.io.reading.text import SEPARATORS, open_text, read_text, split_headings, split_rows
from anodiff.report.sources import FILE, Source, text
from anodiff.tracks.units import factor
from anodiff.utils.validation import check_positive

# Normalised headings. If a sheet has several for one role, the first listed here is taken.
_HEADINGS = {
    FILE: "file filename filepath path",
    "condition": "condition treatment group",
    "dt": "dt frameinterval timeinterval interval frametime timestep",
    "pixel_size": "pixelsize pixelwidth pixel",
    "z_size": "zsize zstep voxeldepth",
}
_SETTINGS = {"dt": "s", "pixel_size": "µm", "z_size": "µm"}  # what it may give for each file
_REMARKS = ("", "note", "comment", "remark", "description")


def read_samples(path: Path, levels: list[str]) -> list[Source]:
    """Read a sheet in any form that a table of tracks may have. Its paths start at the sheet."""
    try:
        if not (found := _find_table(read_text(path, _find_table))):
            raise ValueError("it needs a condition and a file, as the headings of two columns")
        headings, rows = found
        roles = _roles(headings)
        names = [roles.get(place, heading.lower()) for place, heading in enumerate(headings)]
        rows = [[*map(str.strip, row), *[""] * len(names)] for row in rows if "".join(row).strip()]
        if any(any(row[len(names) :]) for row in rows):
            raise ValueError("some rows have more cells than the header")
        sheet = [dict(zip(names, row, strict=False)) for row in rows]
        levels = [level.lower() for level in levels] or _levels(names, sheet)
        for name in (FILE, "condition", *levels):
            if not sheet or not all(row.get(name) for row in sheet):
                raise ValueError(f"every row needs a {name}")
        files = [row[FILE] for row in sheet]
        if twice := [file for file in files if files.count(file) > 1]:
            raise ValueError(f"{twice[0]} is listed twice")
        given = {name: headings[place] for place, name in roles.items() if name in _SETTINGS}
        return [
            Source(
                text(row["condition"]),
                {text(level): text(row[level]) for level in (*levels, FILE)},
                path.parent / Path(row[FILE]).expanduser(),
                {k: _setting(row[k], given[k], _SETTINGS[k]) for k in given if row[k]},
            )
            for row in sheet
        ]
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} cannot be a sample sheet: {error}") from None


def _find_table(data: bytes) -> tuple[list[str], list[list[str]]] | None:
    lines = open_text(data).readlines()
    for separator, (index, line) in product(SEPARATORS, enumerate(lines)):
        if {FILE, "condition"} <= set(_roles(headings := split_headings(line, separator)).values()):
            return headings, split_rows(lines[index + 1 :], separator)
    return None


def _roles(headings: list[str]) -> dict[int, str]:
    names = [normalise_heading(heading) for heading in headings]
    places = {k: [names.index(n) for n in v.split() if n in names] for k, v in _HEADINGS.items()}
    return {found[0]: role for role, found in places.items() if found}


def _levels(names: list[str], sheet: list[dict[str, str]]) -> list[str]:
    """A column that might group the cells is never passed over, unless the days are given."""
    known: list[str] = [name for name in ("day", "cell") if name in names]
    others = [name for name in names if name not in (*_HEADINGS, *known)]
    others = [name for name in others if normalise_heading(name).removesuffix("s") not in _REMARKS]
    filled = [name for name in others if any(row[name] for row in sheet)]
    return known if "day" in known else filled + known


def _setting(cell: str, heading: str, unit: str) -> float:
    stated = (split_unit(heading)[1] or unit).split("/")[0]  # as in µm/px
    if (size := factor(stated, unit)) is None:
        raise ValueError(f"the unit of {heading!r} cannot be turned into {unit}")
    check_positive(heading, value := float(cell.replace(",", ".")) * size)
    return value
