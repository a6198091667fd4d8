"""Fit a model of motion that the user names. Choosing the model is the job of `anodiff.choose`.

| to fit | start with |
|---|---|
| The Hurst exponent of one series (`hurst_posterior`) | `series.py` |
| FBM to each track alone (`fit_fbm`) | `per_track/` |
| Any one motion to all the tracks (`fit_motion`) | `motion.py`, which returns a `result.py` |
| FBM at several time scales (`exponent_by_scale`) | `scales.py` |
| A hidden Markov model of states (`find_states`) | `states/` |

The first three share the Gaussian likelihood of `likelihood/`. `motion.py` draws on `pooled/`,
`non_stationary.py`, `sbm.py` and `network.py` for its estimates. It tests them with `goodness.py`,
which compares the `summaries.py` of the real tracks and of tracks from `predictive.py`.
"""
