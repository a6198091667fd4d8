"""The spectral indicators of Iglesias Martínez et al. (2025)."""
