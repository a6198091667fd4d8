"""Read the files that tracking programs write.

A *spot* is one row of a file: one position of one particle. A *role* is what a column means:
track, frame, time, a coordinate or its localisation error. `read.read_tracks` works in two stages.

1. A reader for the kind of file returns the columns by role, as `spots.Spots`.

   - Text: ``text`` opens the file, and ``table``, ``xml``, ``mtrackj`` or ``andi`` parses it.
     ``numbers`` deals with decimal signs and thousands separators.
   - Binary: ``parquet``, ``hdf5``, ``numpy_files`` and ``matlab``, which share ``binary``.
     ``fields`` makes a table of named arrays, such as the fields of a struct.
   - For any table, ``headings`` finds the role of each column, from the headings that ``formats``
     lists. ``side_by_side`` handles tables with a set of columns for each track.

2. ``tidy`` turns the spots into one sorted table. It uses ``names`` for the names of tracks,
   ``times`` (with ``timestamps`` and ``frame_clock``) for frame numbers, ``branches`` for tracks
   that split, and ``globe`` for longitude and latitude.

To support another program's table, add an entry to `formats.FORMATS`. Any other kind of file needs
a reader of its own.

Error messages start in lower case, because `read_tracks` puts the path and a colon before them.
"""
