"""The Gaussian likelihood of a batch of tracks, under a whole grid of hypotheses at once."""

from itertools import chain as in_turn

import numpy as np

from anodiff.fit.likelihood.elimination import dense_chain, piece_likelihood
from anodiff.fit.likelihood.hypotheses import Hypotheses
from anodiff.fit.likelihood.pieces import Chain, CutTracks, Piece
from anodiff.fit.likelihood.products import band_products
from anodiff.utils.validation import Array


def quadratic_form_and_log_det(cut: CutTracks, hypotheses: Hypotheses) -> tuple[Array, Array]:
    """Return the sum of squares (track, hypothesis) and the log-determinant.

    With a step variance v, the log-likelihood is -(squares / v + log_det + n_data * log v) / 2.
    """
    squares, log_det = np.zeros(()), np.zeros(())
    for more_squares, more_log_det in in_turn(
        (_of_piece(piece, hypotheses, cut.drift, bool(cut.chains)) for piece in cut.pieces),
        (_of_chain(chain, hypotheses) for chain in cut.chains),
    ):
        squares, log_det = squares + more_squares, log_det + more_log_det
    # The floor is for a track that moves only in gaps too long to bridge.
    return np.maximum(squares, 1e-20), log_det


def _of_piece(
    piece: Piece, hypotheses: Hypotheses, drift: bool, ends_given: bool
) -> tuple[Array, Array]:
    band, tables = piece.band, hypotheses.tables(piece.band, drift)
    products = band_products(piece.modes, piece.missing, band.edges, band.bases)
    by_band = band.noise_spectrum, band.sizes, band.parities
    squares, log_det = piece_likelihood(products, len(piece.missing), tables, by_band)
    if ends_given:
        squares -= np.vecdot(piece.end_to_end, piece.end_to_end)[:, None] / tables.end_to_end
        log_det -= np.log(tables.end_to_end)
    return squares, piece.dim * log_det


def _of_chain(chain: Chain, hypotheses: Hypotheses) -> tuple[Array, Array]:
    """A chain is short enough for its dense covariance."""
    n_points, (_, n_tracks, dim) = len(chain.frames), chain.links.shape
    msd = hypotheses.msd(np.abs(chain.frames[:, None] - chain.frames).ravel())
    msd = np.ascontiguousarray(msd.T).reshape(n_points, n_points, -1)
    weights = np.ones((1, n_points)) if chain.weights is None else chain.weights
    links = np.ascontiguousarray(chain.links).reshape(n_points - 1, len(weights), -1)
    squares, log_det = dense_chain(msd, hypotheses.white, weights, links)
    squares = squares.reshape(n_tracks, dim, -1).sum(axis=1)
    return chain.sign * squares, chain.sign * dim * (log_det[0] if len(weights) == 1 else log_det)
