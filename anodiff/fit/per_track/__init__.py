"""Fit FBM to each track alone."""
