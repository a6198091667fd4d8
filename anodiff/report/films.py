"""Read, calibrate, check and clean each film, once and alone."""

from dataclasses import replace
from functools import partial
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from anodiff.io.cleaning.clean import prepare
from anodiff.io.reading.read import read_tracks
from anodiff.report.output import sha256
from anodiff.report.sources import Source, split, text
from anodiff.tracks import Tracks, as_tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.flat import without_flat_axes
from anodiff.tracks.units import factor, usual_spelling
from anodiff.utils.validation import Array

_SAME = partial(isclose, rel_tol=1e-5)  # a table may be saved again with six digits


class Film(NamedTuple):
    condition: str
    labels: dict[str, str]
    tracks: Tracks
    fingerprint: tuple[float, ...] = ()  # sums that no order, name or last digit changes

    @property
    def name(self) -> str:
        return "/".join(self.labels.values())


def load(sources: list[Source], options: dict[str, Any]) -> tuple[list[Film], list[dict[str, Any]]]:
    """Return the films, in one unit where possible, and a record of each file, good or bad."""
    films: list[Film] = []
    records, errors = [], []
    reading = {k: options[k] for k in ("columns", "decimal", "sheet") if options[k] is not None}
    for source in sources:
        own, path = options | dict(source.settings), source.data
        is_file = isinstance(path, Path)
        record = {"file": text(path) if is_file else None, "condition": source.condition}
        try:
            if is_file:
                record["sha256"] = sha256(path)
                source = source._replace(data=read_tracks(path, dt=own["dt"], **reading))
            elif reading:
                raise ValueError(f"{', '.join(reading)} applies to files, not to tracks in memory")
            parts = split(source, options["condition"], options["replicates"])
            new = [_film(part, own) for part in parts]
            for film in new if is_file else ():
                if (twin := _twin(film, films)) and twin.condition == film.condition:
                    raise ValueError(f"it is a copy of {twin.name}, and so no replicate")
            for film in new:
                films.append(_with_twin_noted(film, films))
        except (ValueError, OSError) as error:
            if not is_file:
                raise
            why = getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
            record["why"] = text(why)
            errors.append(error if isinstance(error, OSError) else ValueError(f"{path}: {why}"))
        records.append(record)
    if not films:
        raise errors[0] if errors else ValueError("there is nothing to analyse: the table is empty")
    first = films[0].tracks.calibration
    units = first.space_unit, first.time_unit
    return [film._replace(tracks=_converted(film.tracks, *units)) for film in films], records


def step_lengths(tracks: Tracks) -> Array:
    """Return the distances between successive points with no gap or cut between them."""
    steps = np.diff(tracks.positions, axis=0)[tracks.links[:-1] == tracks.stride()]
    return np.sqrt(np.nansum(steps**2, axis=1))


def _film(source: Source, options: dict[str, Any]) -> Film:
    tracks = as_tracks(source.data)
    sizes = np.fmax(np.abs(tracks.positions), 0)
    sums = np.r_[sizes.sum(axis=0), tracks.frames @ sizes, np.vdot(sizes, sizes)]
    tracks = _calibrated(_selection(tracks, options), options)
    cleaned = prepare(tracks, options["dt"], options["clean"])
    return Film(source.condition, source.labels, cleaned, (*sizes.shape, *sums))


def _twin(film: Film, others: list[Film]) -> Film | None:
    """Find an earlier film with the same points, in the same condition if there is one."""
    own = film.fingerprint
    twins = [other for other in others if other.fingerprint[:2] == own[:2]]
    twins = [twin for twin in twins if all(map(_SAME, twin.fingerprint, own))]
    return min(twins, key=lambda twin: twin.condition != film.condition, default=None)


def _with_twin_noted(film: Film, others: list[Film]) -> Film:
    if not (twin := _twin(film, others)):
        return film
    note = Finding("same_film", {"twin": f"{twin.name} in {twin.condition}"})
    return film._replace(tracks=replace(film.tracks, findings=(*film.tracks.findings, note)))


def _selection(tracks: Tracks, options: dict[str, Any]) -> Tracks:
    start, stop = options["frames"] or (None, None)
    if start is not None:
        tracks = _selected(tracks, tracks.frames >= start, f"before frame {start}")
    if stop is not None:
        tracks = _selected(tracks, tracks.frames < stop, f"from frame {stop} on")
    if (least := options["min_length"]) is not None:
        long = tracks.n_points[tracks.track_index] >= least
        tracks = _selected(tracks, long, f"in tracks of fewer than {least} points")
    return tracks


def _calibrated(tracks: Tracks, options: dict[str, Any]) -> Tracks:
    space, wanted = tracks.calibration.space_unit, usual_spelling(options["length_unit"])
    in_file = tracks.attrs.get("pixel_size")  # such a file's z has been brought to pixels
    pixel_size, z_size = options["pixel_size"] or in_file, options["z_size"]
    if (pixel_size or z_size) and space not in (None, "px"):
        raise ValueError(f"the positions are already in {space}: a pixel size does not apply")
    is_z = np.array(tracks.axes[: tracks.positions.shape[1]]) == "z"
    if z_size and not pixel_size:
        raise ValueError("the size of a slice needs that of a pixel too, which is 1 for µm")
    if pixel_size:
        sizes = np.where(is_z, z_size or pixel_size, pixel_size)
        tracks, space = _scaled(tracks, sizes, "µm"), "µm"
        tracks = replace(tracks, attrs=tracks.attrs | {"pixel_size": pixel_size})
        if is_z.any() and not (z_size or in_file):
            flat = without_flat_axes(_scaled(tracks, 1.0 - is_z, "µm"))
            tracks = replace(flat, findings=(*flat.findings, Finding("z_left_out")))
    if wanted:
        if (size := factor(space or wanted, wanted)) is None:
            raise ValueError(f"the positions are in {space}, which cannot be turned into {wanted}")
        tracks = _scaled(tracks, size, wanted)
    return tracks


def _selected(tracks: Tracks, points: Array, why: str) -> Tracks:
    if points.all():
        return tracks
    if not points.any():
        raise ValueError(f"no point is left: all are {why}")
    left_out = Finding("not_selected", {"count": int((~points).sum()), "why": why})
    return replace(
        tracks.select_points(points).split_at_cuts()[0], findings=(*tracks.findings, left_out)
    )


def _scaled(tracks: Tracks, size: float | Array, unit: str | None) -> Tracks:
    errors = None if tracks.errors is None else tracks.errors * size
    units = replace(tracks.calibration, space_unit=unit)
    return replace(tracks, positions=tracks.positions * size, errors=errors, calibration=units)


def _converted(tracks: Tracks, space: str | None, time: str | None) -> Tracks:
    if (size := factor(tracks.calibration.space_unit, space)) not in (None, 1):
        tracks = _scaled(tracks, size, space)
    old = tracks.calibration
    if old.dt and (size := factor(old.time_unit, time)):
        tracks = replace(tracks, calibration=replace(old, dt=old.dt * size, time_unit=time))
    return tracks
