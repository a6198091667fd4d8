"""Heat maps show the right numbers in the right cells."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from anodiff.plots import confusion
from anodiff.plots.tables import score_map


def test_confusion_has_a_row_of_percentages_for_each_true_model():
    truth = ["ctrw", "ctrw", "ctrw", "ctrw", "lw"]
    answers = ["ctrw", "ctrw", "ctrw", "attm", "fbm"]

    ax = confusion(Figure().subplots(), truth, answers)

    expected = np.zeros((5, 5))  # The order is ATTM, CTRW, FBM, LW and SBM.
    expected[1, :2] = [25, 75]
    expected[3, 2] = 100
    assert [float(text.get_text()) for text in ax.texts] == expected.ravel().tolist()
    row_labels = [label.get_text() for label in ax.get_yticklabels()]
    assert row_labels == ["ATTM", "CTRW", "FBM", "LW", "SBM"]


def test_score_map_shades_by_the_given_range_and_not_by_the_data():
    ax = score_map(Figure().subplots(), pd.DataFrame([[0.61, 0.72]]), 0.5, 1, digits=1)
    assert ax.collections[0].get_clim() == (0.5, 1)
    assert [text.get_text() for text in ax.texts] == ["0.6", "0.7"]
