"""Argument checks, parallel work, compilation and quantiles."""
