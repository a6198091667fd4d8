"""Numbers computed from a series or from tracks, with no model fitted."""
