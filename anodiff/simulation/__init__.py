"""Random tracks: the five models, and what a camera and the AnDi benchmark do to them."""
