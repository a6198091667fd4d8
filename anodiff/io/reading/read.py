"""Open a file of tracks, whichever program wrote it."""

import csv
from os import PathLike
from pathlib import Path

import pandas as pd

from anodiff.io.reading.andi import is_andi, read_andi
from anodiff.io.reading.binary import PICKLED, read_hdf5, read_matlab, read_numpy, read_parquet
from anodiff.io.reading.headings import Columns, Roles, as_roles
from anodiff.io.reading.mtrackj import read_mtrackj
from anodiff.io.reading.spots import Spots
from anodiff.io.reading.table import find_header, read_table
from anodiff.io.reading.text import first_bytes, open_text, read_text
from anodiff.io.reading.tidy import tidy
from anodiff.io.reading.xml import read_xml
from anodiff.utils.validation import check_choice, check_positive


def read_tracks(
    path: str | PathLike[str],
    *,
    columns: Columns = None,
    dt: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the export of TrackMate, trackpy, Imaris, u-track and other trackers, or any table.

    Parameters
    ----------
    path : str or Path
        A text or XML file, gzipped or not, or a Parquet, HDF5, NumPy or MATLAB file, of up to
        8 GB; or an Excel workbook of up to 200 MB.
    columns : dict or list, optional
        For headings that are not recognised, a dict such as ``{"track": "Cell", "x": "PosA"}``,
        in which None says that no column has a role. For a table with no header, the roles in
        order, such as ``["track", "time", "x", "y"]``. The roles are track, frame, time, x, y, z,
        x_error, y_error and z_error.
    dt : float, optional
        Seconds between frames, in place of the file's interval.
    decimal : {".", ","}, optional
        The decimal sign, if the file leaves it in doubt. The other sign then marks thousands.
    sheet : str, optional
        The sheet, MATLAB variable or HDF5 key to read if several hold tracks.

    Returns
    -------
    DataFrame
        Columns ``track``, ``frame``, ``x``, perhaps ``y``, ``z`` and localisation errors such as
        ``x_error``, and then the file's other columns; sorted by track and frame. A track that
        branches is cut into segments, named ``7/1``, ``7/2`` and so on. ``attrs`` holds the
        ``format``, ``dt``, ``space_unit`` and ``time_unit`` (None if the file is silent), the rows
        ``dropped`` for each reason, ``n_cut``, the tracks that were cut, ``parted_by``, the columns
        within which track numbers start again, ``dt_in_doubt``, true if the interval may be a
        program's default, and ``one_track``, true if no column named the tracks. Uneven times go
        on a grid, whose mean relative error in a step's time is ``time_error``.

    Raises
    ------
    ValueError
        If the file is empty, cut off, too large, ambiguous or not tracks. The message says which.

    Examples
    --------
    >>> tracks = anodiff.read_tracks(anodiff.data_path("saspt_sample"))
    >>> list(tracks.columns), tracks.attrs["format"]
    (['track', 'frame', 'x', 'y'], 'quot or saspt')
    """
    check_positive("dt", dt)
    check_choice("decimal", decimal, (None, ".", ","))
    roles = as_roles(columns)
    try:
        return tidy(_read_spots(Path(path).expanduser(), roles, decimal, sheet), dt)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_spots(path: Path, columns: Roles, decimal: str | None, sheet: str | None) -> Spots:
    head = first_bytes(path)
    if head.startswith(b"PAR1"):
        return read_parquet(path, columns)
    if head.startswith((b"MATLAB 5", b"MATLAB 7")):
        return read_matlab(path, head.startswith(b"MATLAB 7"), columns, sheet)
    if head.startswith(b"\x89HDF"):
        return read_hdf5(path, columns, sheet)
    if head.startswith(b"\x93NUMPY"):
        return read_numpy(path, columns)
    if head.startswith((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")):
        raise ValueError(PICKLED)
    text = read_text(path, lambda text: find_header(text, columns), sheet)
    start = text[:4096].lstrip().decode(errors="ignore")
    if start.startswith("<"):
        return read_xml(open_text(text.lstrip()))
    if start.startswith("MTrackJ") and "Data File" in start[:40]:
        return read_mtrackj(open_text(text))
    if not columns and is_andi(start):
        return read_andi(open_text(text))
    return read_table(text, columns, decimal)
