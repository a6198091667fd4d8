"""From files to an `Analysis`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from anodiff.io.cleaning.clean import Cleaning, cleaning_steps
from anodiff.models.motions import NAMES
from anodiff.report.condition import analyze_condition
from anodiff.report.films import load
from anodiff.report.output import sha256
from anodiff.report.report import Analysis
from anodiff.report.samples import read_samples
from anodiff.report.sources import list_sources, text
from anodiff.tracks import TrackInput
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import check_choice, check_count, check_exposure, check_positive

Films: TypeAlias = str | PathLike[str] | TrackInput


def analyze(
    sources: Films | Mapping[Any, Films] | None = None,
    *,
    samples: str | PathLike[str] | None = None,
    condition: str | None = None,
    replicates: str | Sequence[str] | None = None,
    dt: float | None = None,
    pixel_size: float | None = None,
    z_size: float | None = None,
    length_unit: str | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    motion: str | None = None,
    n_states: int | None = None,
    frames: tuple[int | None, int | None] | None = None,
    min_length: int | None = None,
    clean: Cleaning = True,
    columns: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Analysis:
    """Identify the motion in each condition, and compare the conditions by their replicates.

    A file that cannot be read is reported in the result, and stops no other.

    Parameters
    ----------
    sources : path, list of paths, tracks or dict
        Each file or folder is a condition; a folder's files are its replicates. A dict maps each
        condition's name to its file, folder or tracks, or to a list of replicates.
    samples : path, optional
        In place of `sources`, a table with the columns ``file`` and ``condition``, and perhaps
        ``day``, ``cell``, ``dt``, ``pixel_size`` and ``z_size``.
    condition, replicates : str and list of str, optional
        The table's columns that name the condition and the replicates, outermost first.
    dt, pixel_size : float, optional
        Seconds between frames (by default the file's), and micrometres per pixel.
    z_size : float, optional
        Micrometres per slice. Without it, tracks that are given a `pixel_size` lose their z.
    length_unit : str, optional
        The unit of the results. Positions with no unit are taken to be in it.
    noise, focal_depth : float, optional
        Localisation error per coordinate, and the depth of the focus, in the unit of the results.
    exposure : float, optional
        Share of each frame for which the shutter is open.
    motion, n_states : str and int, optional
        Fit this motion, or this many states, whatever `identify` would choose.
    frames, min_length : (start, stop) and int, optional
        Use only the frames with start <= frame < stop, and then only tracks with so many points.
    clean : bool or list of str
        As in `fit_fbm`. Each film is cleaned alone.
    columns, decimal, sheet
        As in `read_tracks`.

    Examples
    --------
    >>> tracks = {a: anodiff.simulate("fbm", a, 20, n_tracks=200, rng=0) for a in (0.6, 1)}
    >>> bool(anodiff.analyze(tracks, dt=0.01).differences.alpha_difference_low[0] > 0)
    True
    """
    options = {name: value for name, value in locals().items() if name != "sources"}
    for name in ("dt", "pixel_size", "z_size", "focal_depth", "noise"):
        check_positive(name, options[name], or_zero=name == "noise")
    check_exposure(exposure)
    for name in ("min_length", "n_states"):
        if options[name] is not None:
            check_count(name, options[name])
    check_choice("motion", motion, (None, *NAMES))
    if n_states and motion not in (None, "states"):
        raise ValueError(f"a number of states does not go with the motion {motion!r}")
    if frames is not None and not (isinstance(frames, tuple | list) and len(frames) == 2):
        raise ValueError(f"frames must be (start, stop), with None for an open end; got {frames!r}")
    levels = [replicates] if isinstance(replicates, str) else list(replicates or [])
    options |= {"clean": sorted(cleaning_steps(clean)), "replicates": levels}
    options["motion"] = "states" if n_states else motion
    if samples is None:
        films, inputs = load(list_sources(sources), options)
    elif sources is not None or condition:
        raise ValueError("a sample sheet names the files and their conditions: give no others")
    else:
        listed = read_samples(Path(samples).expanduser(), levels)
        films, inputs = load(listed, options | {"replicates": []})
        inputs.append({"file": text(samples), "sha256": sha256(Path(samples).expanduser())})
    by_condition = defaultdict(list)
    for film in films:
        by_condition[film.condition].append(film)
    jobs = [(*item, options) for item in by_condition.items()]
    return Analysis(run_jobs(analyze_condition, jobs, "Conditions"), inputs, options)
