"""Name the motion of some tracks, ordinary or anomalous."""

from anodiff.choose.result import Identification
from anodiff.fit.goodness import FEWEST_STEPS
from anodiff.fit.motion import Fitter
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.models.motions import NAMES, NONE
from anodiff.tracks import TrackInput
from anodiff.tracks.findings import Finding

_STILL_POINTS = 40  # so many that never move are immobile, though they have no steps to fit


def identify(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    clean: Cleaning = True,
) -> Identification:
    """Say how probable it is that the motion is anomalous, name it, and fit its parameters.

    Motion is *anomalous* if the MSD of the particles that move freely follows a power law whose
    exponent is not 1, over the times that were seen. Traps, flow, persistence, hindered diffusion
    and mixtures of states are ordinary, even if bound molecules wriggle with their anchor.

    A network that learned from `simulate_experiment` reads summary statistics of the tracks, and
    gives each motion's probability. `fit_motion` then fits the likeliest. If that fails its check
    badly, its probability goes to "none of these"; but a mixture stays one, and says that it fails.

    Parameters
    ----------
    tracks, dt, noise, exposure, focal_depth, clean
        As in `fit_motion`. A noise or an exposure that is given counts in the choice.

    Returns
    -------
    Identification

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 1.0, 60, n_tracks=100, dim=2, rng=0)
    >>> found = anodiff.identify(anodiff.observe(tracks, noise=0.5, rng=1))
    >>> found.motion, found.anomalous
    ('brownian', False)
    """
    return choose(Fitter(prepare(tracks, dt, clean), noise, exposure, focal_depth))


def choose(fitter: Fitter) -> Identification:
    """Do the work of `identify`."""
    if not fitter.enough:
        still = len(fitter.tracks.track_index) > _STILL_POINTS and not fitter.tracks.moves().any()
        return Identification(fitter, {"immobile": 1.0} if still else {})
    probabilities = dict(fitter.reading.probabilities)
    leader = max(NAMES, key=probabilities.__getitem__)
    # The network's mixtures are wider than a Markov model, so its failure is no news to the choice.
    tested = leader != "states" and fitter.n_steps >= FEWEST_STEPS
    if tested and (check := fitter.fit(leader).check) and check.fails_badly:
        probabilities[NONE] += probabilities.pop(leader)
        warning = Finding("misfit", {"motion": leader, "what": check.differs_in})
        return Identification(fitter, probabilities, (warning,))
    return Identification(fitter, probabilities)
