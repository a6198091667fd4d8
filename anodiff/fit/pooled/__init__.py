"""Fit one motion to all the tracks together, and check the fit by simulation."""
