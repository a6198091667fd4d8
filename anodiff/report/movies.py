"""Read, calibrate and clean each movie, with one decision on drift for all of them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np

from anodiff.io.cleaning.clean import prepare, with_common_motion_as
from anodiff.io.cleaning.common_motion import MotionKind, kind_for_all_movies
from anodiff.io.reading.read import read_tracks
from anodiff.report.options import Options, option_name
from anodiff.report.output import sha256
from anodiff.report.sources import Source, printable, split_table
from anodiff.tracks import Tracks, as_tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.flat import without_flat_axes
from anodiff.tracks.units import Calibration, factor, usual_spelling
from anodiff.utils.validation import Array

# Two fingerprints match within this relative error, since a copy may be saved with six digits.
FINGERPRINT_TOLERANCE = 1e-5
# A camera's clock may make the frame interval this much shorter than the nominal exposure time.
EXPOSURE_TOLERANCE = 0.02

InputRecord = dict[str, Any]  # an entry of ``inputs`` in results.json


@dataclass(frozen=True)
class Movie:
    """The tracks of one recording.

    Attributes
    ----------
    condition, labels
        As in `Source`.
    tracks : Tracks
        The cleaned tracks, to which models are fitted.
    recorded : Tracks
        The same, but with any drift left in. The measures of the paths use these.
    exposure : float or None
        The fraction of a frame for which the shutter was open, if it is known.
    n_given : int
        The number of tracks in the input.
    excluded : Counter
        How many of those are missing from `tracks`, by reason.
    error_inflation : float
        The factor by which a fit's errors are too small because the tracks are not independent.
    fingerprint : tuple of float
        Numbers by which a copy of the movie is recognised.
    """

    condition: str
    labels: dict[str, str]
    tracks: Tracks
    recorded: Tracks
    exposure: float | None
    n_given: int
    excluded: Counter[str] = field(default_factory=Counter)
    error_inflation: float = 1.0
    fingerprint: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return "/".join(self.labels.values())

    @property
    def n_points(self) -> int:
        return len(self.tracks.track_index)


def load_movies(sources: list[Source], options: Options) -> tuple[list[Movie], list[InputRecord]]:
    """Return the movies, in the first one's units where possible, and a record of each source.

    A file that cannot be used stops no other, and its record says ``why``. It is an error only if
    no movie is left.
    """
    movies: list[Movie] = []
    records = []
    errors: list[Exception] = []
    for source in sources:
        record: InputRecord = {"file": None, "condition": source.condition}
        records.append(record)
        if not isinstance(source.data, Path):
            _refuse_reading_options(options)
            _append_movies(movies, _movies_in(source, options))
            continue

        path = source.data
        record["file"] = printable(path)
        try:
            record["sha256"] = sha256(path)
            _append_movies(movies, _movies_in_file(source, options, movies))
        except OSError as error:
            record["why"] = printable(error.strerror or error)
            errors.append(error)
        except ValueError as error:
            why = str(error).removeprefix(f"{path}: ")
            record["why"] = printable(why)
            errors.append(ValueError(f"{path}: {why}"))

    if not movies:
        raise (
            errors[0] if errors else ValueError("There is nothing to analyse: the table is empty.")
        )
    movies = _with_one_decision_on_drift(movies)
    units = movies[0].tracks.calibration
    return [in_units(movie, units) for movie in movies], records


def in_units(movie: Movie, units: Calibration) -> Movie:
    """Convert a movie to the given units of length and of time, as far as that is possible."""
    tracks = _converted(movie.tracks, units)
    recorded = tracks if movie.recorded is movie.tracks else _converted(movie.recorded, units)
    return replace(movie, tracks=tracks, recorded=recorded)


def step_lengths(tracks: Tracks) -> Array:
    """Return the distances between successive points that have no gap or cut between them."""
    is_single_step = tracks.links[:-1] == tracks.stride()
    steps = np.diff(tracks.positions, axis=0)[is_single_step]
    return np.sqrt(np.nansum(steps**2, axis=1))


def with_finding(tracks: Tracks, finding: Finding) -> Tracks:
    """Add a finding about the movie as a whole."""
    return replace(tracks, findings=(*tracks.findings, finding))


def scaled(tracks: Tracks, size: float | Array, unit: str | None) -> Tracks:
    """Multiply the positions and their errors by `size`, which may differ between the axes."""
    errors = None if tracks.errors is None else tracks.errors * size
    calibration = replace(tracks.calibration, space_unit=unit)
    positions = tracks.positions * size
    return replace(tracks, positions=positions, errors=errors, calibration=calibration)


def _refuse_reading_options(options: Options) -> None:
    for name in ("columns", "decimal", "sheet"):
        if getattr(options, name) is not None:
            raise ValueError(f"{name} applies to files, and not to tracks in memory. Leave it out.")


def _movies_in_file(source: Source, options: Options, earlier: list[Movie]) -> list[Movie]:
    table = read_tracks(
        source.data,
        dt=source.settings.get("dt", options.dt),
        columns=options.columns,
        decimal=options.decimal,
        sheet=options.sheet,
    )
    movies = _movies_in(source._replace(data=table), options)
    for movie in movies:
        original = _find_original(movie, earlier)
        if original is not None and original.condition == movie.condition:
            raise ValueError(f"It is a copy of {original.name}, and so it is not a replicate.")
    return movies


def _movies_in(source: Source, options: Options) -> list[Movie]:
    """Make the movies of one table or set of tracks."""
    # With a sample sheet, `replicates` names columns of the sheet and not of the tables.
    levels = [] if options.samples else options.replicates
    parts = split_table(source, options.condition, levels)
    return [_make_movie(part, source.settings, options) for part in parts]


def _append_movies(movies: list[Movie], new_movies: list[Movie]) -> None:
    """Extend the list, with a warning on each movie that is a copy of an earlier one."""
    for movie in new_movies:
        original = _find_original(movie, movies)
        if original is not None:
            finding = Finding("same_film", {"twin": f"{original.name} in {original.condition}"})
            movie = replace(movie, tracks=with_finding(movie.tracks, finding))
        movies.append(movie)


def _make_movie(source: Source, settings: Mapping[str, float], options: Options) -> Movie:
    given = as_tracks(source.data)
    selected, excluded = _select(given, options)
    calibrated = _calibrate(selected, settings, options)
    dt = settings.get("dt", options.dt)

    without_drift_step = [step for step in options.clean if step not in ("drift", "auto_drift")]
    # A drift cancels exactly in the vector between two tracks.
    cleaned = prepare(calibrated, dt, without_drift_step if options.pairs else options.clean)
    recorded = cleaned
    if cleaned.drift is not None:
        recorded = prepare(calibrated, dt, without_drift_step)

    return Movie(
        condition=source.condition,
        labels=source.labels,
        tracks=cleaned,
        recorded=recorded,
        exposure=_exposure(settings, options, cleaned.calibration),
        n_given=len(given),
        excluded=excluded,
        fingerprint=_fingerprint(given),
    )


def _with_one_decision_on_drift(movies: list[Movie]) -> list[Movie]:
    """Subtract the common motion from all the movies that have one, or from none.

    Otherwise two conditions could differ merely because they were cleaned differently.
    """
    own_kinds = [_kind_of_common_motion(movie) for movie in movies]
    kind = kind_for_all_movies([own_kind for own_kind in own_kinds if own_kind is not None])
    return [
        movie if own_kind in (None, kind) else _overrule(movie, kind)
        for movie, own_kind in zip(movies, own_kinds, strict=True)
    ]


def _kind_of_common_motion(movie: Movie) -> MotionKind | None:
    if movie.tracks.drift is not None:
        return "drift"
    if movie.tracks.flow is not None:
        return "flow"
    return None


def _overrule(movie: Movie, kind: MotionKind) -> Movie:
    """Treat a movie's common motion as `kind`, against its own evidence, and say so."""
    tracks = with_common_motion_as(movie.recorded, kind)
    action = "subtracted" if kind == "drift" else "left in"
    tracks = with_finding(tracks, Finding("drift_decided_together", {"action": action}))

    # The warning about a copy is added after cleaning, so the recorded tracks lack it.
    for finding in movie.tracks.findings:
        if finding.code == "same_film":
            tracks = with_finding(tracks, finding)
    return replace(movie, tracks=tracks)


def _exposure(settings: Mapping[str, float], options: Options, units: Calibration) -> float | None:
    """Return a movie's exposure as a fraction of the frame, or None if it is unknown."""
    seconds_per_unit = factor(units.time, "s")
    frame_time = None if seconds_per_unit is None else units.interval * seconds_per_unit

    if "exposure_time" in settings:
        if frame_time is None:
            raise ValueError("An exposure time needs the time between frames. Add a column dt.")
        exposure = settings["exposure_time"] / frame_time
    elif "exposure_percent" in settings:
        exposure = settings["exposure_percent"] / 100
    elif "exposure" in settings:
        # Like the option, a bare number is a fraction of the frame, unless it may well be a time.
        exposure = settings["exposure"]
        may_be_seconds = frame_time is not None and 0 < exposure <= frame_time and exposure < 1
        if exposure > 1 or may_be_seconds:
            raise ValueError(
                f"The sample sheet's exposure of {exposure:g} needs a unit. Write it as a time, "
                "such as '10 ms', or as a percentage of the frame, such as '50 %'."
            )
    else:
        return options.exposure

    if exposure > 1 + EXPOSURE_TOLERANCE:
        raise ValueError(
            f"The sample sheet's exposure is {exposure:.3g} times as long as a frame. "
            "Check its unit, and the time between frames."
        )
    return min(exposure, 1.0)


def _fingerprint(tracks: Tracks) -> tuple[float, ...]:
    """Return the shape of the positions, and sums that no order of rows or names can change."""
    sizes = np.nan_to_num(np.abs(tracks.positions))
    sum_by_axis = sizes.sum(axis=0)
    weighted_by_frame = tracks.frames @ sizes
    sum_of_squares = np.vdot(sizes, sizes)
    return (*sizes.shape, *sum_by_axis, *weighted_by_frame, float(sum_of_squares))


def _find_original(movie: Movie, earlier: list[Movie]) -> Movie | None:
    """Find an earlier movie with the same points, preferring one in the same condition."""
    matches = []
    for other in earlier:
        if other.fingerprint[:2] != movie.fingerprint[:2]:
            continue
        sums = zip(other.fingerprint, movie.fingerprint, strict=True)
        if all(isclose(a, b, rel_tol=FINGERPRINT_TOLERANCE) for a, b in sums):
            matches.append(other)
    return min(matches, key=lambda other: other.condition != movie.condition, default=None)


def _select(tracks: Tracks, options: Options) -> tuple[Tracks, Counter[str]]:
    """Apply `frames` and then `min_length`, and count the tracks that each removes entirely."""
    excluded: Counter[str] = Counter()

    n_before = len(tracks)
    start, stop = options.frames or (None, None)
    if start is not None:
        tracks = _keep_points(tracks, tracks.frames >= start, f"before frame {start}")
    if stop is not None:
        tracks = _keep_points(tracks, tracks.frames < stop, f"from frame {stop} on")
    excluded["outside_frames"] = n_before - len(tracks)

    n_before = len(tracks)
    if options.min_length is not None:
        in_long_track = tracks.n_points[tracks.track_index] >= options.min_length
        why = f"in tracks of fewer than {options.min_length} points"
        tracks = _keep_points(tracks, in_long_track, why)
    excluded["below_min_length"] = n_before - len(tracks)
    return tracks, excluded


def _keep_points(tracks: Tracks, is_kept: Array, why: str) -> Tracks:
    """Keep the marked points, and note the rest. `why` says in words which points those are."""
    if is_kept.all():
        return tracks
    if not is_kept.any():
        raise ValueError(f"No point is left, because all are {why}.")
    # The tracks have no cuts yet, so splitting them only drops those that have become empty.
    remaining, _ = tracks.select_points(is_kept).split_at_cuts()
    finding = Finding("not_selected", {"count": int(np.sum(~is_kept)), "why": why})
    return with_finding(remaining, finding)


def _calibrate(tracks: Tracks, settings: Mapping[str, float], options: Options) -> Tracks:
    """Convert the positions from pixels and slices to the unit of the results."""
    pixel_size = settings.get("pixel_size", options.pixel_size)
    z_size = settings.get("z_size", options.z_size)
    if tracks.attrs.get("format") == "Spot-On":
        tracks = _with_spot_on_units(tracks, is_in_pixels=pixel_size is not None)
    tracks = _from_pixels(tracks, pixel_size, z_size)

    wanted = usual_spelling(options.length_unit)
    if wanted is None:
        return tracks
    unit = tracks.calibration.space_unit or wanted
    size = factor(unit, wanted)
    if size is None:
        raise ValueError(f"The positions are in {unit}, which cannot be turned into {wanted}.")
    return scaled(tracks, size, wanted)


def _with_spot_on_units(tracks: Tracks, is_in_pixels: bool) -> Tracks:
    """Fill in the units that Spot-On's files have by convention, but do not state."""
    units = tracks.calibration
    if units.dt and units.time_unit is None:
        units = replace(units, time_unit="s")
    if units.space_unit is None and not is_in_pixels:
        units = replace(units, space_unit="µm")
        tracks = with_finding(tracks, Finding("units_by_convention"))
    return replace(tracks, calibration=units)


def _from_pixels(tracks: Tracks, pixel_size: float | None, z_size: float | None) -> Tracks:
    """Convert pixels and slices to micrometres, if their sizes are known."""
    # A file that states its pixel size has had its z converted to pixels too.
    stated_size = tracks.attrs.get("pixel_size")
    pixel_size = pixel_size or stated_size
    if z_size and not pixel_size:
        raise ValueError(
            "The size of a slice needs the size of a pixel too, which is 1 if x and y are in µm."
        )
    if not pixel_size:
        return tracks

    unit = tracks.calibration.space_unit
    only_z_is_uncalibrated = unit == "µm" and pixel_size == 1 and z_size is not None
    if unit not in (None, "px") and not only_z_is_uncalibrated:
        raise ValueError(f"The positions are already in {unit}, so a pixel size does not apply.")

    is_z = np.array(tracks.axes[: tracks.positions.shape[1]]) == "z"
    tracks = scaled(tracks, np.where(is_z, z_size or pixel_size, pixel_size), "µm")
    if not only_z_is_uncalibrated:
        tracks = replace(tracks, attrs=tracks.attrs | {"pixel_size": pixel_size})
    if is_z.any() and not (z_size or stated_size):
        flattened = scaled(tracks, np.where(is_z, 0.0, 1.0), "µm")
        return with_finding(without_flat_axes(flattened), Finding("z_left_out"))
    return tracks


def _converted(tracks: Tracks, units: Calibration) -> Tracks:
    length_factor = factor(tracks.calibration.space_unit, units.space_unit)
    if length_factor is not None and length_factor != 1:
        tracks = scaled(tracks, length_factor, units.space_unit)

    own = tracks.calibration
    time_factor = factor(own.time_unit, units.time_unit)
    if own.dt and time_factor is not None:
        calibration = replace(own, dt=own.dt * time_factor, time_unit=units.time_unit)
        tracks = replace(tracks, calibration=calibration)
    return tracks


def refuse_unused_settings(sources: list[Source], movies: list[Movie], options: Options) -> None:
    """Refuse an option of the calibration that applies to none of the movies."""
    has_z = any("z" in movie.tracks.axes[: movie.tracks.positions.shape[1]] for movie in movies)
    if options.z_size is not None and not has_z:
        raise ValueError(
            f"{option_name('z_size')} has no effect, because the tracks have no z. Leave it out."
        )
    for name in ("dt", "pixel_size", "z_size", "exposure"):
        spellings = {name, f"{name}_time", f"{name}_percent"}
        is_overridden = all(spellings & source.settings.keys() for source in sources)
        if getattr(options, name) is not None and is_overridden:
            raise ValueError(
                f"{option_name(name)} has no effect, because the sample sheet gives every file "
                "its own. Leave it out."
            )
