"""The one inner form of tracks, whether they came as an array, a list or a table."""

from anodiff.tracks.convert import TrackInput, as_table, as_tracks
from anodiff.tracks.form import AXES, Batch, Tracks, in_jobs

__all__ = ["AXES", "Batch", "TrackInput", "Tracks", "as_table", "as_tracks", "in_jobs"]
