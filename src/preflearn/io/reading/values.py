"""Labels, numbers, ranks and dates, as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from preflearn.arrays import Array
from preflearn.data.labels import is_in_order


def word_list(text: str) -> list[str]:
    """The words of a text, which is a compact way to write a long list of keywords."""
    return text.split()


# What other programs write for "no number". As labels these are ordinary text.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "."})
# What a form offers beside its ranks or ratings.
NO_ANSWER = MISSING | {"no opinion", "no answer", "not applicable", "don't know", "don’t know"}
ORDINALS = word_list(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
)

_MANY_LABELS = 2000
_DISTINCT_SHARE = 0.95
_NUMBER = re.compile(r"[-+]?(\d[\d.,' ]*|[.,]\d+)(e[-+]?\d+)?")
# 1,234 and 1.234 may each have thousands or decimals.
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_POINT = re.compile(r"[-+]?(\d{1,3}([,' ]\d{3})+|\d+|(?=\.\d))(\.\d*)?(e[-+]?\d+)?")
_SWAP_POINT_AND_COMMA = str.maketrans(".,", ",.")
_WORDED = re.compile(
    r"(?:rank|choice|place|preference|no\.)? ?#?(\d+)(?:st|nd|rd|th|\.)?"
    r"(?: (?:choice|place|preference))?(?: ?[-–(=:] ?[^\W\d].*)?"
)
_AT_THE_BOTTOM = re.compile(r"least|worst|lowest|last|poor|bad|not |dis(like|agree|satisf)")


def tidy(text: str) -> str:
    """A label without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\xa0", " ")).strip("\ufeff\u200b")
    return text.strip()


def tidy_all(texts: Sequence[str]) -> list[str]:
    return list(map(str.strip if all(map(str.isascii, texts)) else tidy, texts))


def mostly_differ(cells: Sequence[str] | pd.Series) -> bool:
    """Whether few cells recur, as in a column of ids, times or comments."""
    return len(pd.Series(cells).unique()) > _DISTINCT_SHARE * len(cells)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.lower()) is not None


def tidied(labels: pd.Index) -> pd.Index:
    """Tidy labels, of which an empty one is missing. If none changes, this is `labels` itself."""
    if not pd.api.types.is_string_dtype(labels):
        return labels
    doubtful = _may_be_untidy(labels) if len(labels) > _MANY_LABELS else slice(None)
    texts = labels[doubtful].tolist()
    clean = tidy_all(texts)
    if clean == texts and all(texts):
        return labels
    result = labels.to_numpy(object, copy=True)
    result[doubtful] = [text or None for text in clean]
    return pd.Index(result.tolist())


def _may_be_untidy(labels: pd.Index) -> Array:
    """Where text is empty, is outside ASCII, or has a space at an end."""
    cells = pa.array(labels, pa.large_string())
    is_bare = pc.equal(pc.binary_length(pc.utf8_trim_whitespace(cells)), pc.binary_length(cells))
    is_plain = pc.and_(pc.and_(is_bare, pc.string_is_ascii(cells)), pc.not_equal(cells, ""))
    return np.flatnonzero(pc.invert(is_plain))


class Coded(NamedTuple):
    """Cells as positions in `labels`, which are distinct, with -1 for an empty cell."""

    codes: Array
    labels: pd.Index

    @classmethod
    def of(cls, cells: Array | pd.Series | pd.Index) -> Self:
        """The labels are those in use, in order of first appearance."""
        if cells.dtype == "category":
            cells = pd.Categorical(cells)
            if is_in_order(cells.codes, len(cells.categories)):
                return cls(cells.codes, cells.categories)
            codes, used = pd.factorize(cells)
            return cls(codes, cells.categories[used.codes])
        codes, labels = pd.factorize(cells)
        narrow = np.int16 if len(labels) <= np.iinfo(np.int16).max else np.int32
        return cls(codes.astype(narrow), pd.Index(labels))


def joined(parts: Sequence[Coded]) -> Coded:
    """Coded cells end to end."""
    first, *rest = (part.labels for part in parts)
    recode, labels = Coded.of(first.append([each for each in rest if len(each)]))
    recodes = np.split(recode, np.cumsum([len(part.labels) for part in parts[:-1]], dtype=int))
    # The code of an empty cell is -1, and so picks what is appended.
    codes = (
        np.append(each, each.dtype.type(-1)).take(part.codes, mode="wrap")
        for each, part in zip(recodes, parts, strict=True)
    )
    return Coded(np.concatenate(list(codes)), labels)


def as_labels(codes: Array, labels: pd.Index) -> pd.Categorical:
    """Cells as a categorical of tidy labels, in which an empty cell is missing."""
    if (clean := tidied(labels)) is not labels:
        recode, labels = pd.factorize(clean)
        codes = np.append(recode, -1)[codes]
    return pd.Categorical.from_codes(codes, labels, validate=False)


def as_text(numbers: pd.Index) -> pd.Index:
    """Whole numbers as labels, which Arrow writes far faster than Python."""
    return pd.Index(pa.array(numbers.to_numpy()).cast(pa.string()).to_pandas(), name=numbers.name)


def parse_numbers(texts: Sequence[str], *, european: bool) -> tuple[Array, Array]:
    """The numbers of one column, with NaN where there is none, and which ones are ambiguous.

    Other cells settle whether 1,234 has a decimal comma. Without them it is ambiguous, and so is
    1.234 in a `european` file.
    """
    plain = [unicodedata.normalize("NFKC", text).replace("−", "-").lower() for text in texts]
    point = np.array([_with_point(text) for text in plain], dtype=float)
    if not european and not any("," in text for text in plain):
        return point, np.zeros(len(plain), dtype=bool)
    comma = np.array(
        [_with_point(text.translate(_SWAP_POINT_AND_COMMA)) for text in plain], dtype=float
    )
    values = np.where(np.isnan(point), comma, point)
    unsure = np.array([_EITHER_WAY.fullmatch(text) is not None for text in plain], dtype=bool)
    needs_point = (np.isnan(comma) & ~np.isnan(point)).any()
    needs_comma = (np.isnan(point) & ~np.isnan(comma)).any()
    if needs_point != needs_comma:
        return (point if needs_point else comma), np.zeros_like(unsure)
    return values, unsure


def _with_point(text: str) -> float:
    return float(re.sub(r"[,' ]", "", text)) if _WITH_POINT.fullmatch(text) else np.nan


def worded_number(text: str, *, rank: bool) -> float:
    """The number in "2nd", "Second choice" or "1 (best)". "1 (worst)" is not a `rank`."""
    text = text.casefold()
    for number, word in enumerate(ORDINALS, 1):
        if text.startswith(word):
            text = text.replace(word, str(number), 1)
    match = _WORDED.fullmatch(text)
    if match is None:
        return np.nan
    upside_down = rank and int(match[1]) == 1 and _AT_THE_BOTTOM.search(text)
    return np.nan if upside_down else float(match[1])
