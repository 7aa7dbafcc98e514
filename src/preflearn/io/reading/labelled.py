"""SPSS and Stata files, which label their variables and their values, through pyreadstat."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import groupby, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa

from preflearn.data.spellings import keyword
from preflearn.errors import DataError
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import place_of
from preflearn.io.reading.source import Source, check_size
from preflearn.io.reading.spelled import spelled_table
from preflearn.io.reading.table import NO_ROWS, Heading, Table, named
from preflearn.io.reading.values import tidy, worded_number

_NUMBER_BYTES = 8
# Tick boxes have one label or two.
_FEWEST_STEPS = 3
# Q1_3, Q1r3, Q1c and rank_tea each belong to a question.
_STEM = re.compile(r"(.+)_[^_]+|(.*\d)[a-z]\d*|(.*\D)\d+")
# What ends a question before its item, and what opens one after it.
_BEFORE_ITEM = re.compile(r".*(?: [-–] |[:?] |\[)", re.DOTALL)
_AFTER_ITEM = re.compile(r"(?: [-–] |: |\]).*", re.DOTALL)
_JOINTS = " -–:[]"
_DEGREE = re.compile(
    r"\b(most|least|best|worst|very|extremely|strongly|somewhat|slightly|not at all|neither"
    r"|(dis)?agree|(dis)?satisfied|(dis)?like)\b|\b(excellent|good|fair|poor|bad)$"
    r"|importan|wichtig|zufrieden|de acuerdo|d'accord",
    re.IGNORECASE,
)


def read_labelled(source: Source, options: ReadOptions) -> Table:
    """Value labels stand for their codes, and values that are declared missing are empty."""
    program = "SPSS" if source.is_spss else "Stata"
    try:
        import pyreadstat
    except ImportError:
        raise DataError(
            f'{program} files need pyreadstat: pip install "preflearn[spss]".'
        ) from None
    read = pyreadstat.read_sav if source.is_spss else pyreadstat.read_dta
    try:
        _, about = read(BytesIO(source.content), metadataonly=True, encoding=options.encoding)
        widths = about.variable_storage_width.values()
        check_size((about.number_rows or 0) * sum(max(each, _NUMBER_BYTES) for each in widths))
        frame, about = read(BytesIO(source.content), encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(f"The {program} file is damaged, or in another encoding: {error}") from None
    if frame.empty:
        raise DataError(NO_ROWS)
    names = list(frame.columns)
    titles = [tidy(about.column_names_to_labels.get(name) or "") for name in names]
    table = spelled_table(
        [_texts(frame[name], about.variable_value_labels.get(name, {})) for name in names],
        named(_headings(names, titles)),
        [f"Read as {program} data, with its labels. Values that it declares missing are empty."],
        survey="responseid" in map(keyword, names),
    )
    table.steps = {
        name: steps
        for variable, name in zip(names, table.names, strict=True)
        if frame[variable].dtype.kind in "if"
        if (steps := _as_steps(table, name, about.variable_value_labels.get(variable, {})))
    }
    for name, heading in table.headings.items():
        # Under `first` and `second`, cells that name items outweigh a title such as "Favourite".
        if table.is_text(name) and place_of(name) and not place_of(heading.label):
            table.headings[name] = heading._replace(label=name)
    return table


def _as_steps(table: Table, name: str, labels: Mapping[float | str, str]) -> dict[str, str]:
    """Each label with its code, if a grid's column was read as names and could be a scale."""
    heading = table.headings[name]
    is_item = heading.question and not place_of(name) and not place_of(heading.label)
    if not is_item or len(labels) < _FEWEST_STEPS:
        return {}
    steps = {tidy(word): _step(_plain(code), tidy(word)) for code, word in labels.items()}
    return steps if table.is_text(name) and table.cells[name].dropna().isin(steps).all() else {}


def _texts(column: pd.Series, labels: Mapping[float | str, str]) -> pa.ChunkedArray:
    """A column as a CSV file would have it. The steps of a scale keep their code: "1 (best)"."""
    codes, values = pd.factorize(column)
    texts = [_plain(value) for value in values.tolist()]
    if labels:
        words = [tidy(labels.get(value, "")) for value in values.tolist()]
        is_scale = column.dtype.kind in "if" and _is_scale(labels, words)
        texts = [
            _step(code, word) if is_scale else word or code
            for code, word in zip(texts, words, strict=True)
        ]
    cells = pa.array([text or None for text in texts], pa.large_string())
    return pa.chunked_array([cells.take(pa.array(codes, mask=codes < 0))])


def _plain(value: object) -> str:
    """Both programs store whole numbers as floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_scale(labels: Mapping[float | str, str], used: Sequence[str]) -> bool:
    """Whether codes are amounts, and do not just number things such as Tea and Coffee."""
    graded = [
        _DEGREE.search(word) is not None or not np.isnan(worded_number(word, rank=False))
        for word in labels.values()
    ]
    # Only the ends of a scale may have labels, or only a code such as 99 for "refused".
    is_sparse = not all(used) and (len(labels) <= 2 or 2 * sum(map(bool, used)) <= len(used))
    return is_sparse or 2 * sum(graded) > len(graded)


def _step(code: str, word: str) -> str:
    """A label with a number of its own, such as "3rd", outweighs its code."""
    if not word:
        return code
    return f"{code} ({word})" if np.isnan(worded_number(word, rank=False)) else word


def _headings(names: Sequence[str], titles: Sequence[str]) -> list[Heading]:
    """Neighbours such as Q1_1 and Q1_2 are one question if their titles share it."""
    # A title may open with its variable's name.
    bare = {
        name: re.sub(rf"^{re.escape(name)}[:.]? ", "", title) if re.search(r"\d", name) else title
        for name, title in zip(names, titles, strict=True)
    }
    times = Counter(bare.values())
    headings = []
    for stem, group in groupby(names, _stem):
        members = list(group)
        texts = [bare[name] for name in members]
        question, items = _question_and_items(texts)
        for name, text, item in zip(members, texts, items, strict=True):
            if question:
                headings.append(Heading(name, item or name, f"{stem}: {question}"))
            else:
                headings.append(Heading(name, text if text and times[text] == 1 else name))
    return headings


def _stem(name: str) -> str:
    parts = _STEM.fullmatch(name)
    return name if parts is None else parts[1] or parts[2] or parts[3]


def _question_and_items(titles: list[str]) -> tuple[str, list[str]]:
    """What some titles share, as in "Rank these - Tea" or "[Tea] Rank these", and the rest."""
    if len(titles) < 2:
        return "", titles
    if len(set(titles)) == 1:
        return titles[0], [""] * len(titles)
    opening = _BEFORE_ITEM.match(_shared_start(titles))
    before = opening[0] if opening else ""
    rests = [title.removeprefix(before) for title in titles]
    closing = _AFTER_ITEM.search(_shared_start([rest[::-1] for rest in rests])[::-1])
    after = closing[0] if closing else ""
    question = max(before.strip(_JOINTS), after.strip(_JOINTS), key=len)
    return question, [rest.removesuffix(after) for rest in rests]


def _shared_start(texts: list[str]) -> str:
    letters = takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False))
    return "".join(each[0] for each in letters)
