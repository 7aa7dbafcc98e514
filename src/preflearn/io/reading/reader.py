"""Plain CSV files."""

import sys
from typing import Any

import pandas as pd

from preflearn.data import Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.io.reading.options import ReadOptions

_ROLES = {"user": "assessor", "userId": "assessor", "id": "assessor", "movieId": "item"}
_ROLES |= {"timestamp": "time"}


def read_file(path: Any, options: ReadOptions) -> Preferences:
    source = sys.stdin if path == "-" else path
    frame = pd.read_csv(source, dtype=str, keep_default_na=False).rename(columns=_ROLES)
    if "winner" in frame:
        return Comparisons(frame, options.items)
    if "item" in frame:
        return (Ratings if "rating" in frame else Clicks)(frame, options.items)
    return Rankings(frame, options.unranked, "count" if "count" in frame else None)
