import numpy as np

import anodiff
from anodiff.hurst.checks.trends import remove_trends


def test_a_slope_that_long_memory_explains_is_kept():
    steps = anodiff.fgn(np.linspace(0.01, 0.99, 20_000), 64, rng=1)
    residuals, has_trend = remove_trends(steps)

    is_changed = np.any(residuals != steps, axis=1)
    assert is_changed.sum() <= 1
    assert np.array_equal(has_trend, is_changed)
