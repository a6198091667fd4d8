"""Read a table from a Parquet file."""

from pathlib import Path

import pandas as pd

from anodiff.io.reading.binary import explain_library_errors, spots_from_dataframe
from anodiff.io.reading.headings import UserColumns
from anodiff.io.reading.spots import Spots


def read_parquet(path: Path, user_columns: UserColumns) -> Spots:
    """Read the table. Named levels of its index count as columns."""
    with explain_library_errors("Parquet"):
        table = pd.read_parquet(path, engine="pyarrow")

    levels = [name for name in table.index.names if name and name not in table]
    if levels:
        table = table.reset_index(levels)
    return spots_from_dataframe(table, user_columns)
