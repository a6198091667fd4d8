"""Convert dates and times of day to seconds."""

import pandas as pd

from anodiff.utils.validation import Array

SECONDS_PER_DAY = 86400.0

# Times of day that leave a gap longer than this are taken to run past midnight. For example,
# 23:59 and 00:01 are two minutes apart.
MIDNIGHT_GAP = 0.75 * SECONDS_PER_DAY

# An elapsed time or a time of day, such as "0:01:30.5" or "2 days, 0:01:30".
_DURATION = r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?"

# A time with seconds, or a date followed by a time. A bare "01:30" matches neither, because it
# could be hours and minutes or minutes and seconds.
_UNAMBIGUOUS_TIME = r"\d:\d\d:\d\d|[-/.]\d+[ T]+\d+:\d\d"


def timestamps_to_seconds(timestamps: Array) -> Array:
    """Return the seconds since the earliest timestamp, with NaN for a missing one.

    `timestamps` has shape (n_points,), and holds text or NumPy's dates or durations.
    """
    # Parsing is slow and many points share a time, so each distinct value is parsed once.
    codes, distinct = pd.factorize(timestamps)
    text = _standardise(pd.Series(distinct))
    interpretations = _parse(text)

    is_unreadable = interpretations[0].isna()
    if is_unreadable.any():
        example = distinct[is_unreadable.argmax()]
        raise ValueError(
            f"a time must be a number, a date and time, or h:mm:ss, but one is {example!r}. "
            "To go by the frames, pass columns={'time': None}."
        )

    # Swapping day and month turns days into months, so the right order gives the shorter span.
    candidates = [(times - times.min()).dt.total_seconds() for times in interpretations]
    seconds = min(candidates, key=pd.Series.max)

    longest_gap = seconds.sort_values().diff().max()
    if seconds.max() < SECONDS_PER_DAY and longest_gap > MIDNIGHT_GAP:
        seconds = (seconds + SECONDS_PER_DAY / 2) % SECONDS_PER_DAY

    seconds = seconds - seconds.min()
    return seconds.reindex(codes).to_numpy()


def _standardise(timestamps: pd.Series) -> pd.Series:
    """Replace a decimal comma by a point, and add the hours that Excel's "mm:ss.0" leaves out."""
    text = timestamps.astype(str).str.strip()
    text = text.str.replace(r",(\d+)$", r".\1", regex=True)
    return text.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)


def _parse(text: pd.Series) -> list[pd.Series]:
    """Return each way to read the text: as durations, or as dates with month or day first."""
    if text.str.fullmatch(_DURATION).all():
        return [pd.to_timedelta(text)]

    text = text.where(text.str.contains(_UNAMBIGUOUS_TIME))
    return [
        pd.to_datetime(text, dayfirst=day_first, format="mixed", errors="coerce", utc=True)
        for day_first in (False, True)
    ]
