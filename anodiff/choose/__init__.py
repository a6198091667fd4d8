"""Choose the model of motion. Only this folder says whether tracks are anomalous.

- `identify` chooses one motion for a whole data set, and `result` holds its answer. `evidence`,
  `each_track` and `figure` make the tables and the figure that go with the answer.
- `pool` gives the same answer as one row of a table (`pool_fbm`).
- `classifier` is a separate network, which assigns single tracks to the five anomalous models.
"""
