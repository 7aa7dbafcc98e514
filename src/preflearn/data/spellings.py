"""Headings and dates as people write them, whether in a file or in a table."""

import re
import unicodedata
import warnings
from functools import lru_cache

import pandas as pd

# Columns that stand in for a missing `time`.
CLOCKS = ("period", "year", "season", "wave", "round", "quarter", "month", "week", "day")
_NOT_A_WORD = re.compile(r"[\W_]+")
_WEIGHT = "weights?|wts?|wgts?|wghts?|gewicht(?:ung)?|poids|pond[eé]ration|peso|ponderador"
# What stands before or after that word in the heading of a sampling weight.
_OF_A_SAMPLE = (
    "sampl(?:e|ing)|samp|survey|svy|final|finl?|design|base|main|overall|full|"
    "person|per|resp(?:ondent)?|case|row|individual|household|hh|panel|"
    "assessor|judge|rater|user|voter?|ballot|response|"
    "post|strat(?:ification|ified)?|rak(?:e|ed|ing)|rim|calib(?:rated|ration)?|"
    "adj(?:usted)?|trim(?:med)?|norm(?:ali[sz]ed)?|scaled|"
    "pop(?:ulation)?|national|prob(?:ability)?|analy(?:sis|tic)|freq(?:uency)?"
)
# Single letters are as in Stata's pweight and the European Social Survey's dweight.
_SAMPLING_WEIGHT = re.compile(
    rf"(?:[pdf]|an|psp|w\d+|wave\d+|(?:{_OF_A_SAMPLE})*)(?:{_WEIGHT})(?:ing)?"
    rf"(?:{_OF_A_SAMPLE}|var(?:iable)?|factor|value)*(?:(?:w|wave)?\d+)?"
)


def keyword(text: object) -> str:
    """A heading or an outcome without its letter case, spaces and punctuation."""
    return _keyword(str(text))


@lru_cache(maxsize=2**16)
def _keyword(text: str) -> str:
    """Each layout asks of every heading, and there may be thousands."""
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


def names_weights(heading: object) -> bool:
    """Whether a heading is a usual one for sampling weights, such as `wt` or `final_weight`."""
    return _SAMPLING_WEIGHT.fullmatch(keyword(heading)) is not None


def mentions_weight(heading: str) -> bool:
    """Whether "weight", in any spelling, is a word of a heading."""
    words = _NOT_A_WORD.split(heading.casefold())
    return "weight" in keyword(heading) or any(re.fullmatch(_WEIGHT, word) for word in words)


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
