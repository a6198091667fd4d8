"""The one inner form of tracks, whether they came as an array, a list or a table."""

from anodiff.tracks.container import AXES, Batch, Tracks, in_jobs
from anodiff.tracks.convert import TrackInput, as_table, as_tracks

__all__ = ["AXES", "Batch", "TrackInput", "Tracks", "as_table", "as_tracks", "in_jobs"]
