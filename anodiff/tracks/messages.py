"""What reading and cleaning found, in words."""

DATA_MESSAGES = {
    "drift": "a drift common to the tracks was removed ({speed:.2g} {unit})",
    "flow": "the tracks go one way at their own speeds, {speed:.2g} {unit} on average, which is no "
    "drift of the stage and was left in",
    "cleaning_matters": "{doubt}, and the answer depends on it: over {lag:.3g} {time}, D is "
    "{cleaned:.3g} {unit} as cleaned, but {raw:.3g} with {what} left in",
    "pixel_locking": "positions crowd at the centres of pixels {size:.3g} {unit} wide (pixel "
    "locking), and were spread evenly again",
    "absent": "{count:,} points at {position} stand for an absent spot, and were dropped",
    "filled": "{count:,} points were {how} by the tracker to fill gaps, and were dropped",
    "jumps": "tracks were cut at jumps that their motion cannot explain (jumps: {count:,}, "
    "tracks: {n_tracks:,})",
    "leaps": "single points that leap away and back were dropped ({count:,})",
    "periodic_box": "{count:,} steps cross the walls of a periodic box, and were unwrapped",
    "dropped": "{count:,} rows were dropped ({why})",
    "branches": "{count:,} tracks branch or repeat a frame, and were cut into segments",
    "movies": "track numbers restart in each {columns}, so the tracks were parted by it",
    "whole_pixels": "positions are rounded to a grid of {size:.3g}, which counts as noise",
    "thinned": "steps are small beside the pixels, so only one frame in {count} was used",
    "search_radius": "the steps end abruptly at {radius:.3g} {unit}: the tracker's search radius "
    "has cut off the fastest motion",
    "one_track": "no column names the tracks, so the file is taken for one track",
    "dt_in_doubt": "the file's interval is 1 s or is in frames, as TrackMate writes for a film "
    "that has none, so time is in frames: give the time between frames",
    "uneven_times": "the times are uneven, and were put on a grid, which changes the time of a "
    "step by {error:.1%} on average",
    "unreadable": "{file} was not analysed: {why}",
    "z_left_out": "z was left out, since a slice need not be as deep as a pixel is wide: give "
    "the size of a slice",
    "same_film": "these are the very tracks of {twin}, and so they count twice",
    "not_selected": "{count:,} points left out ({why})",
    "drift_removed": "a drift common to the tracks was removed",
    "absent_dropped": "points that stand for an absent spot were dropped",
    "filled_dropped": "points that only fill a gap were dropped",
    "unlocked": "its positions were freed of pixel locking",
    "unwrapped": "it was unwrapped at the walls of a periodic box",
    "leap_dropped": "a point that leaps away and back was dropped",
    "cut": "it was cut at a jump that its motion cannot explain (a mislinked spot?)",
}


FIT_MESSAGES = {
    "left_out": "{count:,} of {total:,} tracks left out ({why})",
    "too_few_steps": "too few steps to fit",
    "mostly_prior": "it is too short to show its own exponent, which is therefore left empty",
    "mixed_exponents": "the tracks do not share one exponent, so alpha is an average",
    "not_plain_fbm": "alpha's interval allows for a K that switches, a slow drift or obstacles, "
    "since the tracks look more like these than like plain FBM",
    "camera_lag": "the persistence lasts only a frame or two, and a camera that lags would look "
    "just the same",
    "misfit": "{motion} is the likeliest, but the tracks differ grossly from it in {what}",
    "close_rivals": "the tracks cannot tell {motions} apart",
    "not_converged": "the fit of {what} did not converge",
    "uneven_axes": "the motion spreads {ratio:.3g} times as much along one axis as along another, "
    "and the diffusivity is their mean",
    "films_only": "with one film for each condition, this cannot speak for the conditions",
    "one_day": "with one {level} for each condition, this cannot speak for another {level}",
    "few_steps": "{count:,} of {total:,} films have too few steps to be compared",
    "other_calibration": "{count:,} of {total:,} films have another frame interval or unit: they "
    "are compared, but not pooled",
    "units_differ": "the films differ in their units or axes, so their MSDs are not all compared",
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


STATE_MESSAGES = {
    "spread_only": "the tracks differ in their diffusivity, but none is seen to change",
    "rate_bound": "the tracks are too short to show the rate from state {start} to {end}: "
    "only a bound is given",
    "long_dwell": "a dwell time that outlasts the tracks is given only as a bound, since a wrong "
    "link would look just like its end (states: {states})",
    "states_open": "the tracks leave it open whether there are {fewer} or {more} states",
    "brief_state": "{more} states fit better, but one would last under {frames} frames, as "
    "wrong links and outliers do, so it is not counted",
    "unlike_axes": "the axes differ in their noise or motion, so states were sought in {used} only",
    "rate_too_fast": "the frames may be too far apart to show the rate from state {start} to "
    "{end}: only a bound is given",
}
