"""Every doubt that a result can carry: one list of codes, and the words for each."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from anodiff.checks import Array

# The words may name values, which the finding then holds.
WORDS = {
    "drift": "a drift common to the tracks was removed ({speed:.2g} {unit})",
    "absent": "{count:,} points at {position} stand for an absent spot, and were dropped",
    "filled": "{count:,} points were {how} by the tracker to fill gaps, and were dropped",
    "jumps": "tracks were cut at jumps that their motion cannot explain (jumps: {count:,}, "
    "tracks: {n_tracks:,})",
    "leaps": "single points that leap away and back were dropped ({count:,})",
    "periodic_box": "{count:,} steps cross the walls of a periodic box, and were unwrapped",
    "dropped": "{count:,} rows were dropped ({why})",
    "branches": "{count:,} tracks branch or repeat a frame, and were cut into segments",
    "movies": "track numbers restart in each {columns}, so the tracks were parted by it",
    "left_out": "{count:,} of {total:,} tracks left out ({why})",
    "too_few_steps": "too few steps to fit",
    "no_power_law": "no single power law: by time scale in frames, alpha is {by_scale}, and the "
    "last is given as the result",
    "mixed_exponents": "the tracks do not share one exponent, so alpha is an average",
    "mixed_motions": "the film holds several kinds of motion: {shares}",
    "camera_lag": "the persistence lasts only a frame or two, and a camera that lags would look "
    "just the same",
    "misfit": "{motion} fits best, but the tracks differ from it in {what}",
    "close_rivals": "the tracks cannot tell {motions} apart",
    "not_converged": "the fit of {what} did not converge",
    "whole_pixels": "positions are rounded to a grid of {size:.3g}, which counts as noise",
    "thinned": "steps are small beside the pixels, so only one frame in {count} was used",
    "uneven_axes": "the motion spreads {ratio:.3g} times as much along one axis as along another, "
    "and the diffusivity is their mean",
    "slow_state": "taken together the steps are Brownian, but one state may not be: see the states",
    "may_age": "the steps change with time, and these tracks cannot settle whether that is ageing",
    "settling": "the steps change along the tracks because the states' shares do, as when "
    "molecules come into focus free and then bind; that is not ageing",
    "spread_only": "the tracks differ in their diffusivity, but none is seen to change",
    "rate_bound": "the tracks are too short to show the rate from state {start} to {end}: "
    "only a bound is given",
    "unlike_axes": "the axes differ in their noise or motion, so states were sought in {used} only",
    "rate_too_fast": "the frames may be too far apart to show the rate from state {start} to "
    "{end}: only a bound is given",
    "search_radius": "the steps end abruptly at {radius:.3g} {unit}: the tracker's search radius "
    "has cut off the fastest motion",
    "one_track": "no column names the tracks, so the file is taken for one track",
    "dt_in_doubt": "the file gives 1 s between frames, which TrackMate also writes for a film "
    "with no interval, so time is in frames: pass dt=",
    "films_only": "with one film for each condition, this cannot speak for the conditions",
    "unreadable": "{file} was not analysed: {why}",
    "one_day": "with one {level} for each condition, this cannot speak for another {level}",
    "few_steps": "{count:,} of {total:,} films have too few steps to be compared",
    "not_selected": "{count:,} points left out ({why})",
    "other_calibration": "{count:,} of {total:,} films have another frame interval or unit: they "
    "are compared, but not pooled",
    "units_differ": "the films differ in their units or axes, so their mobilities are not all "
    "compared",
    # About one track:
    "drift_removed": "a drift common to the tracks was removed",
    "absent_dropped": "points that stand for an absent spot were dropped",
    "filled_dropped": "points that only fill a gap were dropped",
    "unwrapped": "it was unwrapped at the walls of a periodic box",
    "leap_dropped": "a point that leaps away and back was dropped",
    "cut": "it was cut at a jump that its motion cannot explain (a mislinked spot?)",
    "too_short": "fewer than {fewest_points} points",
    "repeated_frame": "a frame occurs twice",
    "never_moves": "the position never changes",
    "only_drift": "nothing is left once its drift is taken out",
    "too_sparse": "too many frames are missing: too few points lie near each other in time",
    "has_gaps": "it has missing frames",
    "points_unused": "because of gaps, some of its points were not used",
    "large_step": "one step is far larger than the rest (a mislinked spot, or a jump between "
    "traps?)",
    "unsteady": "the step size changes along the track (trapping, ageing or switching?)",
    "spreads_less": "it spreads less at long times than FBM would (confined?)",
    "spreads_more": "it spreads more at long times than FBM would (drifting or directed?)",
    "looks_confined": "none of the five models: it looks confined",
    "looks_drifting": "none of the five models: it seems to drift",
    "looks_mislinked": "none of the five models: it has a jump (a mislinked spot?)",
    "looks_immobile": "it looks immobile: its positions scatter no more than noise would",
    "looks_brownian": "it looks like plain Brownian motion, which is a case of FBM, SBM and ATTM "
    "alike",
    "looks_rounded": "its positions are rounded to a grid coarser than its steps, which looks "
    "like waiting",
}


class Finding(NamedTuple):
    """Something to know about a whole film: a code from `WORDS`, and the values that it names."""

    code: str
    values: Mapping[str, Any] = {}

    def __str__(self) -> str:
        return WORDS[self.code].format_map(self.values)


def note(findings: Iterable[Finding]) -> str:
    """Return the findings in words, as a ``note`` column holds them."""
    return "; ".join(map(str, findings))


def interval_text(value: Any, low: Any, high: Any, style: str = ".3g") -> str:
    """Put a value and its interval in words. If it is None or NaN, only its bounds are known."""
    value, low, high = np.array([value, low, high], float)
    low *= not 0 < low < 1e-4 * high < np.inf  # so small an end means that nothing is ruled out
    middle, start, end = ("?" if np.isnan(x) else format(x, style) for x in (value, low, high))
    if np.isnan(value):
        return f"over {start}" if np.isinf(high) else f"{start} to {end}"
    return f"{middle} ({start} to {end})"


def left_out(codes: Array, **values: Any) -> list[Finding]:
    """Count the tracks that have each code, the commonest first."""
    return [
        Finding("left_out", {"count": n, "total": len(codes), "why": str(Finding(code, values))})
        for code, n in Counter(codes[codes != ""]).most_common()
    ]


def in_words(codes: Array, **values: Any) -> Array:
    """Return the note of each track, from its codes joined by "; "."""
    words = {
        joined: note(Finding(code, values) for code in joined.split("; ") if code)
        for joined in set(codes)
    }
    return np.array([words[joined] for joined in codes], dtype=object)


def add_note(notes: Array, where: Any, text: str) -> None:
    """Append a code, or its words, to the tracks' notes at `where`."""
    notes[where] = [f"{note}; {text}" if note else text for note in notes[where]]
