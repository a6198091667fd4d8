"""Time the peers, in their own environment. Reads requests from a file, and prints JSON."""

import json
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import trackpy
import whittlehurst
from andi_datasets.models_theory import models_theory
from spectrum import pmusic

from benchmarks.timing import seconds

Call = Callable[[], Any]


def _table(tracks: Any) -> pd.DataFrame:
    parts = {i: pd.DataFrame(t, columns=["x", "y"]).dropna() for i, t in enumerate(tracks)}
    return pd.concat(parts, names=["particle", "frame"]).reset_index()


def _msd(tracks: Any, max_lag: int, fit: bool) -> Call:
    table = _table(tracks)

    def work() -> Any:
        msd = trackpy.imsd(table, 1, 1, max_lagtime=max_lag)
        # The fit raises an error on the NaN that a short track has at long lags.
        return trackpy.utils.fit_powerlaw(msd.ffill(), plot=False) if fit else msd

    return work


def _pooled(tracks: Any) -> Call:
    table = _table(tracks)
    return lambda: trackpy.utils.fit_powerlaw(trackpy.emsd(table, 1, 1, 10), plot=False)


def _simulate(model: str, alpha: float) -> Callable[[Any], Call]:
    draw = getattr(models_theory(), model)
    return lambda rows: lambda: [draw(len(row), alpha) for row in rows]


def _each(function: Callable[[Any], Any]) -> Callable[[Any], Call]:
    return lambda rows: lambda: [function(row) for row in rows]


PEERS: dict[str, Callable[[Any], Call]] = {
    "whittlehurst whittle": _each(whittlehurst.whittle),
    "whittlehurst fbm": _each(lambda row: whittlehurst.fbm(0.35, len(row))),
    "spectrum pmusic": _each(lambda row: pmusic(row, 16, NSIG=2, NFFT=len(row)).psd),
    "trackpy imsd, 10 lags": lambda tracks: _msd(tracks, 10, fit=False),
    "trackpy imsd and fit, 10 lags": lambda tracks: _msd(tracks, 10, fit=True),
    "trackpy imsd and fit, 100 lags": lambda tracks: _msd(tracks, 100, fit=True),
    "trackpy emsd and fit": _pooled,
    **{f"andi-datasets {m}": _simulate(m, 0.7) for m in ("attm", "ctrw", "fbm", "sbm")},
    "andi-datasets lw": _simulate("lw", 1.5),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with np.load(sys.argv[1]) as requests:
        times = {
            key: seconds(PEERS[key.split("|")[0]](rows)) / len(rows)
            for key, rows in requests.items()
        }
    print(json.dumps(times))
