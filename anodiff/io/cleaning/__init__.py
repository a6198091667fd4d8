"""Detect and correct the artefacts of imaging and tracking, before any analysis.

`clean.prepare` is the entry point. It applies these modules in order:

- `absent` drops placeholder positions, such as (0, 0), and DeepLabCut's unreliable points.
- `filled_gaps` drops the points that a tracker interpolated or repeated to fill a gap.
- `periodic_box` unwraps the tracks of a simulation with periodic boundaries.
- `pixel_locking` corrects the bias of positions towards the centres of pixels.
- `jumps` drops outlying points, and cuts tracks at wrong links.
- `search_radius` detects the tracker's limit on the length of a step. It changes no position.
- `drift` estimates and subtracts the drift of the stage. The tests in `common_motion` and `at_rest`
  decide whether there is one.

`sensitivity` warns if cutting jumps or subtracting drift has greatly changed the result.
`rounding` deals with positions in whole pixels, and is called by the fits instead of `prepare`.
"""
