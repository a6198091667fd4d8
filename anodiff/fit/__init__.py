"""Fit a motion that the user names."""
