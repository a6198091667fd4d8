"""From files of tracks to a report: the work behind `analyze` and ``anodiff analyze``.

A *movie* is the tracks of one recording, and a *condition* is a group of movies. The stored tables
call a movie a ``film``. `run` carries out these steps in order:

1. `options` checks the arguments.
2. `sources` and `sample_sheet` list the files, with the condition and replicate of each.
3. `movies` reads, calibrates and cleans each movie. `pairs` serves the option for pairs of loci.
4. `timescale` chooses the lag, and the time scale on which unlike movies are compared.
5. `condition` identifies the motion in each condition. `track_columns` describes each track.
6. `plan` chooses the quantities that suit each condition, from those that `quantities` lists.
7. `estimates` measures them in each movie, with the help of `paths`, `beads` and `residence`.
8. `tables` averages them over replicates, and compares conditions by the tests in `significance`.
   `design` decides whether the replicates can be paired.
9. `results` gathers all the tables.

The rest computes no estimate. `report` holds the result, and `text` puts it into words. `curves`
gathers the numbers of the figures, `panels` draws them, and `figure` lays them out. `output` and
`staging` write the files, and `cli` is the command.
"""
