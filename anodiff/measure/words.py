"""What a corrected MSD shows, in one sentence."""

import numpy as np
import pandas as pd

_WIDEST = 0.5  # a wider band of alpha is quoted only if it is among the narrowest
_STEADY = 0.1  # a smaller change of alpha is not worth a word
_PREFIXES = (
    (3600, "h"),
    (60, "min"),
    (1, "s"),
    (1e-3, "ms"),
    (1e-6, "µs"),
    (1e-9, "ns"),
    (1e-12, "ps"),
)


def describe_msd(table: pd.DataFrame) -> str:
    """Put a table from `corrected_msd` into words. A change is named only if the bands part.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.5, 100, n_tracks=200, dim=2, rng=0)
    >>> anodiff.describe_msd(anodiff.corrected_msd(tracks, dt=0.02, noise=0, exposure=0))
    'alpha is 0.5 (0.45 to 0.55) from 20 ms to 1.4 s'
    """
    unit = table.time_unit.iloc[0]
    rows = table.assign(width=table.alpha_high - table.alpha_low)[table.msd_low > 0]
    if rows.empty:
        return f"the corrected MSD cannot be told from 0, up to {_time(table.time.iloc[-1], unit)}"
    rows = rows[rows.width <= max(_WIDEST, rows.width.min() + _STEADY)]
    steady = rows[((rows.alpha - rows.alpha.iloc[0]).abs() <= _STEADY).cummin()]
    first, last = (_time(time, unit) for time in steady.time.iloc[[0, -1]])
    now = steady.median(numeric_only=True)
    when = f"at {first}" if first == last else f"from {first} to {last}"
    value = f"{now.alpha:.1f} ({_band(now)})"
    if now.width > _WIDEST + _STEADY:  # the estimate is then little more than a default
        value = f"between {now.alpha_low:.2f} and {now.alpha_high:.2f}"
    parts = [f"alpha is {value} {when}"]
    rows = rows.iloc[len(steady) :]
    while True:
        change = rows.alpha - now.alpha
        apart = (rows.alpha_low > now.alpha_high) | (rows.alpha_high < now.alpha_low)
        signs = np.sign(change[apart & (change.abs() > _STEADY)])
        if signs.empty:
            break
        onward = signs.index[(signs == signs.iloc[0]).cummin()]
        now = rows.loc[(signs.iloc[0] * rows.alpha[onward].round(1)).idxmax()]
        verb = "rises" if signs.iloc[0] > 0 else "falls"
        parts.append(f"{verb} to {now.alpha:.1f} ({_band(now)}) by {_time(now.time, unit)}")
        rows = rows[rows.time > now.time]
    text = ", ".join([*parts[:-1], "and " * (len(parts) > 1) + parts[-1]])
    return text + "; at shorter times it is uncertain" * bool(steady.time.min() > table.time.min())


def _band(row: pd.Series) -> str:
    return f"{row.alpha_low:.2f} to {row.alpha_high:.2f}"


def _time(time: float, unit: str) -> str:
    size = 1.0
    if unit == "s":
        size, unit = next((prefix for prefix in _PREFIXES if time >= prefix[0]), _PREFIXES[-1])
    if unit == "frame":
        return f"{time:.0f} frame{'s' * bool(time > 1)}"
    return f"{float(f'{time / size:.2g}'):g} {unit}"
