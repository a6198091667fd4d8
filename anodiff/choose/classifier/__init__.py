"""The network that names a track's model and exponent: its inputs, and the use of its output."""
