"""Describe a corrected MSD in one sentence.

The sentence gives the local exponent alpha at the first lags where it is well determined, and then
each later rise or fall that is significant, meaning that the confidence bands do not overlap.
"""

import numpy as np
import pandas as pd

_REQUIRED_COLUMNS = ("time", "time_unit", "msd_low", "alpha", "alpha_low", "alpha_high")

# A lag is described only if its band of alpha is no wider than this, or is among the narrowest.
# A wider band could not tell strong subdiffusion (0.5) from Brownian motion (1).
_MAX_BAND_WIDTH = 0.5

# Alpha is quoted to one decimal, so differences up to this size are not mentioned.
_NEGLIGIBLE_CHANGE = 0.1

# The units in which a time may be quoted, each with its length in seconds, the longest first.
_TIME_UNITS = {"h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "ps": 1e-12}


def describe_msd(table: pd.DataFrame) -> str:
    """Describe the result of `corrected_msd` in words.

    A rise or fall of the local exponent is mentioned only if the confidence bands do not overlap.

    Parameters
    ----------
    table : DataFrame
        The table that `corrected_msd` returned.

    Returns
    -------
    str
        A clause with no capital and no full stop, so that it can be part of a longer sentence.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.5, 100, n_tracks=200, dim=2, rng=0)
    >>> anodiff.describe_msd(anodiff.corrected_msd(tracks, dt=0.02, noise=0, exposure=0))
    'alpha is 0.5 (0.45 to 0.55) from 20 ms to 1.4 s'
    """
    _check_table(table)
    unit = table.time_unit.iloc[0]
    rows = _well_determined_rows(table)
    if rows.empty:
        longest_time = _format_time(table.time.iloc[-1], unit)
        return f"the corrected MSD cannot be told from 0, up to {longest_time}"

    # The plateau is the first run of lags over which alpha hardly changes.
    is_like_first = (rows.alpha - rows.alpha.iloc[0]).abs() <= _NEGLIGIBLE_CHANGE
    plateau = rows[is_like_first.cummin()]
    typical = plateau.median(numeric_only=True)

    clauses = [_describe_plateau(plateau, typical, unit)]
    clauses += _describe_changes(rows.iloc[len(plateau) :], typical, unit)
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    text = ", ".join(clauses)

    if plateau.time.min() > table.time.min():
        text += "; at shorter times it is uncertain"
    return text


def _check_table(table: pd.DataFrame) -> None:
    advice = "Call describe_msd(corrected_msd(tracks))."
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            "describe_msd takes the table that corrected_msd returns, but it was given an object "
            f"of type {type(table).__name__}. {advice}"
        )
    missing = [name for name in _REQUIRED_COLUMNS if name not in table]
    if missing:
        raise ValueError(
            "describe_msd takes the table that corrected_msd returns, but this table lacks the "
            f"columns {', '.join(missing)}. {advice}"
        )
    if table.empty:
        raise ValueError("The table has no rows, so there is no MSD to describe.")


def _well_determined_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the lags with a non-zero MSD and a narrow band, and add the band's ``width``."""
    rows = table.assign(width=table.alpha_high - table.alpha_low)
    rows = rows[rows.msd_low > 0]
    max_width = max(_MAX_BAND_WIDTH, rows.width.min() + _NEGLIGIBLE_CHANGE)
    return rows[rows.width <= max_width]


def _describe_plateau(plateau: pd.DataFrame, typical: pd.Series, unit: str) -> str:
    """Give alpha over the first lags. `typical` is the median of their rows."""
    first = _format_time(plateau.time.iloc[0], unit)
    last = _format_time(plateau.time.iloc[-1], unit)
    when = f"at {first}" if first == last else f"from {first} to {last}"

    # Within a very wide band, the estimate is little more than the default of Brownian motion.
    if typical.width > _MAX_BAND_WIDTH + _NEGLIGIBLE_CHANGE:
        return f"alpha is between {typical.alpha_low:.2f} and {typical.alpha_high:.2f} {when}"
    return f"alpha is {_format_alpha(typical)} {when}"


def _describe_changes(rows: pd.DataFrame, reference: pd.Series, unit: str) -> list[str]:
    """Return a clause for each significant rise or fall in `rows`, starting from `reference`."""
    clauses: list[str] = []
    while True:
        change = rows.alpha - reference.alpha
        is_above = rows.alpha_low > reference.alpha_high
        is_below = rows.alpha_high < reference.alpha_low
        is_significant = (is_above | is_below) & (change.abs() > _NEGLIGIBLE_CHANGE)
        directions = np.sign(change[is_significant])
        if directions.empty:
            return clauses

        # Follow the first change until it reverses, and quote the earliest lag at its extreme.
        direction = directions.iloc[0]
        before_reversal = directions.index[(directions == direction).cummin()]
        rounded_alphas = rows.alpha[before_reversal].round(1)
        reference = rows.loc[(direction * rounded_alphas).idxmax()]

        verb = "rises" if direction > 0 else "falls"
        time = _format_time(reference.time, unit)
        clauses.append(f"{verb} to {_format_alpha(reference)} by {time}")
        rows = rows[rows.time > reference.time]


def _format_alpha(row: pd.Series) -> str:
    return f"{row.alpha:.1f} ({row.alpha_low:.2f} to {row.alpha_high:.2f})"


def _format_time(time: float, unit: str) -> str:
    """Give a time in whole frames, or else to two significant figures in a convenient unit."""
    if unit == "frame":
        noun = "frames" if time > 1 else "frame"
        return f"{time:.0f} {noun}"

    if unit == "s":
        shorter_units = [name for name, seconds in _TIME_UNITS.items() if seconds <= time]
        unit = shorter_units[0] if shorter_units else "ps"
        time = time / _TIME_UNITS[unit]

    # Rounding and printing are separate steps, so that 120 is not printed as 1.2e+02.
    rounded = float(f"{time:.2g}")
    return f"{rounded:g} {unit}"
