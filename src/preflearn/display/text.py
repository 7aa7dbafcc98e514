"""Labels and numbers as text that is safe and short enough to show."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from preflearn.display.escapes import plain

_SIGNIFICANT_DIGITS = 3
_MOST_DECIMALS = 6
# Below this a share would be rounded to 0% or 1%.
_SMALL_SHARE = 0.0095
_NARROW_SPAN = 0.03
_LONG_COLUMN = 1000
_ROOM_FOR_A_NUMBER = len(" #1000")


def shortened(labels: Iterable[object], width: int) -> list[str]:
    """Labels of at most `width` characters, cut so that different ones stay different."""
    texts = [plain(label) for label in labels]
    distinct = list(dict.fromkeys(texts))
    short = {text: _cut(text, width) for text in distinct}
    alike = defaultdict(list)
    for text in distinct:
        alike[short[text]].append(text)
    for group in alike.values():
        if len(group) > 1:
            # Show these from a little before the first letter in which they differ.
            start = max(0, _first_difference(group) - width // 4)
            short |= {text: _cut("…" + text[start:], width) for text in group}
    if len(set(short.values())) < len(short):
        for number, text in enumerate(distinct, 1):
            short[text] = f"{_cut(text, width - _ROOM_FOR_A_NUMBER)} #{number}"
    return [short[text] for text in texts]


def _first_difference(texts: Sequence[str]) -> int:
    for position, letters in enumerate(zip(*texts, strict=False)):
        if len(set(letters)) > 1:
            return position
    return min(map(len, texts))


def _cut(text: str, width: int) -> str:
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def joined(labels: Sequence[object]) -> str:
    """'A', 'A and B', 'A, B and C'."""
    *others, last = (plain(label) for label in labels)
    return f"{', '.join(others)} and {last}" if others else last


def sentences(*several: str) -> str:
    """Each with a full stop, unless it ends in a label that has one."""
    return " ".join(words.removesuffix(".") + "." for words in several if words)


def span(low: str, high: str) -> str:
    """'2 to 5', or only '2' if both ends are the same."""
    return low if low == high else f"{low} to {high}"


def percent(probability: float) -> str:
    """A sampled probability, which is never claimed to be exactly 0 or 1."""
    if math.isnan(probability):
        return ""
    rounded = f"{probability:.0%}"
    return {"100%": ">99%", "0%": "<1%"}.get(rounded, rounded)


def share(fraction: float) -> str:
    """A counted fraction. A small one keeps a digit."""
    if 0 < fraction < _SMALL_SHARE:
        return f"{100 * fraction:.1g}%" if fraction >= 1e-5 else "<0.001%"
    return "" if math.isnan(fraction) else f"{fraction:.0%}"


def majority(fraction: float) -> str:
    """A share for one of two sides. Rounding never makes it a dead heat or unanimous."""
    is_near_a_landmark = share(fraction) in ("50%", "100%") and fraction not in (0.5, 1)
    return f"{fraction:.1%}" if is_near_a_landmark else share(fraction)


def share_span(low: float, high: float) -> str:
    """'53 to 55', in percent; a narrow one keeps a digit."""
    if np.isnan(low):
        return ""
    decimals = 1 if high - low < _NARROW_SPAN else 0
    return span(f"{100 * low:.{decimals}f}", f"{100 * high:.{decimals}f}")


def ordinal(number: int) -> str:
    """'1st', '12th', '22nd'."""
    last_digit = 0 if number // 10 % 10 == 1 else number % 10
    return f"{number:,}" + {1: "st", 2: "nd", 3: "rd"}.get(last_digit, "th")


def numbers(values: pd.Series, decimals: int | None = None) -> list[str]:
    """A column as text. Fractions get one number of decimals, which suits their size."""
    if not pd.api.types.is_float_dtype(values):
        return each(cell, values)
    if decimals is None:
        decimals = _suitable_decimals(values)
    form = f"z.{decimals}f"
    floats = values.to_numpy(dtype=float, na_value=np.nan).tolist()
    return ["" if math.isnan(value) else format(value, form) for value in floats]


def each(as_text: Callable[[Any], str], values: pd.Series) -> list[str]:
    """The text of each value. In a long column, that of each distinct value is made once."""
    # Objects such as 1 and True are equal, yet read differently.
    if len(values) < _LONG_COLUMN or values.dtype == object:
        return list(map(as_text, values.tolist()))
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    texts = np.array(list(map(as_text, distinct.tolist())), dtype=object)
    return list(texts[codes])


def _suitable_decimals(values: pd.Series) -> int:
    sizes = np.abs(values.to_numpy(dtype=float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    usual = np.median(sizes) if len(sizes) else 1
    return int(np.clip(_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(usual)), 0, _MOST_DECIMALS))


def cell(value: object) -> str:
    """A single value of any type."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.2f}" if abs(value) >= 100 else f"{value:z.4g}"
    return plain(value)
