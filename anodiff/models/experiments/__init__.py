"""Whole experiments, as untidy as real ones: what `identify` learned from."""
