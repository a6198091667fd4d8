"""The compiled linear algebra of the likelihood: Gaussian elimination, for many hypotheses at once.

Each function here leads to the quadratic form Q = y' C⁻¹ y and to log det C, for data y with the
covariance matrix C. A *series* is one axis of one track. A *hypothesis* is a motion with one
variance of the localisation noise, called a noise *level*. In an array over hypotheses, the level
varies fastest.

`pieces.py` cuts a track into chains and pieces. A *chain* is a few points at any frames. Its y
holds the displacements between them, and `chain_terms` builds C and eliminates it directly.

A *piece* is a run of consecutive frames, a few of which may be missing. Its y holds the *modes*:
the coefficients of the discrete sine transform of the steps. The model is

    y = B z + independent errors, whose variances form the diagonal matrix D.

The *unknowns* z are of two kinds, in this order:

1. The amplitude of each *boundary term*. These few terms describe the correlation between modes
   that the ends of the piece cause. A term's column of B is p w / (w + decay), mode by mode. Here w
   is the spectrum of noise of variance 1, and the *decay* says how fast the term fades away from
   the ends. The *profile* p is one of two fixed vectors, chosen by the term's *parity*: profile 0
   has only odd modes, and profile 1 only even ones. `spectrum.py` derives the terms and chooses
   how many there are; this module takes any number.
2. Each missing position, measured from the arbitrary value that was filled in to compute y. Its
   column of B is the change in the modes when that position moves by 1.

The amplitudes have Gaussian priors with the variances a, and the positions have flat priors. A term
that removes covariance has a negative a, for which the algebra still holds. Let P be the diagonal
matrix of the priors' precisions, with 0 for a flat prior. Integrating z out gives, by the Woodbury
identity and the matrix determinant lemma,

    G = B' D⁻¹ B + P,    b = B' D⁻¹ y,
    Q = y' D⁻¹ y - b' G⁻¹ b,
    log det C = log det D + Σ log |a| + log |det G|.

Neighbouring modes are grouped into *bands*, within which D and w are taken as constant. So
`band_products` sums the products of y, the profiles and the missing positions' columns over each
band, once. `piece_terms` then forms G and b for every hypothesis from those sums.

Both cases end in `_eliminate`, which takes a *packed system*: the upper triangle of [G | b], stored
row after row along the first axis of an array. For two unknowns and two series, the entries are

    G00, G01, b0 of series 0, b0 of series 1, G11, b1 of series 0, b1 of series 1.

The hypotheses are on the last axis of that array, and in the innermost loop, which the compiler
vectorises. LAPACK would take these small matrices one at a time, which is far slower. Loops are
written out because array expressions would allocate temporary arrays. The option "contract" allows
fused multiply-adds, and the error model "numpy" omits checks for division by zero.

All the compiled functions are in this one file, because Numba renews a function's cache only when
that function's own file changes.
"""

from typing import NamedTuple

import numpy as np

from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

# Subtracting four rows in one pass saves most loads and stores. `_subtract_rows` spells them out.
_ROWS_PER_PASS = 4
# The number of float64 values in a cache line of 64 bytes.
_CACHE_LINE = 8
# det G is the product of the pivots, which are the diagonal entries after elimination. A logarithm
# is slow, so this many pivots are multiplied first. Many more could overflow.
_PIVOTS_PER_LOGARITHM = 16


class CovarianceTables(NamedTuple):
    """What a piece of one length needs to know about the hypotheses.

    There are ``n_motions * n_levels`` hypotheses. The innermost loops run over the motions, and are
    slow if those are few. So the first four arrays may hold several copies of each motion, which
    divide its noise levels between them. For example, one motion with 18 levels can become three
    copies with 6 levels each. That leaves the order of the hypotheses unchanged.

    In those four arrays, `n_motions` counts the copies. In `log_slow_variances` it does not. That
    array is for callers, and this module does not read it.
    """

    diagonal: Array  # (n_bands, n_motions): D without the noise
    decays: Array  # (n_terms, n_motions): of the boundary terms
    prior_precisions: Array  # (n_terms, n_motions): 1 / a
    noise_variances: Array  # (n_levels, n_motions)
    log_det: Array  # (n_hypotheses,): log det D + Σ log |a|
    end_to_end_variance: Array  # (n_hypotheses,): of the displacement over the whole piece
    log_slow_variances: Array  # (n_motions, n_modes): of the slowest modes, without the noise


class BandProducts(NamedTuple):
    """Products of pairs of vectors of modes, summed over each band.

    The *vectors* are each missing position's column of B, and then the y of each series.
    """

    power: Array  # (n_tracks, n_bands): each track with itself, summed over its axes
    with_profiles: Array  # (2, n_missing + n_series, n_bands): both profiles with each vector
    with_missing: Array  # (n_entries, n_bands): the missing positions' rows of the packed system


@compiled()
def band_products(modes: Array, missing: Array, edges: Array, profiles: Array) -> BandProducts:
    """Reduce a piece to the sums that its likelihood needs, whatever the hypothesis.

    `modes` has shape (n_tracks, dim, n_steps), and `missing` lists the missing frames. Band b holds
    the modes ``edges[b]:edges[b + 1]``. `profiles` has shape (2, n_steps), with a row per parity.
    """
    n_tracks, dim, n_steps = modes.shape
    n_missing = len(missing)
    n_bands = len(edges) - 1

    # The vectors are each missing position's column of B, and then each series.
    vectors = modes.reshape(-1, n_steps)
    if n_missing:
        vectors = np.vstack((_modes_of_unit_shifts(missing, n_steps), vectors))

    power = np.zeros((n_tracks, n_bands))
    with_profiles = np.zeros((2, len(vectors), n_bands))
    with_missing = np.zeros((_packed_length(n_missing, len(vectors)), n_bands))
    entry = 0
    for index, vector in enumerate(vectors):
        _add_band_sums(vector, profiles[0], edges, with_profiles[0, index])
        _add_band_sums(vector, profiles[1], edges, with_profiles[1, index])
        if index < n_missing:
            for later_vector in vectors[index:]:
                _add_band_sums(vector, later_vector, edges, with_missing[entry])
                entry += 1
        else:
            track = (index - n_missing) // dim
            _add_band_sums(vector, vector, edges, power[track])
    return BandProducts(power, with_profiles, with_missing)


@compiled(fastmath={"contract"})
def _add_band_sums(left: Array, right: Array, edges: Array, sums: Array) -> None:
    """Add the sum of ``left * right`` over each band to `sums`."""
    for band in range(len(sums)):
        total = 0.0
        # Unsigned indices spare Numba its check for negative ones.
        for mode in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
            total += left[mode] * right[mode]
        sums[band] += total


@compiled(fastmath={"contract"})
def _modes_of_unit_shifts(frames: Array, n_steps: int) -> Array:
    """Return the change in the modes when the position at each of these frames moves by 1.

    That lengthens one step and shortens the next. The overall sign does not matter. For n steps,
    step j contributes √(2 / (n + 1)) sin(π j k / (n + 1)) to mode k, with j and k counted from 1.
    """
    modes = np.empty((len(frames), n_steps))
    for row, frame in enumerate(frames):
        # The sines of successive modes come from repeated rotation, which is faster than `sin`.
        step_numbers = np.array([frame, frame + 1])
        rotation_before, rotation_after = np.exp(1j * np.pi / (n_steps + 1) * step_numbers)
        wave_before = np.sqrt(2 / (n_steps + 1)) + 0j
        wave_after = wave_before
        for mode in range(n_steps):
            wave_before *= rotation_before
            wave_after *= rotation_after
            modes[row, mode] = wave_after.imag - wave_before.imag
    return modes


@compiled(fastmath={"contract"}, error_model="numpy")
def piece_terms(
    products: BandProducts,
    n_missing: int,
    tables: CovarianceTables,
    noise_spectrum: Array,
    profile_power: Array,
    parities: Array,
) -> tuple[Array, Array]:
    """Return Q and log det C of a piece, with the unknowns integrated out.

    Parameters
    ----------
    products : BandProducts
    n_missing : int
    tables : CovarianceTables
    noise_spectrum : ndarray, shape (n_bands,)
        w in each band.
    profile_power : ndarray, shape (2, n_bands)
        The sum of p² over each band, for each parity.
    parities : ndarray, shape (n_terms,)
        Of the boundary terms.

    Returns
    -------
    quadratic_form : ndarray, shape (n_tracks, n_hypotheses)
        Summed over the axes.
    log_det : ndarray, shape (n_hypotheses,)
        For one axis.
    """
    n_levels, n_motions = tables.noise_variances.shape
    n_tracks, n_bands = products.power.shape
    n_vectors = products.with_profiles.shape[1]
    n_series = n_vectors - n_missing
    n_terms = len(parities)
    n_unknowns = n_terms + n_missing

    # A boundary term's column of B is its profile times these factors, w / (w + decay).
    decay_factors = np.empty((n_terms, n_bands, n_motions))
    for term, band in np.ndindex(n_terms, n_bands):
        noise = noise_spectrum[band]
        for motion in range(n_motions):
            decay_factors[term, band, motion] = noise / (noise + tables.decays[term, motion])

    system = _aligned_zeros(_packed_length(n_unknowns, n_unknowns + n_series), n_motions)
    precision = np.empty((n_bands, n_motions))  # D⁻¹
    weighted = np.empty((n_bands, n_motions))  # D⁻¹ times one term's decay factors
    level_form = np.empty((n_tracks, n_motions))  # Q at the current level of noise
    quadratic_form = np.empty((n_tracks, n_motions, n_levels))
    log_det = np.zeros((n_levels, n_motions))

    # Taking one level of noise at a time keeps all the work in the processor's cache.
    for level in range(n_levels):
        for band in range(n_bands):
            for motion in range(n_motions):
                from_noise = noise_spectrum[band] * tables.noise_variances[level, motion]
                precision[band, motion] = 1 / (tables.diagonal[band, motion] + from_noise)

        # Fill each boundary term's row: against the terms, and then against the other vectors.
        entry = 0
        for term, parity in enumerate(parities):
            for band in range(n_bands):
                for motion in range(n_motions):
                    factor = decay_factors[term, band, motion]
                    weighted[band, motion] = precision[band, motion] * factor

            # Clear what the last level left, and start the diagonal entry at its value in P.
            system[entry : entry + n_terms - term] = 0
            for motion in range(n_motions):
                system[entry, motion] = tables.prior_precisions[term, motion]
            for other in range(term, n_terms):
                if parities[other] == parity:  # Terms of opposite parity have no mode in common.
                    _add_over_bands(
                        profile_power[parity], weighted, decay_factors[other], system[entry]
                    )
                entry += 1

            # Here and below, `np.dot` writes its result into its third argument.
            np.dot(products.with_profiles[parity], weighted, system[entry : entry + n_vectors])
            entry += n_vectors

        # The remaining rows are those of the missing positions.
        if n_missing:
            n_entries = len(products.with_missing)
            np.dot(products.with_missing, precision, system[entry : entry + n_entries])

        # Q starts as y' D⁻¹ y, and the elimination subtracts b' G⁻¹ b.
        np.dot(products.power, precision, level_form)
        _eliminate(system, n_unknowns, n_series, level_form, log_det[level])
        for track in range(n_tracks):
            for motion in range(n_motions):
                quadratic_form[track, motion, level] = level_form[track, motion]

    return quadratic_form.reshape(n_tracks, -1), tables.log_det + log_det.T.ravel()


@compiled(inline="always")
def _add_over_bands(weights: Array, left: Array, right: Array, total: Array) -> None:
    """Add ``weights @ (left * right)`` to `total`. Both factors have shape (n_bands, n_motions)."""
    for band in range(len(weights)):
        weight = weights[band]
        if weight > 0:  # A band of one mode has no power in the profile of the other parity.
            for motion in range(len(total)):
                total[motion] += weight * left[band, motion] * right[band, motion]


@compiled(fastmath={"contract"})
def chain_terms(
    msd: Array, noise_variances: Array, noise_weights: Array, links: Array
) -> tuple[Array, Array]:
    """Return Q and log det C for the displacements between successive points of a chain.

    Link i goes from point i to point i + 1. The motion gives links i and j the covariance
    [MSD(i, j + 1) + MSD(i + 1, j) - MSD(i, j) - MSD(i + 1, j + 1)] / 2. The noise of a point adds
    to the variance of both its links, and is subtracted from their covariance.

    Parameters
    ----------
    msd : ndarray, shape (n_points, n_points, n_motions)
        The MSD between each pair of points.
    noise_variances : ndarray, shape (n_motions, n_levels)
        The axes are in the opposite order to those in `CovarianceTables`.
    noise_weights : ndarray, shape (n_groups, n_points)
        Each point's factor on the noise variance. A group is a set of series that share these.
    links : ndarray, shape (n_points - 1, n_groups, n_series)

    Returns
    -------
    quadratic_form : ndarray, shape (n_groups, n_series, n_hypotheses)
    log_det : ndarray, shape (n_groups, n_hypotheses)
    """
    n_links, n_groups, n_series = links.shape
    n_motions, n_levels = noise_variances.shape
    n_hypotheses = n_motions * n_levels
    negative_form = np.zeros((n_groups, n_series, n_hypotheses))
    log_det = np.zeros((n_groups, n_hypotheses))
    system = _aligned_zeros(_packed_length(n_links, n_links + n_series), n_hypotheses)

    for group in range(n_groups):
        entry = 0
        for i in range(n_links):
            for j in range(i, n_links):
                noise_weight = 0.0
                if j == i:
                    noise_weight = noise_weights[group, i + 1] + noise_weights[group, i]
                elif j == i + 1:
                    noise_weight = -noise_weights[group, i + 1]

                for motion in range(n_motions):
                    crossed = msd[i, j + 1, motion] + msd[i + 1, j, motion]
                    from_motion = (crossed - msd[i, j, motion] - msd[i + 1, j + 1, motion]) / 2
                    for level in range(n_levels):
                        from_noise = noise_weight * noise_variances[motion, level]
                        system[entry, motion * n_levels + level] = from_motion + from_noise
                entry += 1

            for series in range(n_series):
                system[entry] = links[i, group, series]
                entry += 1

        # Here G is C itself and b is y, so this subtracts Q from zero.
        _eliminate(system, n_links, n_series, negative_form[group], log_det[group])
    return -negative_form, log_det


@compiled(fastmath={"contract"}, error_model="numpy")
def _eliminate(
    system: Array, n_unknowns: int, n_series: int, quadratic_form: Array, log_det: Array
) -> None:
    """Subtract b' G⁻¹ b from `quadratic_form`, and add log |det G| to `log_det`, in place.

    This is the LDL' factorisation, row by row. Unlike Cholesky's, it allows the negative pivots
    that a boundary term of negative variance gives. So only a chain's pivots must all be positive.
    No pivot is checked: its sign is dropped from the determinant, and a pivot of zero gives
    infinite or NaN results.

    The callers give the axes slightly different meanings. `piece_terms` passes the hypotheses of
    one noise level at a time. `chain_terms` passes each series as a track of its own.

    Parameters
    ----------
    system : ndarray, shape (n_entries, n_hypotheses)
        The packed system, which is overwritten.
    quadratic_form : ndarray, shape (n_tracks, n_hypotheses)
        Each track has ``n_series // n_tracks`` successive series, whose terms are summed.
    log_det : ndarray, shape (n_hypotheses,)
    """
    n_columns = n_unknowns + n_series
    n_hypotheses = system.shape[1]
    series_per_track = n_series // len(quadratic_form)

    # The entry in `row` and `column` is system[offsets[row] + column]. An offset counts the entries
    # of the earlier rows, less `row`, because a row is stored only from its diagonal on. The
    # formula below equals ``_packed_length(row, n_columns) - row``.
    rows = np.arange(n_unknowns)
    offsets = rows * (2 * n_columns - 1 - rows) // 2

    pivot_product = np.ones(n_hypotheses)
    inverse_pivots = _aligned_zeros(n_unknowns, n_hypotheses)
    multipliers = _aligned_zeros(_ROWS_PER_PASS, n_hypotheses)

    for row in range(n_unknowns):
        # Each of these views holds one row, from column `row` on.
        target = system[offsets[row] + row :]
        for first in range(0, row, _ROWS_PER_PASS):
            # If fewer than four earlier rows remain, the last is repeated. The repeats have no
            # effect, because the inverse pivots from `row` on are still zero.
            last = row - 1
            earlier_rows = (
                system[offsets[first] + row :],
                system[offsets[min(first + 1, last)] + row :],
                system[offsets[min(first + 2, last)] + row :],
                system[offsets[min(first + 3, last)] + row :],
            )
            _subtract_rows(
                target, n_columns - row, earlier_rows, inverse_pivots[first:], multipliers
            )

        for h in range(n_hypotheses):
            pivot_product[h] *= target[0, h]
            inverse_pivots[row, h] = 1 / target[0, h]

        # Counting from the end ensures that the last row takes a logarithm too.
        n_rows_left = n_unknowns - 1 - row
        if n_rows_left % _PIVOTS_PER_LOGARITHM == 0:
            for h in range(n_hypotheses):
                log_det[h] += np.log(abs(pivot_product[h]))
                pivot_product[h] = 1

        for series in range(n_series):
            reduced_b = target[n_unknowns - row + series]
            track_form = quadratic_form[series // series_per_track]
            for h in range(n_hypotheses):
                track_form[h] -= reduced_b[h] ** 2 * inverse_pivots[row, h]


@compiled(inline="always")
def _subtract_rows(
    target: Array,
    n_columns: int,
    earlier_rows: tuple[Array, ...],
    inverse_pivots: Array,
    multipliers: Array,
) -> None:
    """Eliminate four earlier rows from the first `n_columns` entries of `target`.

    A row's multiplier is its entry in the target's column, divided by its pivot. `multipliers` is
    scratch space. The index h runs over the hypotheses.
    """
    row_0, row_1, row_2, row_3 = earlier_rows
    n_hypotheses = target.shape[1]
    for h in range(n_hypotheses):
        multipliers[0, h] = -row_0[0, h] * inverse_pivots[0, h]
        multipliers[1, h] = -row_1[0, h] * inverse_pivots[1, h]
        multipliers[2, h] = -row_2[0, h] * inverse_pivots[2, h]
        multipliers[3, h] = -row_3[0, h] * inverse_pivots[3, h]

    for column in range(n_columns):
        for h in range(n_hypotheses):
            target[column, h] = (
                target[column, h]
                + multipliers[0, h] * row_0[column, h]
                + multipliers[1, h] * row_1[column, h]
                + multipliers[2, h] * row_2[column, h]
                + multipliers[3, h] * row_3[column, h]
            )


@compiled(inline="always")
def _packed_length(n_rows: int, n_columns: int) -> int:
    """Count the entries of a matrix that lie on or above its diagonal."""
    return n_rows * (2 * n_columns - n_rows + 1) // 2


@compiled()
def _aligned_zeros(n_rows: int, n_columns: int) -> Array:
    """Return zeros of shape (n_rows + 3, n_columns) that start on a cache line.

    The spare rows let `_subtract_rows` read four inverse pivots, starting from any row.
    """
    size = (n_rows + _ROWS_PER_PASS - 1) * n_columns
    buffer = np.zeros(size + _CACHE_LINE)
    address = np.int64(buffer.ctypes.data) // buffer.itemsize
    start = -address % _CACHE_LINE  # the number of values before the next cache line begins
    return buffer[start : start + size].reshape(-1, n_columns)
