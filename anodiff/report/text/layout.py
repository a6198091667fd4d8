"""Arrange the amounts and changes into the tables of the page and of the printed summary."""

import textwrap
from typing import NamedTuple

from anodiff.report.text.amounts import Amount, Change, Row
from anodiff.report.text.facts import Experiment, group_by

TERMINAL_WIDTH = 80
MAX_NAME_WIDTH = 20  # a longer name would leave no room for a value, a change and a p value
NOT_MEASURED = "not measured"
_NO_BREAK = "\N{NO-BREAK SPACE}"


class Entry(NamedTuple):
    """One quantity in one condition, with its change from the reference condition, if any."""

    condition: str
    cell: str
    change: Change | None


class Block(NamedTuple):
    """One quantity in all conditions."""

    label: str
    entries: list[Entry]


class MovieTable(NamedTuple):
    """The values in each movie of one condition: a column per quantity, and a row per movie."""

    condition: str
    labels: list[str]
    rows: dict[str, list[str]]


def main_table(experiment: Experiment) -> list[Block]:
    """Return a block for each quantity, with an entry for each condition."""
    changes = {}
    for pair in experiment.reference_pairs:
        for change in pair.changes:
            changes[pair.second.name, _quantity_key(change.row)] = change

    blocks = []
    for key, amounts in group_by(experiment.amounts, lambda each: _quantity_key(each.row)).items():
        cells = {amount.row["condition"]: amount.cell for amount in amounts}
        entries = []
        for condition in experiment.conditions:
            cell = cells.get(condition.name, NOT_MEASURED)
            entries.append(Entry(condition.name, cell, changes.get((condition.name, key))))
        blocks.append(Block(experiment.units.label(amounts[0].row), entries))
    return blocks


def movie_tables(experiment: Experiment) -> list[MovieTable]:
    """Return a table for each condition that has several movies."""
    tables = []
    for condition in experiment.usable:
        estimates = experiment.rows("replicates", condition.name)
        by_movie = group_by(estimates, lambda row: row["film"])
        if len(by_movie) == 1:
            continue

        keys = [_quantity_key(amount.row) for amount in condition.amounts]
        rows = {}
        for movie, own in by_movie.items():
            cells = {_quantity_key(row): Amount(row, experiment.units).cell for row in own}
            rows[movie] = [cells.get(key, NOT_MEASURED) for key in keys]
        labels = [experiment.units.label(amount.row) for amount in condition.amounts]
        tables.append(MovieTable(condition.name, labels, rows))
    return tables


def printed_table(experiment: Experiment, max_conditions: int) -> list[str]:
    """Return the lines of the main table for a terminal, for the first few conditions."""
    blocks = main_table(experiment)
    conditions = experiment.conditions[:max_conditions]
    if len(experiment.conditions) == 1:
        rows = [[block.label, block.entries[0].cell] for block in blocks]
        return _aligned([*rows, ["Data used", conditions[0].data_used]])

    rows = [["", "value", "change", "p"]] if experiment.pairs else []
    for block in blocks:
        rows.append([block.label])
        for entry in block.entries[:max_conditions]:
            row = [f"  {shortened(entry.condition)}", entry.cell]
            if entry.change is not None:
                row += [entry.change.cell, entry.change.p_value]
            elif experiment.pairs:
                row.append("")  # so that this value counts towards the width of its column
            rows.append(row)
    rows.append(["Data used"])
    rows += [[f"  {shortened(each.name)}", each.data_used] for each in conditions]
    return _aligned(rows)


def shortened(name: str) -> str:
    """Cut the middle out of a long name. Names often differ only at their start or their end."""
    if len(name) <= MAX_NAME_WIDTH:
        return name
    half = MAX_NAME_WIDTH // 2
    return f"{name[: half - 1]}…{name[-half:]}"


def wrapped(text: str, indent: int = 0) -> str:
    """Break text into lines for a terminal, but not before a percent sign or within an option."""
    lines = textwrap.fill(
        text.replace(" %", f"{_NO_BREAK}%"),
        TERMINAL_WIDTH,
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
    )
    return lines.replace(_NO_BREAK, " ")


def _aligned(rows: list[list[str]]) -> list[str]:
    """Pad the cells into columns. A row's last cell may be of any width, and wraps if it must."""
    widths: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row[:-1]):
            widths[column] = max(widths.get(column, 0), len(cell))

    lines = []
    for row in rows:
        padded = [cell.ljust(widths[column]) for column, cell in enumerate(row[:-1])]
        lines.append(wrapped("  ".join([*padded, row[-1]]), indent=widths.get(0, 0) + 2))
    return lines


def _quantity_key(row: Row) -> tuple[str, str, str]:
    return row["quantity"], row["unit"], row["at"]
