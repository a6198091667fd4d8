"""Find the measurements that come with the package."""

from importlib.resources import files
from pathlib import Path

SUFFIXES = (".csv", ".npz", ".tif")  # the rest of the folder is licences and the README


def data_path(name: str) -> Path:
    """Return the path of a data set that comes with the package.

    Parameters
    ----------
    name : str
        ``"telomeres"`` or ``"saspt_sample"`` (tracks), ``"nile_aswan"`` or ``"nile_minima"``
        (series) and ``"trapped_bead"`` (a spectrum) are CSV files. ``"telomere_film"`` is a TIFF
        stack, and ``"lithium"`` is for `numpy.load`. ``README.md`` beside them gives their
        contents, sources and licences.

    Examples
    --------
    >>> pd.read_csv(anodiff.data_path("nile_minima")).shape
    (663, 2)
    >>> np.load(anodiff.data_path("lithium"))["positions"].shape
    (192, 140, 3)
    """
    folder = Path(str(files("anodiff.data")))
    paths = {path.stem: path for path in folder.iterdir() if path.suffix in SUFFIXES}
    if name not in paths:
        raise ValueError(f"name must be one of {sorted(paths)}, got {name!r}")
    return paths[name]
