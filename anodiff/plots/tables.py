"""Tables of means with their sampling errors."""

from typing import Any


def plus_minus(groups: Any, digits: int = 3) -> Any:
    """Return the means of grouped pandas columns as text, each ± two standard errors.

    Examples
    --------
    >>> anodiff.plots.plus_minus(pd.Series([1, 3, 5, 7]).groupby([10, 10, 20, 20]), 1).tolist()
    ['2.0 ± 2.0', '6.0 ± 2.0']
    """
    text = f"{{:.{digits}f}}".format
    return groups.mean().map(text) + " ± " + (2 * groups.sem()).map(text)
