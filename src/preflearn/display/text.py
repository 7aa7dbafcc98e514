"""Labels and numbers as text that is safe and short enough to show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from preflearn.display.escapes import plain


def shortened(labels: Iterable[Any], width: int) -> list[str]:
    """Labels of at most `width` characters, cut so that different ones stay different."""
    texts = [plain(label) for label in labels]
    distinct = list(dict.fromkeys(texts))
    short = [_cut(text, width) for text in distinct]
    alike = defaultdict(list)
    for i, text in enumerate(short):
        alike[text].append(i)
    for group in (group for group in alike.values() if len(group) > 1):
        letters = zip(*(distinct[i] for i in group), strict=False)
        parting = next((k for k, each in enumerate(letters) if len(set(each)) > 1), 0)
        for i in group:
            short[i] = _cut("…" + distinct[i][max(0, parting - width // 4) :], width)
    if len(set(short)) < len(short):
        short = [f"{_cut(text, width - 6)} #{i}" for i, text in enumerate(distinct, 1)]
    lookup = dict(zip(distinct, short, strict=True))
    return [lookup[text] for text in texts]


def _cut(text: str, width: int) -> str:
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def joined(labels: Sequence[Any]) -> str:
    """'A', 'A and B', 'A, B and C'."""
    *others, last = (plain(label) for label in labels)
    return f"{', '.join(others)} and {last}" if others else last


def percent(probability: float) -> str:
    """A sampled probability, which is never claimed to be exactly 0 or 1."""
    if np.isnan(probability):
        return ""
    rounded = f"{probability:.0%}"
    return {"100%": ">99%", "0%": "<1%"}.get(rounded, rounded)


def share(fraction: float) -> str:
    """A counted fraction. A small one keeps a digit."""
    if 0 < fraction < 0.0095:
        return f"{100 * fraction:.1g}%" if fraction >= 1e-5 else "<0.001%"
    return "" if np.isnan(fraction) else f"{fraction:.0%}"


def numbers(values: pd.Series) -> list[str]:
    """A column as text. Fractions get one number of decimals, which suits their size."""
    if not pd.api.types.is_float_dtype(values):
        return [cell(value) for value in values.tolist()]
    sizes = np.abs(values.to_numpy(dtype=float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    usual = np.median(sizes) if len(sizes) else 1
    decimals = int(np.clip(2 - np.floor(np.log10(usual)), 0, 6))
    return ["" if pd.isna(value) else f"{value:z.{decimals}f}" for value in values.tolist()]


def cell(value: Any) -> str:
    """A single value of any type."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.2f}" if abs(value) >= 100 else f"{value:z.4g}"
    return plain(value)
