"""`analyze`: every step from files of tracks to an `Analysis`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from anodiff.io.cleaning.clean import Cleaning
from anodiff.report.beads import check_time_is_known
from anodiff.report.condition import analyze_condition
from anodiff.report.movies import InputRecord, Movie, load_movies, refuse_unused_settings
from anodiff.report.options import Options
from anodiff.report.output import sha256
from anodiff.report.pairs import as_pairs
from anodiff.report.report import Analysis
from anodiff.report.residence import load_control
from anodiff.report.results import gather_results
from anodiff.report.sample_sheet import read_sample_sheet
from anodiff.report.sources import list_sources, printable
from anodiff.report.timescale import choose_time_scale
from anodiff.tracks import TrackInput
from anodiff.tracks.findings import Finding
from anodiff.utils.parallel import run_jobs

Movies: TypeAlias = str | PathLike[str] | TrackInput


def analyze(
    sources: Movies | Mapping[Any, Movies] | None = None,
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
    lag: float | None = None,
    pairs: bool = False,
    residence: bool = False,
    bleaching_control: Movies | None = None,
    bead_radius: float | None = None,
    temperature: float | None = None,
    frames: tuple[int | None, int | None] | None = None,
    min_length: int | None = None,
    clean: Cleaning = True,
    columns: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Analysis:
    """Identify the motion in each condition, measure it, and compare the conditions.

    The quantities that suit the motion are estimated in every movie, and averaged within the
    outermost level of replicates, such as the days. The conditions are compared by t-tests on those
    means, with Bonferroni's correction. A file that cannot be read is reported in the result, and
    stops no other. An argument that would have no effect is refused.

    Parameters
    ----------
    sources : path, list of paths, tracks or dict
        Each file or folder is a condition, and a folder's files are its replicates. A dict maps
        each condition's name to its file, folder or tracks, or to a list of replicates.
    samples : path, optional
        A sample sheet, in place of `sources`. It is a table with the columns ``file`` and
        ``condition``. It may also have ``day`` and ``cell``, and settings for each file such as
        ``dt``, ``fps``, ``pixel_size``, ``z_size`` and ``exposure``.
    condition : str, optional
        The column of the table that names the condition.
    replicates : str or list of str, optional
        The columns that name the replicates, with the outermost level first.
    dt : float, optional
        The time between frames, in seconds. By default it is the file's.
    pixel_size : float, optional
        The size of a pixel, in micrometres.
    z_size : float, optional
        The distance between slices, in micrometres. Without it, tracks that are given a
        `pixel_size` lose their z. If x and y are already in micrometres, give a `pixel_size` of 1.
    length_unit : str, optional
        The unit of length of the results. Positions that have no unit are taken to be in it.
    noise : float, optional
        The localisation error per coordinate, in the unit of the results.
    exposure : float, optional
        The fraction of each frame for which the shutter is open.
    focal_depth : float, optional
        As in `find_states`, in the unit of the results.
    motion : str, optional
        Fit this motion, whatever `identify` would choose. `fit_motion` lists the names.
    n_states : int, optional
        Fit a mixture of this many states.
    lag : float, optional
        The lag of the effective diffusion coefficient, in seconds. By default it is a round number
        near four frames. Moduli are given at the angular frequency 1 / `lag`.
    pairs : bool
        Analyse the `relative_tracks`, which are free of any motion that two particles share. The
        results are converted to the values for one particle.
    residence : bool
        Measure the `residence_time` of bound molecules, from the durations of their tracks.
    bleaching_control : path or tracks, optional
        With `residence`, a file, a folder or the tracks of a molecule that does not unbind.
        Without a control, the residence time is only a lower bound.
    bead_radius : float, optional
        The radius of the beads, in micrometres. If it is given, their `moduli` are measured.
    temperature : float, optional
        With `bead_radius`, the temperature in kelvin. The default is 293.
    frames : (start, stop), optional
        Use only the frames with start <= frame < stop. Either end may be None.
    min_length : int, optional
        Use only the tracks that have at least this many points in those frames.
    clean : bool or list of str
        As in `fit_fbm`. Each movie is cleaned on its own.
    columns, decimal, sheet
        As in `read_tracks`.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> tracks = {a: anodiff.simulate("fbm", a, 20, n_tracks=200, rng=0) for a in (0.6, 1)}
    >>> bool(anodiff.analyze(tracks, dt=0.01).differences.alpha_difference_low[0] > 0)
    True
    """
    arguments = dict(locals())
    del arguments["sources"]
    options = Options(**arguments).checked()

    movies, inputs, input_findings = _load(sources, options)
    control, control_inputs = load_control(options, movies[0].tracks.calibration)
    inputs += control_inputs
    unreadable = [Finding("unreadable", record) for record in inputs if "why" in record]

    unpaired: list[Movie] = []
    if options.pairs:
        movies, unpaired = _pair_up(movies)

    by_condition = defaultdict(list)
    for movie in movies:
        by_condition[movie.condition].append(movie)

    # The lag is checked before the fits, so that a mistake in it costs the user no time.
    tracks_by_condition = []
    for group in by_condition.values():
        tracks_by_condition.append([movie.tracks for movie in group])
    scale = choose_time_scale(tracks_by_condition, options.lag)
    if options.bead_radius is not None:
        check_time_is_known(scale)

    jobs = [(name, group, options) for name, group in by_condition.items()]
    conditions = run_jobs(analyze_condition, jobs, "Conditions")
    results = gather_results(
        conditions,
        scale,
        options,
        control=control,
        inputs=inputs,
        input_findings=unreadable + input_findings,
        unpaired=unpaired,
    )
    return Analysis(results)


def _load(given: Any, options: Options) -> tuple[list[Movie], list[InputRecord], list[Finding]]:
    """Return the movies, a record of each file, and any findings about the sample sheet."""
    sheet_records = []
    findings: list[Finding] = []
    if options.samples is None:
        sources = list_sources(given)
    elif given is not None or options.condition:
        raise ValueError(
            "A sample sheet names the files and their conditions. "
            "Give no other files, and no column of conditions."
        )
    else:
        path = Path(options.samples).expanduser()
        sources, findings = read_sample_sheet(path, options.replicates)
        sheet_records.append({"file": printable(options.samples), "sha256": sha256(path)})

    movies, records = load_movies(sources, options)
    refuse_unused_settings(sources, movies, options)
    return movies, records + sheet_records, findings


def _pair_up(movies: list[Movie]) -> tuple[list[Movie], list[Movie]]:
    """Turn the movies into pairs of tracks. Return those that hold a pair, and the rest."""
    converted = [as_pairs(movie) for movie in movies]
    paired = [movie for movie in converted if len(movie.tracks)]
    unpaired = [movie for movie in converted if not len(movie.tracks)]

    conditions_with_pairs = {movie.condition for movie in paired}
    for movie in unpaired:
        if movie.condition not in conditions_with_pairs:
            raise ValueError(
                f"No two tracks of {movie.condition} are seen together in three frames of a movie, "
                "so there are no pairs to analyse."
            )
    return paired, unpaired
