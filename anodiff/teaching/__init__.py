"""Checks for the exercises, and the final project."""
