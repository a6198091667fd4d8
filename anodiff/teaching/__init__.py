"""Support for teaching with the book.

- `checks`: `check_answer`, which tells a student what is wrong with the answer to an exercise.
- `mystery`: the tracks for the final project, and the marking of a student's answers.
"""
