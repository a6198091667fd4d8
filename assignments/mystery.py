"""The project: mystery tracks

`table` holds 30 tracks in two dimensions. It is an array with one row for each point, and its four
columns are the track, the frame, x and y.

Each track has 50 to 500 points. It comes from one of the five models of anomalous diffusion, and
all five are equally likely. Each coordinate of a track has its own random scale. It also has its
own localisation error, which is either 0.1 or 0.5 times the standard deviation of its increments.

To practise, call `anodiff.mystery_tracks` with any seed to get more tracks of this kind.
`anodiff.mark_mystery` marks your answers for that seed.
"""

import pandas as pd

import anodiff
from tools.course.questions import marked_by

ANSWER_COLUMNS = ["track", "model", "alpha"]


def draw_from_seed(seed):
    return {"table": anodiff.mystery_tracks(seed).to_numpy(), "true_seed": seed}


def _mean_mark(answer, data):
    marks = anodiff.mark_mystery(data["true_seed"], pd.DataFrame(answer))
    return marks["mark"].mean()


@marked_by(_mean_mark)
def answers(true_seed):
    """Identify the model of each track and estimate its anomalous exponent, using a method of your
    own. Give a pandas DataFrame with one row for each track, and the columns `track`, `model` and
    `alpha`. The model must be `"attm"`, `"ctrw"`, `"fbm"`, `"lw"` or `"sbm"`.

    Each track earns half a mark for the correct model, and half a mark for an exponent that is
    within 0.25 of the true value."""
    # The table of marks holds the true values, even if no answer is given.
    marks = anodiff.mark_mystery(true_seed, pd.DataFrame(columns=ANSWER_COLUMNS))
    truth = marks.assign(model=marks["true_model"], alpha=marks["true_alpha"])
    return truth[ANSWER_COLUMNS]
