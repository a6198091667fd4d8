"""The text of every finding, under the finding's code.

Each text is one or more complete sentences. A warning says what happened, what that does to the
result, and what the user can do about it. The notes on single tracks are one short sentence each,
because they fill a column of a table.

A text is a template for `str.format`, whose fields are the values of the `Finding`. One format is
added to the usual ones: ``{count:noun=point}`` gives "1 point" or "1,200 points".

Users filter their tables by the codes, so a code must not change.
"""

MESSAGES = {
    # Reading a file or a table.
    "unreadable": "The file {file} was not analysed: {why}",
    "dropped": "The analysis ignores {count:noun=row} of the input ({why}).",
    "branches": (
        "A branch or a repeated frame was found in {count:noun=track}. "
        "Each unbranched segment is analysed as a separate track."
    ),
    "movies": (
        "The track numbers restart in each {columns}, so tracks that share a number are "
        "treated as separate tracks."
    ),
    "one_track": (
        "No column identifies the tracks, so the file is treated as a single track. "
        "If it holds several tracks, say which column identifies them."
    ),
    "dt_in_doubt": (
        "The file's frame interval is 1 s or 1 frame, which is what TrackMate writes for an "
        "uncalibrated movie. Times are therefore given in frames. "
        "To get seconds, give the time between frames (dt)."
    ),
    "uneven_times": (
        "The times are unevenly spaced, and were rounded to a regular grid. "
        "This changes the duration of a step by {error:.1%} on average."
    ),
    "z_left_out": (
        "The z coordinate was left out, because the spacing of the slices is unknown and may "
        "differ from the pixel size. To include z, give the spacing of the slices."
    ),
    "same_film": (
        "These tracks are identical to the tracks of {twin}, so the same data are counted "
        "twice. Check whether a file was copied by mistake."
    ),
    "not_selected": "As requested, the analysis leaves out {count:noun=point} {why}.",
    # Cleaning, for the data set as a whole.
    "drift": (
        "The tracks share a drift of {speed:.2g} {unit}, which was subtracted. "
        "If the particles themselves move in this way, turn off the drift correction."
    ),
    "flow": (
        "The tracks move in a common direction at {speed:.2g} {unit} on average. "
        "Some particles rest or lag behind the others, which stage drift cannot cause, so the "
        "motion was left in the data."
    ),
    "drift_decided_together": (
        "The common motion of this movie was {action}, to match the other movies, although its "
        "own tracks suggest the opposite. If the movies are different experiments, analyse them "
        "separately."
    ),
    "cleaning_matters": (
        "The result depends on the cleaning, and {doubt}. "
        "At a lag of {lag:.3g} {time}, the diffusion coefficient is {cleaned:.3g} {unit} after "
        "cleaning, but {raw:.3g} {unit} with {what} left in. "
        "If the motion is real, turn off this cleaning step."
    ),
    "pixel_locking": (
        "The positions cluster at the centres of pixels {size:.3g} {unit} wide (pixel locking), "
        "which distorts small steps. They were corrected so that they fill the pixels evenly."
    ),
    "absent": (
        "The position {position} appears to be the tracker's placeholder for a missing particle, "
        "so cleaning dropped {count:noun=point} at {position}."
    ),
    "filled": (
        "Cleaning dropped {count:noun=point} that the tracker had {how} to fill gaps, "
        "because such points are not measurements."
    ),
    "jumps": (
        "Cleaning cut {n_tracks:noun=track} at {count:noun=jump} too large for the rest of the "
        "motion. Such jumps are usually linking errors. If they are real, turn off the cutting "
        "of jumps."
    ),
    "leaps": (
        "Cleaning dropped {count:noun=outlier}, where a track jumps away for a single point and "
        "then returns."
    ),
    "periodic_box": (
        "The positions appear to be wrapped into a periodic box, so cleaning unwrapped "
        "{count:noun=step} across its walls."
    ),
    "whole_pixels": (
        "The positions are rounded to a grid with a spacing of {size:.3g}. "
        "The rounding is treated as part of the localisation error."
    ),
    "thinned": (
        "Most steps are smaller than the grid to which the positions are rounded, "
        "so only one frame in {count} was used."
    ),
    "search_radius": (
        "The step lengths end abruptly at {radius:.3g} {unit}, which is probably the tracker's "
        "search radius. Longer steps are missing, so fast motion may be underestimated. "
        "Repeat the tracking with a larger search radius."
    ),
    # Cleaning, for a single track.
    "drift_removed": "A drift common to the tracks was subtracted.",
    "absent_dropped": "Points at which the particle was not detected were dropped.",
    "filled_dropped": "Points that the tracker added to fill a gap were dropped.",
    "unlocked": "The positions were corrected for pixel locking.",
    "unwrapped": "The track was unwrapped at the walls of a periodic box.",
    "leap_dropped": "An outlying point was dropped.",
    "cut": "The track was cut at a jump, which may be a linking error.",
    # Measures that assume no model of the motion.
    "few_beads_drift": (
        "A movie of two or three beads is too small for the usual drift correction, so the mean "
        "velocity of its beads ({speed:.2g} {unit}) was subtracted."
    ),
    "moduli_need_noise": (
        "Give the localisation error (noise), measured on beads that are stuck to the slide. "
        "Without it, the beads' motion cannot be told from that error at some or all frequencies, "
        "and the moduli there are only bounded."
    ),
    "moduli_below_noise": (
        "The beads move less than the localisation error can reveal, so there is only a lower "
        "bound on the modulus. Smaller beads or more precise positions may measure it."
    ),
    "negative_storage": (
        "The storage modulus is negative, which no material's is. The motion is more persistent "
        "than thermal motion can be, so look for drift, flow, vibration or active forces. "
        "Several beads in each movie allow a drift to be subtracted."
    ),
    "local_flow": (
        "The tracks follow a flow that depends on their position. "
        "The map shows their diffusion relative to the flow in each patch."
    ),
    "map_needs_noise": (
        "Give the localisation error (noise) and the exposure. Tracks of two points cannot "
        "separate them from diffusion, so a patch with few longer tracks has only an upper bound."
    ),
    "map_needs_exposure": (
        "Give the exposure too. The estimate assumes no motion blur, and the true diffusion "
        "coefficient is up to half as large again if the shutter stays open for the whole frame."
    ),
    "below_length_filter": (
        "The tracks appear to have been filtered by length. The fit leaves out "
        "{count:noun=track} below that minimum, because most tracks so short are missing."
    ),
    "residence_needs_control": (
        "Bleaching also ends tracks, so the residence time is only a lower bound. To measure it, "
        "give a control: tracks of a molecule that does not unbind, recorded in the same way."
    ),
    "residence_outlasts_tracks": (
        "Binding may outlast the tracks, so the residence time is only a lower bound. "
        "To measure it, record a longer movie with more time between frames, or more tracks."
    ),
    # Fitting or identifying a motion, for the data set as a whole.
    "left_out": "The analysis left out {count:,} of {total:noun=track}. In each case, {why}.",
    "too_few_steps": "There are too few steps to fit a model. More or longer tracks are needed.",
    "mixed_exponents": (
        "The tracks do not share one exponent, so the reported α is an average over the tracks."
    ),
    "not_plain_fbm": (
        "The tracks look less like pure fractional Brownian motion than like motion with a "
        "switching diffusivity, a slow drift or obstacles. "
        "The interval of α allows for these alternatives."
    ),
    "camera_lag": (
        "The persistence lasts only a frame or two. A camera that carries part of each image "
        "over to the next has the same effect, so check the camera on particles that are known "
        "to diffuse freely."
    ),
    "misfit": (
        "The most probable motion is {motion}, but the tracks differ greatly from it in {what}. "
        "Its parameters may therefore be misleading."
    ),
    "close_rivals": (
        "The data cannot distinguish between {motions}. More or longer tracks may decide."
    ),
    "not_converged": (
        "The fit of {what} did not converge, so its estimates and intervals may be unreliable."
    ),
    "uneven_axes": (
        "The diffusivity is {ratio:.3g} times as large along one axis as along another, and the "
        "reported value is the mean over the axes. If the motion should be isotropic, check the "
        "calibration of each axis."
    ),
    # Comparing movies and conditions.
    "films_only": (
        "With only one movie in each condition, this compares the movies and not the conditions. "
        "Record replicates to compare the conditions."
    ),
    "one_day": (
        "With only one {level} in each condition, the result may not hold for another {level}."
    ),
    "few_steps": (
        "The comparison leaves out {count:,} of {total:noun=movie} for having too few steps."
    ),
    "other_calibration": (
        "The frame interval or the unit differs in {count:,} of {total:noun=movie}. "
        "Such movies count in the comparisons, but are left out of the pooled fit."
    ),
    "units_differ": (
        "The movies differ in their units or axes, so not all of their MSDs can be compared. "
        "Check the calibration of each movie."
    ),
    "only_bounds": (
        "The mean {what} leaves out {count:,} of {total:noun=movie}, which gave only a bound. "
        "The mean may therefore be biased. Movies with more tracks would avoid this."
    ),
    "unused_column": (
        "The sample sheet's column '{column}' holds numbers, but is not a known setting, so it was "
        "not used. If it numbers your replicates, name it with the option --replicates."
    ),
    "units_by_convention": (
        "Spot-On's files state no units. They were taken to be micrometres and seconds, as is the "
        "convention of that program."
    ),
    "focal_depth_unused": (
        "The focal depth was not used, because it corrects only the fractions in a mixture of "
        "states, and no mixture was found. To fit one, give the number of states."
    ),
    "moves_together": (
        "The tracks of a movie move together (the correlation of their displacements is "
        "{correlation:.2f}), as loci do when their nucleus moves. That raises the MSD and α at "
        "long lags. To analyse their relative motion, use the option --pairs (pairs=True)."
    ),
    "pairs_share_tracks": (
        "More than two tracks are seen at once, so the pairs share tracks and are not independent. "
        "The intervals allow for this, but the probabilities of the motions may be too confident."
    ),
    "no_pairs": "No two tracks of this movie are seen together, so it was left out.",
    "no_bleaching_control": (
        "Without a bleaching control, the residence time is only a lower bound. Give the tracks of "
        "a molecule that does not unbind, such as histone H2B, with the option --bleaching-control."
    ),
    # Why a single track was not analysed. `left_out` quotes these after "In each case,".
    "too_short": "The track has fewer than {fewest_points} points.",
    "repeated_frame": "The same frame occurs twice in the track.",
    "never_moves": "The position never changes.",
    "only_drift": "No motion remains once the track's drift is subtracted.",
    "too_sparse": "Too many frames are missing.",
    "has_gaps": "The track has missing frames.",
    # Reasons to doubt the fit or the classification of a single track.
    "mostly_prior": "The track is too short to determine its own exponent, which is left empty.",
    "points_unused": "Some points were not used, because of gaps in the track.",
    "large_step": "One step is far larger than the rest: a mislinked spot, or a hop between traps.",
    "unsteady": "The step size changes along the track, as in trapping, ageing or switching.",
    "spreads_less": "The track spreads less than FBM at long times, so it may be confined.",
    "spreads_more": "The track spreads more than FBM at long times, so it may be directed.",
    "looks_confined": "The track matches none of the five models, and looks confined.",
    "looks_drifting": "The track matches none of the five models, and seems to drift.",
    "looks_mislinked": (
        "The track matches none of the five models, and has a jump that may be a linking error."
    ),
    "looks_immobile": "The particle looks immobile: its positions scatter like pure noise.",
    "looks_brownian": "The motion looks Brownian, which is a special case of FBM, SBM and ATTM.",
    "looks_rounded": "The positions are rounded to a coarse grid, which mimics waiting times.",
    # Finding states of motion.
    "spread_only": (
        "The tracks differ in their diffusivity, but no track is seen to switch between states."
    ),
    "rate_bound": (
        "The tracks are too short to determine the rate from state {start} to state {end}, "
        "so only a bound is given."
    ),
    "rate_too_fast": (
        "Switching from state {start} to state {end} may be too fast for the frame rate, so only "
        "a bound on its rate is given. A shorter frame interval may resolve it."
    ),
    "long_dwell": (
        "Only a lower bound is given for a dwell time that is longer than the tracks (states: "
        "{states}). Few such visits are seen to end, and a linking error looks like such an end."
    ),
    "states_open": (
        "The data cannot decide between {fewer} and {more} states, so the simpler model is "
        "reported. To fit the other, give the number of states."
    ),
    "brief_state": (
        "A model with {more} states fits better, but one of its states would last under {frames} "
        "frames. Linking errors and outliers have that effect, so the state is not counted."
    ),
    "unlike_axes": (
        "The axes differ in their localisation error or their motion, so the states were fitted "
        "to {used} only."
    ),
}
