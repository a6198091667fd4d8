"""Estimates of the exponent of fractional Brownian motion, from a series or from tracks."""
