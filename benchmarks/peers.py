"""Time a function of another package, in the environment where that package is installed.

Usage: ``python -m benchmarks.peers NAME < DATA.npy``

`benchmarks.speed` runs this script, which prints the CPU time in seconds. DATA is either an array
of series of increments, or an array of points with the columns track, frame, x and y.

Each function here prepares its input, and returns the call to be timed. It imports its package
itself, because no single environment has all the packages.
"""

import io
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import cpu_seconds

Call = Callable[[], Any]

# trackpy's arguments: a pixel size of 1, a frame rate of 1, and the number of lags in an MSD.
MSD_OPTIONS = {"mpp": 1, "fps": 1, "max_lagtime": 10}


def _trackpy_table(points: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(points, columns=["particle", "frame", "x", "y"])
    return table.astype({"frame": int})


def imsd(points: np.ndarray) -> Call:
    """Compute each track's MSD with trackpy."""
    import trackpy

    table = _trackpy_table(points)
    return lambda: trackpy.imsd(table, **MSD_OPTIONS)


def imsd_fit(points: np.ndarray) -> Call:
    """Fit a power law to each track's MSD with trackpy."""
    from trackpy.utils import fit_powerlaw

    compute_msds = imsd(points)
    # A short track has NaN at long lags, which would make the fit raise an error.
    return lambda: fit_powerlaw(compute_msds().ffill(), plot=False)


def emsd_fit(points: np.ndarray) -> Call:
    """Fit a power law to the ensemble MSD with trackpy."""
    from trackpy import emsd
    from trackpy.utils import fit_powerlaw

    table = _trackpy_table(points)
    return lambda: fit_powerlaw(emsd(table, **MSD_OPTIONS), plot=False)


def np_fit(points: np.ndarray) -> Call:
    """Fit a power law with localisation error to all the tracks with bayesmsd."""
    from bayesmsd.lib import NPFit

    by_track = _trackpy_table(points).groupby("particle")
    tracks = [track[["x", "y"]].to_numpy() for _, track in by_track]
    return lambda: NPFit(tracks).run(show_progress=False)


def whittle(series: np.ndarray) -> Call:
    """Estimate each series' Hurst exponent with whittlehurst."""
    import whittlehurst

    return lambda: [whittlehurst.whittle(row) for row in series]


def andi_fbm(series: np.ndarray) -> Call:
    """Simulate FBM with andi-datasets. Only the shape of `series` is used."""
    from andi_datasets.models_theory import models_theory

    simulate_fbm = models_theory().fbm
    return lambda: [simulate_fbm(len(row), 0.7) for row in series]


def pmusic(series: np.ndarray) -> Call:
    """Compute each series' MUSIC pseudospectrum with spectrum."""
    import spectrum

    return lambda: [spectrum.pmusic(row, 16, NSIG=2, NFFT=len(row)).psd for row in series]


PEERS = {
    "imsd": imsd,
    "imsd_fit": imsd_fit,
    "emsd_fit": emsd_fit,
    "np_fit": np_fit,
    "whittle": whittle,
    "andi_fbm": andi_fbm,
    "pmusic": pmusic,
}


def main(name: str) -> None:
    warnings.simplefilter("ignore")
    # np.load needs a file that it can seek in, which a pipe is not.
    data = np.load(io.BytesIO(sys.stdin.buffer.read()))
    call = PEERS[name](data)
    print(cpu_seconds(call))


if __name__ == "__main__":
    main(sys.argv[1])
