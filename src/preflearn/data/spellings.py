"""Headings and dates as people write them, whether in a file or in a table."""

import re
import unicodedata
import warnings

import pandas as pd

# Columns that stand in for a missing `time`.
CLOCKS = ("period", "year", "season", "wave", "round", "quarter", "month", "week", "day")
_NOT_A_WORD = re.compile(r"[\W_]+")


def keyword(text: object) -> str:
    """A heading or an outcome without its letter case, spaces and punctuation."""
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", str(text)).casefold())


def parse_dates(texts: pd.Index) -> pd.DatetimeIndex | None:
    """Dates in one format, or None if they are not, or if day and month could be swapped."""
    readings = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        if not dates.hasnans:
            return dates.tz_localize(None)
        # Google Forms ends a time with its zone's name, which is the same for a whole file.
        texts = texts.str.replace(r" (GMT[-+][\d:]+|(?![AP]M)[A-Z]{2,5})$", "", regex=True)
        day_first = [False, True]
        if re.match(r"\d{4}", texts[0]):
            day_first = [False]
        elif re.match(r"\d+\.", texts[0]):
            day_first = [True]
        for first in day_first:
            dates = pd.to_datetime(texts, dayfirst=first, errors="coerce", utc=True)
            if not dates.hasnans:
                readings.append(dates.tz_localize(None))
    return readings[0] if readings and readings[0].equals(readings[-1]) else None
