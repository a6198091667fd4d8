"""Read a sample sheet: a table with a row for each file.

A column of the sheet is one of five things: the file, its condition, a *setting* such as the pixel
size, a *level* of replication such as the day, or a remark. Mistaking a setting for a level would
both miscalibrate the files and invent replicates. So a column of numbers is a level only if its
heading is a usual name for one, or if the user says so.
"""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from anodiff.io.reading.headings import normalise_heading, split_unit
from anodiff.io.reading.text import SEPARATORS, open_text, read_text, split_headings, split_rows
from anodiff.report.sources import FILE, Source, printable
from anodiff.tracks.findings import Finding
from anodiff.tracks.units import factor
from anodiff.utils.validation import check_positive

# The settings that a source may get, and their units. An `exposure` was written with no unit.
SETTINGS = {
    "dt": "s",
    "pixel_size": "µm",
    "z_size": "µm",
    "exposure_time": "s",
    "exposure_percent": "%",
    "exposure": "",
}

# The normalised headings of each role. If a sheet has several, the first listed here is taken.
_HEADINGS = {
    FILE: "file filename filepath path",
    "condition": "condition treatment group",
    "dt": "dt frameinterval timeinterval interval frametime timestep",
    "frame_rate": "fps framerate framespersecond hz",
    "pixel_size": "pixelsize pixelwidth pixel pxsize",
    "z_size": "zsize zstep voxeldepth",
    "exposure_time": "exposuretime exptime",
    "exposure": "exposure",
}
_RATE_UNITS = ("hz", "fps", "1/s", "frames/s")

# A heading that is itself the unit of a setting, such as "um_per_px", "nm/pixel" or "ms per frame".
_UNIT_PER_SAMPLE = re.compile(r"([^\W\d_]+?)[ _]*(?:per|/)[ _]*(px|pix|pixel|frame)", re.IGNORECASE)
_NUMBER_AND_UNIT = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s]*|1/s)")

# Levels whose members are often numbered. The heading may go on with "id", "no" and the like.
_NUMBERED_LEVEL = re.compile(
    r"(bio|biological|tech|technical)?"
    r"(day|date|session|experiment|exp|replicate|rep|repeat|run|batch|prep|passage|clone|donor"
    r"|patient|subject|animal|mouse|rat|fly|worm|fish|embryo|plant|culture|sample|plate|dish|well"
    r"|slide|coverslip|chamber|field|fov|position|movie|film|cell|nucleus|neuron|axon|pair)"
    r"(id|n|no|nr|num|number|index)?"
)
_REMARKS = ("", "note", "comment", "remark", "description")

Row = dict[str, str]


class SampleSheet(NamedTuple):
    """The files that a sheet lists, and a finding for each column of numbers that was not used."""

    sources: list[Source]
    findings: list[Finding]


def read_sample_sheet(path: Path, levels: list[str]) -> SampleSheet:
    """Read a sheet in any form that a table of tracks may have.

    Its paths are relative to its own folder. `levels` names the columns of the replicates,
    outermost first. If it is empty, they are inferred from the sheet.
    """
    try:
        return _read(path, [level.lower() for level in levels])
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} cannot be used as a sample sheet. {error}") from None


def _read(path: Path, levels: list[str]) -> SampleSheet:
    table = _find_table(read_text(path, _find_table))
    if table is None:
        raise ValueError("It needs a condition and a file, as the headings of two columns.")
    headings, cells = table

    roles = _find_roles(headings)
    names = [roles.get(place, heading.lower()) for place, heading in enumerate(headings)]
    rows = _as_rows(cells, names)

    unused: list[str] = []
    if not levels:
        levels, unused = _infer_levels(names, rows)
    _check_rows(rows, [FILE, "condition", *levels])

    setting_headings = {}
    for place, role in roles.items():
        if role not in (FILE, "condition"):
            setting_headings[role] = headings[place]

    sources = []
    for row in rows:
        labels = {printable(level): printable(row[level]) for level in (*levels, FILE)}
        file = path.parent / Path(row[FILE]).expanduser()
        settings = _read_settings(row, setting_headings)
        sources.append(Source(printable(row["condition"]), labels, file, settings))
    findings = [Finding("unused_column", {"column": printable(name)}) for name in unused]
    return SampleSheet(sources, findings)


def _find_table(data: bytes) -> tuple[list[str], list[list[str]]] | None:
    """Return the first line that names a file and a condition, and the rows below it."""
    lines = open_text(data).readlines()
    for separator in SEPARATORS:
        for index, line in enumerate(lines):
            headings = split_headings(line, separator)
            roles = _find_roles(headings).values()
            if FILE in roles and "condition" in roles:
                return headings, split_rows(lines[index + 1 :], separator)
    return None


def _find_roles(headings: list[str]) -> dict[int, str]:
    """Map the place of each recognised column to its role."""
    names = []
    for heading in headings:
        per_sample = _UNIT_PER_SAMPLE.fullmatch(heading.strip())
        if per_sample and factor(per_sample[1], "µm") and per_sample[2].lower() != "frame":
            names.append("pixelsize")
        elif per_sample and factor(per_sample[1], "s") and per_sample[2].lower() == "frame":
            names.append("dt")
        else:
            names.append(normalise_heading(heading))

    roles = {}
    for role, spellings in _HEADINGS.items():
        places = [names.index(spelling) for spelling in spellings.split() if spelling in names]
        if places:
            roles[places[0]] = role
    return roles


def _as_rows(cells: list[list[str]], names: list[str]) -> list[Row]:
    """Label the cells of each row that is not blank. A short row ends in empty cells."""
    rows = []
    for line in cells:
        stripped = [cell.strip() for cell in line]
        if any(stripped[len(names) :]):
            raise ValueError("Some rows have more cells than the header.")
        if any(stripped):
            padded = stripped + [""] * len(names)
            rows.append(dict(zip(names, padded, strict=False)))
    return rows


def _check_rows(rows: list[Row], required: list[str]) -> None:
    for name in required:
        if not rows or not all(row.get(name) for row in rows):
            raise ValueError(f"Every row needs a {name}.")
    file, count = Counter(row[FILE] for row in rows).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The file {file} is listed twice.")


def _infer_levels(names: list[str], rows: list[Row]) -> tuple[list[str], list[str]]:
    """Return the levels of replication, and the columns of numbers that have no known meaning.

    If the days are given, they are the outermost level. Otherwise any column that might group the
    cells is a level, because ignoring it would count the cells as independent.
    """
    groupings = []
    unused = []
    for name in names:
        filled = [row[name] for row in rows if row[name]]
        normalised = normalise_heading(name)
        is_remark = normalised.removesuffix("s") in _REMARKS
        if name in (*_HEADINGS, "day", "cell") or is_remark or not filled:
            continue
        is_numeric = all(_NUMBER_AND_UNIT.fullmatch(cell) for cell in filled)
        if is_numeric and not _NUMBERED_LEVEL.fullmatch(normalised):
            unused.append(name)
        else:
            groupings.append(name)

    levels = ["day"] if "day" in names else groupings
    if "cell" in names:
        levels.append("cell")
    return levels, unused


def _read_settings(row: Row, headings: dict[str, str]) -> dict[str, float]:
    """Return a row's settings in the units of `SETTINGS`. `headings` maps roles to headings."""
    settings: dict[str, float] = {}
    for role, heading in headings.items():
        if not row[role]:
            continue
        number, unit = _number_and_unit(row[role], heading)
        check_positive(heading, number, or_zero=role.startswith("exposure"))

        if role == "frame_rate":
            if unit and unit.lower() not in _RATE_UNITS:
                raise ValueError(f"The unit of {heading!r} cannot be turned into Hz.")
            settings.setdefault("dt", 1 / number)
        elif role == "exposure" and unit in ("", "%"):
            settings["exposure_percent" if unit else "exposure"] = number
        else:
            name = "exposure_time" if role == "exposure" else role
            size = factor(unit.split("/")[0] or SETTINGS[name], SETTINGS[name])  # as in µm/px
            if size is None:
                raise ValueError(f"The unit of {heading!r} cannot be turned into {SETTINGS[name]}.")
            settings[name] = number * size
    return settings


def _number_and_unit(cell: str, heading: str) -> tuple[float, str]:
    """Read a cell such as "0,16" or "10 ms". The unit is the cell's, else the heading's, or ""."""
    match = _NUMBER_AND_UNIT.fullmatch(cell)
    if match is None:
        raise ValueError(f"The column {heading!r} holds {cell!r}, which is not a number.")
    per_sample = _UNIT_PER_SAMPLE.fullmatch(heading.strip())
    heading_unit = per_sample[1] if per_sample else split_unit(heading)[1]
    return float(match[1].replace(",", ".")), match[2] or heading_unit or ""
