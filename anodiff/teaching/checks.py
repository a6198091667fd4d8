"""The check that follows a coding exercise."""

import numpy as np
from numpy.typing import ArrayLike


def check_answer(
    what: str, answer: ArrayLike, expected: ArrayLike, *, within: float = 1e-8
) -> None:
    """Print a confirmation if `answer` is right, and else raise an error that says what is off.

    Parameters
    ----------
    what : str
        What is being checked, in words.
    answer, expected : number or array
        They must have the same shape.
    within : float
        The largest difference allowed.

    Examples
    --------
    >>> anodiff.check_answer("the mean", np.mean([1, 2, 3]), 2)
    Right: the mean.
    """
    if answer is None or answer is Ellipsis:
        raise AssertionError(f"{what}: there is no answer yet. Does your function return one?")
    got, right = np.asarray(answer), np.asarray(expected)
    if got.shape != right.shape:
        raise AssertionError(f"{what}: the shape is {got.shape}, and should be {right.shape}.")
    wrong = ~np.isclose(got, right, rtol=0, atol=within)
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0].tolist())
        where = (
            f" {wrong.sum()} of {wrong.size} values are off. At index {list(place)},"
            if place
            else ""
        )
        ratios = got[right != 0] / right[right != 0]
        alike = ratios.size > 1 and np.allclose(ratios, ratios[0], rtol=1e-3)
        hint = f" Every value is {ratios[0]:.4g} times the right one." if alike else ""
        raise AssertionError(
            f"{what}:{where} yours is {got[place]:.6g}, and should be {right[place]:.6g} to within "
            f"{within:g}.{hint}"
        )
    print(f"Right: {what}.")
