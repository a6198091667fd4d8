"""Get measured tracks ready for analysis.

``reading`` turns the file that a tracking program wrote into a table of tracks. ``cleaning``
removes the artefacts of the microscope and the tracker, such as drift and wrong links.
"""
