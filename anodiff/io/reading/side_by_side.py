"""Reshape a table whose tracks stand side by side, as in ``frame, x, y, x, y``, to a long table."""

from collections.abc import Sequence

import pandas as pd

from anodiff.io.reading.headings import Layout

# The columns of a table are labelled by their index. This extra column names the *block* of each
# row: its set of columns if tracks stand side by side, or its section if the header recurs.
BLOCK_COLUMN = -1

# The names of the tracks are sought in this many rows above the header. DeepLabCut has the most:
# the scorer, the individual and the body part.
MAX_NAME_ROWS = 3


def stack_side_by_side(
    table: pd.DataFrame, layout: Layout, rows_above: Sequence[list[str]]
) -> pd.DataFrame:
    """Put tracks that stand side by side below each other, with their names in `BLOCK_COLUMN`.

    If the repeated columns are only copies of each other, the copies are dropped instead.
    `rows_above` are the rows of text above the header.
    """
    n_blocks = _count_blocks(table, layout)
    if n_blocks == 1:
        copies = []
        for role in layout.role_columns:
            copies += layout.columns_of(role)[1:]
        return table.drop(columns=copies) if copies else table

    groups = {column: [column] for column in layout.role_columns.values()}
    groups.update(layout.repeats)

    blocks = []
    for block in range(n_blocks):
        columns = {}
        for first, group in groups.items():
            # A column that does not occur once in each block, such as the frame, serves them all.
            source = group[block] if len(group) == n_blocks else first
            columns[first] = table[source]
        blocks.append(pd.DataFrame(columns))

    stacked = pd.concat(blocks, ignore_index=True)
    names = _block_names(rows_above[-MAX_NAME_ROWS:], layout.columns_of("x"))
    stacked[BLOCK_COLUMN] = pd.Series(names).repeat(len(table)).array
    return stacked


def _count_blocks(table: pd.DataFrame, layout: Layout) -> int:
    """Count the sets of columns, and raise an error if the columns of a role do not match them."""
    varying_roles = [
        role for role in layout.role_columns if _columns_differ(table, layout.columns_of(role))
    ]
    n_x_columns = len(layout.columns_of("x"))
    n_blocks = n_x_columns if "x" in varying_roles or "y" in varying_roles else 1

    for role in layout.role_columns:
        columns = layout.columns_of(role)
        needs_one_per_block = role in varying_roles or (role in ("y", "z") and n_blocks > 1)
        if needs_one_per_block and len(columns) != n_blocks:
            raise ValueError(
                f"{len(columns)} columns are {role}, and {n_x_columns} are x. Choose by index, "
                f"as in columns={{{role!r}: {columns[0]}}}."
            )
    return n_blocks


def _columns_differ(table: pd.DataFrame, columns: list[int]) -> bool:
    first, *others = columns
    return any(not table[first].compare(table[other]).empty for other in others)


def _block_names(rows_above: Sequence[list[str]], x_columns: list[int]) -> list[str]:
    """Name each block by the cells above its x, if these tell the blocks apart, or else from 1."""
    informative_rows = []
    for row in rows_above:
        if len(row) > x_columns[-1]:
            cells = [row[column].strip() for column in x_columns]
            if len(set(cells)) > 1:
                informative_rows.append(cells)

    names = ["/".join(parts) for parts in zip(*informative_rows, strict=True)]
    if len(set(names) - {""}) == len(x_columns):
        return names
    return [str(number) for number in range(1, len(x_columns) + 1)]
