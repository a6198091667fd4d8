"""Locate the measured data sets that come with the package."""

from importlib.resources import files
from pathlib import Path

# The other files in the data folder are its README and the licences.
_DATA_SUFFIXES = (".csv", ".npz", ".tif")


def data_path(name: str) -> Path:
    """Return the path of a data set that comes with the package.

    The file ``README.md`` in the same folder gives the contents, source and licence of each one.

    Parameters
    ----------
    name : str
        One of the following:

        - ``"telomeres"`` or ``"saspt_sample"``: tracks, as a CSV file.
        - ``"nile_aswan"`` or ``"nile_minima"``: a time series, as a CSV file.
        - ``"trapped_bead"``: a power spectrum, as a CSV file.
        - ``"telomere_film"``: a movie, as a TIFF stack.
        - ``"lithium"``: the positions of ions, as a file for `numpy.load`.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> pd.read_csv(anodiff.data_path("nile_minima")).shape
    (663, 2)
    >>> np.load(anodiff.data_path("lithium"))["positions"].shape
    (192, 140, 3)
    """
    folder = Path(str(files("anodiff.data")))
    paths = {path.stem: path for path in folder.iterdir() if path.suffix in _DATA_SUFFIXES}
    if name not in paths:
        raise ValueError(f"There is no data set named {name!r}. Choose one of {sorted(paths)}.")
    return paths[name]
