"""Read tracks from files, and clean them."""
