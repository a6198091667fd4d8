"""The words of the report and of the printed summary.

All sentences are in the templates of this folder, which are meant to be read as prose:

- ``particles.txt``, ``molecules.txt``, ``residence.txt``, ``beads.txt``, ``motors.txt`` and
  ``cells.txt`` hold the headline, the explanation and the methods for one kind of experiment.
- ``experiment.txt`` holds what all kinds share: comparisons, exclusions and missing units.
- ``motions.txt`` describes the models of motion, and the choice between them.
- ``methods.txt`` and ``captions.txt`` hold the methods paragraph and the figures' captions.
- ``report.html`` and ``summary.txt`` lay those sentences out on a page and in a terminal.

The modules supply what the templates fill in. `facts` describes the experiment, `amounts` names
its quantities and units, `rounding` formats numbers, `language` builds plurals and lists, `layout`
arranges the tables, and `render` puts it all together. None of them estimates anything.
"""
