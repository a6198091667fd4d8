"""The Gaussian likelihood of a batch of tracks, under many hypotheses at once.

A *hypothesis* is a motion, given by its mean squared displacement (MSD), together with a variance
of the localisation noise. It fixes the covariance matrix C of a track's n steps x, up to a scale
factor v. Then

    -2 log L = Q / v + log det C + n log v + constant,    where Q = x' C⁻¹ x.

This module returns the quadratic form Q and the log-determinant, so that a caller can fit v or
integrate it out. The axes of a track are independent, and their terms add.

Inverting C would cost n³ operations for each hypothesis. So `pieces.cut_tracks` first divides a
track into parts of two kinds, whose terms also add:

- A *piece* is a run of steps with few missing frames. Its sine transform has a covariance that is
  close to a diagonal matrix plus a few terms of rank one (`spectrum.py`), which is cheap to invert.
  The diagonal alone would be an approximation like that of Whittle (1953). The further terms remove
  most of its error.
- A *chain* is a short sequence of points, for which C is built and inverted exactly. The
  displacements between its successive points are its *links*.

Most tracks are a single piece, with no chain. If a track has to be cut, the end points of its
pieces form a chain, or several if they are many. So do any points that lie in no piece. The track's
likelihood is then approximated by

    p(track) = Π p(chain) × Π p(piece | its end-to-end displacement).

This keeps the correlation between pieces, which is strong if the motion has a lasting velocity.

`pieces.py` decides which parts a track gets. There are three special cases:

- A track with an unknown drift has no chains, because each piece has a velocity of its own.
- A short track with more frames missing than seen has only chains, unless it has a drift.
- If each point has its own noise variance, short chains take the place of the pieces. Each is
  conditioned on its end points by dividing by a chain of those two points, whose `sign` is -1.

References
----------
Whittle (1953), Estimation and information in stationary time series, Ark. Mat. 2, 423.
"""

import numpy as np

from anodiff.fit.likelihood.elimination import band_products, chain_terms, piece_terms
from anodiff.fit.likelihood.hypotheses import Hypotheses
from anodiff.fit.likelihood.pieces import Chain, CutTracks, Piece
from anodiff.utils.validation import Array

# Callers take the logarithm of Q, so it must not be 0. It would be 0 if a track moved only during
# very long gaps, because no piece or chain includes the displacement across such a gap.
MIN_QUADRATIC_FORM = 1e-20


def quadratic_form_and_log_det(cut: CutTracks, hypotheses: Hypotheses) -> tuple[Array, Array]:
    """Return the two terms of the likelihood that depend on the hypothesis.

    Parameters
    ----------
    cut : CutTracks
        The pieces and chains of tracks that are all seen in the same frames. If `cut.drift` is
        true, each piece has an unknown constant velocity, which is integrated out.
    hypotheses : Hypotheses
        The motions, each with several noise variances. Each such pair is one hypothesis.

    Returns
    -------
    quadratic_form : ndarray, shape (n_tracks, n_hypotheses)
        Q, summed over the axes.
    log_det : ndarray, shape (n_hypotheses,)
        log det C, summed over the axes. If the chains have `noise_weights`, each track has its own
        C. For two tracks or more, the shape is then (n_tracks, n_hypotheses).
    """
    # These scalars take the shape of the terms that are added to them.
    quadratic_form = np.zeros(())
    log_det = np.zeros(())

    for piece in cut.pieces:
        piece_form, piece_log_det = _terms_of_piece(
            piece, hypotheses, drift=cut.drift, given_ends=bool(cut.chains)
        )
        quadratic_form = quadratic_form + piece_form
        log_det = log_det + piece_log_det

    for chain in cut.chains:
        chain_form, chain_log_det = _terms_of_chain(chain, hypotheses)
        quadratic_form = quadratic_form + chain_form
        log_det = log_det + chain_log_det

    return np.maximum(quadratic_form, MIN_QUADRATIC_FORM), log_det


def _terms_of_piece(
    piece: Piece, hypotheses: Hypotheses, *, drift: bool, given_ends: bool
) -> tuple[Array, Array]:
    """Return Q and log det C of a piece, conditional on its end points if `given_ends`."""
    # A band is a group of neighbouring sine modes, which are given the same variance. `bands`
    # describes all of them, and depends only on the length of the piece.
    bands = piece.band
    # `tables` holds what depends on the hypotheses, and `products` what depends on the steps.
    # `elimination.py` defines both, and the profiles and parities of the terms of rank one.
    tables = hypotheses.tables(bands, drift)
    products = band_products(piece.modes, piece.missing, bands.edges, bands.profiles)
    quadratic_form, log_det = piece_terms(
        products,
        len(piece.missing),
        tables,
        bands.noise_spectrum,
        bands.profile_power,
        bands.parities,
    )

    if given_ends:
        # p(steps | displacement) = p(steps) / p(displacement), and the latter is Gaussian too.
        squared_displacement = np.vecdot(piece.end_to_end, piece.end_to_end)
        quadratic_form -= squared_displacement[:, None] / tables.end_to_end_variance
        log_det -= np.log(tables.end_to_end_variance)

    # Q is already summed over the axes, whereas log det C is for one axis.
    return quadratic_form, piece.dim * log_det


def _terms_of_chain(chain: Chain, hypotheses: Hypotheses) -> tuple[Array, Array]:
    """Return Q and log det C of a chain, from its full covariance matrix.

    Both are negated if `chain.sign` is -1. That divides the track's likelihood by the chain's,
    which corrects for a displacement that two other chains both account for.
    """
    n_links, n_tracks, dim = chain.links.shape
    n_points = n_links + 1

    lags = np.abs(chain.frames[:, None] - chain.frames)
    msd = hypotheses.msd(lags.ravel())  # shape (n_motions, n_points²)
    msd_by_pair = np.ascontiguousarray(msd.T).reshape(n_points, n_points, -1)

    # A series is one axis of one track, and a point's noise weight multiplies its noise variance.
    # The series of a group share their weights, and hence C. With no weights, all the series form
    # one group. Otherwise each track is a group.
    noise_weights = chain.noise_weights
    if noise_weights is None:
        noise_weights = np.ones((1, n_points))
    n_groups = len(noise_weights)
    links = np.ascontiguousarray(chain.links).reshape(n_links, n_groups, -1)

    # `by_series` has shape (n_groups, n_series_per_group, n_hypotheses).
    by_series, log_det = chain_terms(msd_by_pair, hypotheses.noise_variances, noise_weights, links)
    quadratic_form = by_series.reshape(n_tracks, dim, -1).sum(axis=1)
    if n_groups == 1:
        log_det = log_det[0]
    return chain.sign * quadratic_form, chain.sign * dim * log_det
