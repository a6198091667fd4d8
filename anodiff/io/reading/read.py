"""Read a file of tracks, whichever program wrote it."""

import csv
import warnings
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from anodiff.io.reading.andi import is_andi, read_andi
from anodiff.io.reading.binary import PICKLE_MESSAGE
from anodiff.io.reading.hdf5 import read_hdf5
from anodiff.io.reading.headings import ColumnsArgument, UserColumns, parse_columns_argument
from anodiff.io.reading.matlab import read_matlab
from anodiff.io.reading.mtrackj import is_mtrackj, read_mtrackj
from anodiff.io.reading.numpy_files import read_npy, read_npz
from anodiff.io.reading.parquet import read_parquet
from anodiff.io.reading.spots import Spots
from anodiff.io.reading.table import find_header, read_table
from anodiff.io.reading.text import START_BYTES, is_npz, open_text, read_signature, read_text
from anodiff.io.reading.tidy import tidy_spots
from anodiff.io.reading.xml import read_xml
from anodiff.utils.validation import check_choice, check_positive

# The first bytes of a pickle of protocol 2, 3, 4 or 5.
_PICKLE_SIGNATURES = (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")


def read_tracks(
    path: str | PathLike[str],
    *,
    columns: ColumnsArgument = None,
    dt: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the export of TrackMate, trackpy, Imaris, u-track or another tracker, or any table.

    The format is recognised from the contents of the file, not from its name.

    Parameters
    ----------
    path : str or Path
        A text or XML file, which may be gzipped, or a Parquet, HDF5, NumPy or MATLAB file, of up to
        8 GB. It may also be an Excel workbook of up to 200 MB.
    columns : dict or list, optional
        The roles of the columns, if their headings are not recognised. The roles are track, frame,
        time, x, y, z, x_error, y_error and z_error. A dict gives the heading or the index for some
        roles, as in ``{"track": "Cell", "x": "PosA"}``, or None for a role that no column has.
        A list gives the roles in the order of the columns, as in ``["track", "time", "x", "y"]``,
        with None for a column to skip. Use a list for a table that has no header.
    dt : float, optional
        The time between frames in seconds. It replaces the interval that the file gives.
    decimal : {".", ","}, optional
        The decimal sign, if the file leaves it in doubt. The other sign then marks thousands.
    sheet : str, optional
        The sheet, MATLAB variable, HDF5 key or array of a ``.npz`` file to read, if several of them
        hold tracks.

    Returns
    -------
    DataFrame
        One row for each point, sorted by track and frame. The columns are ``track``, ``frame`` and
        ``x``; then ``y``, ``z`` and localisation errors such as ``x_error``, if the file has them;
        and then the file's other columns. A track that branches is cut into segments, which are
        named ``7/1``, ``7/2`` and so on. The table's ``attrs`` describe the file:

        - ``format``: the program that was recognised.
        - ``dt``, ``time_unit`` and ``space_unit``: the time between frames and the units, or None
          if they are unknown.
        - ``dt_in_doubt``: True if the interval may be only the program's default.
        - ``time_error``: present if the times were uneven and were placed on a grid. It is the mean
          relative error that this causes in the duration of a step.
        - ``dropped``: the number of rows that were left out, for each reason.
        - ``n_cut``: the number of tracks that were cut into segments.
        - ``parted_by``: the columns, such as a movie's name, within which track numbers restart.
        - ``one_track``: True if no column named the tracks, so that the file was read as one track.
        - ``warnings``: present if reading the file gave warnings. It lists their texts.

    Raises
    ------
    ValueError
        If the file is empty, cut off, too large or ambiguous, or holds no tracks. The message says
        which.

    Examples
    --------
    >>> tracks = anodiff.read_tracks(anodiff.data_path("saspt_sample"))
    >>> list(tracks.columns), tracks.attrs["format"]
    (['track', 'frame', 'x', 'y'], 'quot or saspt')
    """
    check_positive("dt", dt)
    check_choice("decimal", decimal, (None, ".", ","))
    user_columns = parse_columns_argument(columns)
    try:
        spots = _read_spots(Path(path).expanduser(), user_columns, decimal, sheet)
        tracks = tidy_spots(spots, dt)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None

    for message in tracks.attrs.get("warnings", []):
        warnings.warn(f"{path}: {message}", stacklevel=2)
    return tracks


def _read_spots(
    path: Path, user_columns: UserColumns, decimal: str | None, sheet: str | None
) -> Spots:
    """Recognise the kind of file from how it starts, and call its reader."""
    signature = read_signature(path)
    if signature.startswith(b"PAR1"):
        return read_parquet(path, user_columns)
    if signature.startswith((b"MATLAB 5", b"MATLAB 7")):
        is_hdf5 = signature.startswith(b"MATLAB 7")
        return read_matlab(path, is_hdf5, user_columns, sheet)
    if signature.startswith(b"\x89HDF"):
        return read_hdf5(path, user_columns, sheet)
    if signature.startswith(b"\x93NUMPY"):
        return read_npy(path, user_columns)
    if is_npz(signature):
        return read_npz(path, user_columns, sheet)
    if signature.startswith(_PICKLE_SIGNATURES):
        raise ValueError(PICKLE_MESSAGE)

    text = read_text(path, partial(find_header, user_columns=user_columns), sheet)
    start = text[:START_BYTES].lstrip().decode(errors="ignore")
    if start.startswith("<"):
        return read_xml(open_text(text.lstrip()))
    if is_mtrackj(start):
        return read_mtrackj(open_text(text))
    if not user_columns and is_andi(start):
        return read_andi(open_text(text))
    return read_table(text, user_columns, decimal)
