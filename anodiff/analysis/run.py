"""From files to an `Analysis`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from anodiff.analysis.condition import analyze_condition, calibrate
from anodiff.analysis.report import Analysis
from anodiff.checks import exposure_share, positive
from anodiff.reading.read import read_tracks
from anodiff.reading.tidy import UnevenTimes
from anodiff.tracks import TrackInput, as_tracks

Source: TypeAlias = str | PathLike[str] | TrackInput


def analyze(
    sources: Source | Sequence[str | PathLike[str]] | Mapping[str, Source],
    *,
    dt: float | None = None,
    pixel_size: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    **reading: Any,
) -> Analysis:
    """Read, pool, fit and classify the tracks of one or more conditions, and compare them.

    Parameters
    ----------
    sources : path, list of paths, tracks or dict
        Each file is a condition. A dict maps the name of each condition to its file or tracks.
    dt : float, optional
        Seconds between frames. By default the file's interval, and else time is in frames.
    pixel_size : float, optional
        Micrometres per pixel, for positions in pixels.
    noise : float, optional
        Localisation error per coordinate, in the unit of the results.
    exposure : float, optional
        Share of each frame for which the shutter is open.
    **reading
        ``columns``, ``decimal`` and ``sheet``, for `read_tracks`.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> tracks = {a: anodiff.simulate("fbm", a, 20, n_tracks=200, rng=0) for a in (0.6, 1)}
    >>> bool(anodiff.analyze(tracks, dt=0.01).differences.alpha_difference_low[0] > 0)
    True
    """
    positive("dt", dt)
    positive("pixel_size", pixel_size)
    positive("noise", noise, or_zero=True)
    exposure_share(exposure)
    named = _name(sources)
    inputs = [Path(source).expanduser() for source in named.values() if _is_path(source)]
    # Every file is read before any is fitted, so that a bad one is reported at once.
    loaded = {}
    for name, source in named.items():
        tracks = as_tracks(_read(source, dt, reading) if _is_path(source) else source)
        loaded[name] = calibrate(name, tracks, dt, pixel_size)
    return Analysis([analyze_condition(*item, noise, exposure) for item in loaded.items()], inputs)


def _is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)


def _read(path: Any, dt: float | None, reading: dict[str, Any]) -> TrackInput:
    try:
        return read_tracks(path, **reading)
    except UnevenTimes:  # dt is in seconds and the file's times may not be, so it is a last resort
        if dt is None:
            raise
        return read_tracks(path, dt=dt, **reading)


def _name(sources: Any) -> dict[str, Any]:
    if isinstance(sources, Mapping | list | tuple) and not sources:
        raise ValueError("there is nothing to analyse: sources is empty")
    if isinstance(sources, Mapping):
        return {str(name): source for name, source in sources.items()}
    paths = [sources] if _is_path(sources) else sources
    if not isinstance(paths, list | tuple) or not all(map(_is_path, paths)):
        return {"tracks": sources}
    for label in (lambda path: Path(path).stem, str):
        if len(named := {label(path): path for path in paths}) == len(paths):
            return named
    raise ValueError("the same file is given twice")
