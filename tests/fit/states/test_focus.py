import numpy as np
from scipy.special import erf

from anodiff.fit.states.focus import stays_in_focus


def test_staying_in_focus_for_one_step_is_the_known_integral():
    ratio = np.array([0.05, 0.5, 3])
    exact = erf(1 / ratio / np.sqrt(2)) + ratio * np.sqrt(2 / np.pi) * np.expm1(-0.5 / ratio**2)
    np.testing.assert_allclose(stays_in_focus(ratio**2, 1), exact, rtol=0.01)
