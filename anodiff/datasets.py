"""Find the measurements that come with the package."""

from importlib.resources import files
from pathlib import Path


def data_path(name: str) -> Path:
    """Return the path of a data set that comes with the package.

    Parameters
    ----------
    name : {"nile_aswan", "nile_minima", "saspt_sample"}
        A CSV file's name. ``README.md`` beside it gives its source and licence.

    Examples
    --------
    >>> pd.read_csv(anodiff.data_path("nile_minima")).shape
    (663, 2)
    """
    paths = {path.stem: path for path in Path(str(files("anodiff.data"))).glob("*.csv")}
    if name not in paths:
        raise ValueError(f"name must be one of {sorted(paths)}, got {name!r}")
    return paths[name]
