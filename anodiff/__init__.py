"""Simulate, measure and identify anomalous diffusion in particle tracks.

To analyse measured tracks, start with `read_tracks`, and then call `analyze` for a full report or
`identify` for the kind of motion alone.

The core of the package supports the book's chapters on two papers:

- `models`: the theory of each motion, the camera, and the simulators.
- `hurst`: estimating the Hurst exponent from the autocovariance (Szarek et al. 2020).
- `spectra`: the bispectrum, MUSIC, and the spectral classifier (Iglesias Martínez et al. 2025).
- `tracks`: the data model, units, and the classic mean squared displacements.

These folders analyse measured tracks, and each uses only those listed before it:

- `io`: reading files, and cleaning tracks.
- `measure`: quantities that assume no model of the motion.
- `fit`: maximum-likelihood and Bayesian fits of a given motion.
- `choose`: deciding which motion the tracks follow.
- `report`: comparing conditions, the HTML report, and the command line.

The folders `networks`, `plots`, `teaching`, `training` and `utils` support the rest.

The public names are listed in ``__init__.pyi``. The module that defines a name is imported when
the name is first used, which keeps ``import anodiff`` fast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
