"""Measurements that assume no model of the motion.

The public functions:

- `msd`: the mean squared displacement (MSD), corrected for localisation error and motion blur.
  `words` describes it in a sentence.
- `moduli`: a material's storage and loss moduli, from the same fit to the MSD. `bead_drift`
  corrects movies that have too few beads for the usual drift correction.
- `paths`: the speed, straightness, turning angle and size of each path.
- `maps`: the diffusion coefficient in patches of the image. `figure` draws the map.
- `residence`: how long molecules stay bound, corrected for bleaching.

The computations behind them:

- `cohorts`: the measured MSDs of tracks of similar length, and their covariance.
- `basis`: the simple MSDs of which the fitted curve is a weighted sum.
- `msd_fit`: the least-squares fit of that sum. `profile` finds its confidence intervals.
- `patches`: the division of the image for a map. `flow` subtracts a flow from each patch.
- `durations`: the censoring and truncation of track durations. `survival` fits their rate.
- `common`: the selection of usable tracks, and the layout of result tables.
"""
