"""The weekly assignments, one to a module. docs/site.md says how to write one.

A student's data are drawn again when the work is marked. So in a released assignment, `draw` must
keep making the same random draws in the same order.
"""
