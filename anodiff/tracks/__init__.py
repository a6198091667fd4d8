"""The data model for particle tracks, and the classic mean squared displacements.

Public functions accept tracks as an array, a list or a table. `as_tracks` converts any of these to
a `Tracks` object, which is the one form that the rest of the package works with.

- `container`: the `Tracks` class. Read this first.
- `convert`: checking the user's input, and converting it to `Tracks`. It calls `flat`, which
  removes axes along which nothing moves, and `movies`, which separates the movies in one table.
- `batches`: stacking tracks with the same frames into rectangular arrays.
- `order`: a canonical order of the tracks, which makes results independent of the input's order.
- `units`: units of length and time, and the `Calibration` of a data set.
- `findings` and `messages`: the warnings that accompany results, and their texts.
- `msd`: the time-averaged and ensemble-averaged mean squared displacements.
- `relative`: the vectors between pairs of tracks.
- `datasets`: the paths of the measurements that come with the package.
"""

from anodiff.tracks.batches import Batch, in_jobs
from anodiff.tracks.container import AXES, Tracks
from anodiff.tracks.convert import TrackInput, as_table, as_tracks

__all__ = ["AXES", "Batch", "TrackInput", "Tracks", "as_table", "as_tracks", "in_jobs"]
