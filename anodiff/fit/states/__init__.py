"""Tracks that switch between states of motion."""
