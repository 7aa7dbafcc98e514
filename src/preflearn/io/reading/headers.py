"""Where the header is among a file's first rows, and what it says of each column."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from preflearn.data.spellings import keyword
from preflearn.errors import DataError, counted
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import is_role_name, place_of
from preflearn.io.reading.table import Heading
from preflearn.io.reading.values import is_number

Row = Sequence[str]

_MOST_TITLE_ROWS = 30
# A row such as "Exported,2024" is a detail if an empty row follows within so many.
_MOST_DETAIL_ROWS = 4
_QUALTRICS = {"startdate", "enddate", "recordeddate", "responseid"}
_GRID = re.compile(r"(.+?)\s*\[([^\[]+)\]", re.DOTALL)
# LimeSurvey may put each column's own code first, as in "Q1[2]. Question [Rank 2]".
_COLUMN_CODE = re.compile(r"^(\w+)\[\w+\](?=\. )")
_ORDERING = re.compile(r"[^\s>]+([>=][^\s>]+)*>[^\s>]+")
_MOMENT = re.compile(r"\d{9,13}|\d{4}-\d\d-\d\d([ T].*)?")
_HIGHEST_MARK = 100
_ONE_ANSWER = {"", "Response", "Open-Ended Response"}


class Header(NamedTuple):
    """The headings, and how many rows come before the data."""

    headings: list[Heading]
    n_rows: int
    notes: list[str]
    survey: bool = False


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header:
    """Pass over titles, then read one header row, a survey's two or three, or none."""
    width = max(map(_extent, rows), default=0)
    if not width:
        raise DataError("There are no data: the file is empty.")
    rows = [[*row[:width], *[""] * (width - len(row))] for row in rows]
    start = 0
    while _is_title(rows, start, width):
        start += 1
    titles = sum(any(row) for row in rows[:start])
    notes = [f"Skipped {counted(titles, 'row')} above the table."] if titles else []
    filled = [at for at in range(start, len(rows)) if any(rows[at])]
    top, *body = (rows[at] for at in filled)
    if body and (header := _qualtrics(top, body) or _two_rows(top, body)):
        return header._replace(n_rows=filled[header.n_rows - 1] + 1, notes=notes + header.notes)
    if _is_data(top, body, options):
        return Header([Heading("", "")] * width, start, [*notes, "There is no header row."])
    return Header([heading_of(name) for name in top[: _extent(top)]], start + 1, notes)


def heading_of(name: str) -> Heading:
    """Google Forms and LimeSurvey head a grid's columns "Question [Item]"."""
    grid = _GRID.fullmatch(name)
    if grid is None:
        return Heading(name, name)
    return Heading(name, grid[2].strip(), _COLUMN_CODE.sub(r"\1", grid[1]))


def _extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _is_title(rows: Sequence[Row], at: int, width: int) -> bool:
    """Whether a row above the header is empty, a comment, a title or a detail of the export."""
    row = rows[at]
    filled = [cell for cell in row if cell]
    if not filled:
        return True
    below = rows[at + 1 :]
    if at >= _MOST_TITLE_ROWS or not any(map(any, below)):
        return False
    if row[0].startswith("# ") and (len(filled) < width or width == 1):
        return True
    if len(filled) >= width or any(cell in other for other in below for cell in filled[:2]):
        return False
    if len(filled) == 1:
        # "ranking" may head lists such as A>B, with a column of counts that has no heading.
        heads_lists = is_role_name(filled[0]) and any(">" in other[0] for other in below)
        return width > 2 or not heads_lists
    details = row[0].endswith(":") or any(not any(other) for other in below[:_MOST_DETAIL_ROWS])
    return details and _extent(row) == 2 and not all(map(is_role_name, filled))


def _qualtrics(names: Row, body: Sequence[Row]) -> Header | None:
    """Column names, then the questions' text, then in a CSV file a row of import ids."""
    texts = [text.replace(" – ", " - ") for text in body[0]]
    if names[0] == "V1" and keyword(texts[0]) == "responseid":
        # The format before 2016 numbers its own columns.
        names = [
            text if re.fullmatch(r"V\d+", name) else name
            for name, text in zip(names, texts, strict=True)
        ]
    has_ids = len(body) > 1 and any(cell[2:].startswith("ImportId") for cell in body[1])
    repeats = any(keyword(a) == keyword(b) in _QUALTRICS for a, b in zip(names, texts, strict=True))
    if not has_ids and not (repeats and list(names) != list(texts)):
        return None
    headings = [Heading(name, name) for name in names]
    groups: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        # Q1_3 is item 3 of question Q1, and Q1_0_3_RANK is item 3 of its group Q1_0.
        if part := re.fullmatch(r"(.+?)(_\d+(_\d+_RANK)?)", name):
            tag = part[1] + re.sub(r"_\d+_RANK$|^_\d+$", "", part[2])
            groups.setdefault(tag, []).append(column)
    for tag, columns in groups.items():
        # Older exports have no spaces around the dash after the question.
        if not any(" - " in texts[column] for column in columns):
            for column in columns:
                texts[column] = re.sub(r"(?<=[?.:!)])-", " - ", texts[column], count=1)
        # Each text is "Question - Item", and either may have a dash of its own.
        parts = zip(*(texts[column].split(" - ")[:-1] for column in columns), strict=False)
        question = " - ".join(same[0] for same in takewhile(lambda p: len(set(p)) == 1, parts))
        title = f"{tag}: {' '.join(question.split())}" if question else tag
        for column in columns:
            label = texts[column].removeprefix(f"{question} - ").removesuffix(" - Rank")
            headings[column] = Heading(names[column], label or names[column], title)
    n_rows = 3 if has_ids else 2
    return Header(headings, n_rows, ["It is a Qualtrics export."], survey=True)


def _two_rows(titles: Row, body: Sequence[Row]) -> Header | None:
    """SurveyMonkey puts each question over the first of its columns, and the items below."""
    labels, *rest = body
    survey = keyword(titles[0]) == "respondentid" and not labels[0]
    spanned = [
        column
        for column in range(1, len(titles))
        if labels[column] and not titles[column] and any(titles[:column])
    ]
    over_numbers = any(
        not is_number(labels[column]) and any(is_number(row[column]) for row in rest)
        for column in spanned
    )
    names_below = sum(map(is_role_name, labels)) >= 2
    has_grids = spanned and (survey or over_numbers or names_below)
    if not has_grids and not (survey and "Response" in labels):
        return None
    headings = []
    question = ""
    for title, label in zip(titles, labels, strict=True):
        question = title or question
        alone = label in _ONE_ANSWER
        headings.append(Heading(title, title) if alone else Heading(label, label, question))
    note = "It is a SurveyMonkey export." if survey else "The header has two rows."
    return Header(headings, 2, [note], survey)


def _is_data(top: Row, body: Sequence[Row], options: ReadOptions) -> bool:
    """Whether the first row is like the others, so that there is no header."""
    cells = [cell for cell in top if cell]
    if any(map(_ORDERING.fullmatch, cells)) and sum(map(is_role_name, cells)) < 2:
        return any(">" in cell for row in body for cell in row) or not body
    if all(map(is_number, cells)) and top[0]:
        return _numbers_are_data(cells, body, options)
    if any(_is_heading(cell) for cell in cells):
        return False
    if body and any(all(map(_MOMENT.fullmatch, pair)) for pair in zip(top, body[0], strict=True)):
        return True
    below = set().union(*body)
    if len(top) == 1:
        parts = {part for cell in below for part in re.split(r"\s*[>=;,|]\s*", cell)}
        return set(re.split(r"\s*[>=;,|]\s*", top[0])) - {""} <= parts
    return 2 * sum(cell in below for cell in cells) >= len(cells) and not any(map(is_number, below))


def _is_heading(cell: str) -> bool:
    return len(cell) > 1 and (is_role_name(cell) or bool(place_of(cell)))


def _numbers_are_data(cells: Row, body: Sequence[Row], options: ReadOptions) -> bool:
    """A first row of numbers may name the items or the places, or be the first row of data."""
    if any("=" in entry for entry in options.column_entries):
        return True
    numbering = [str(number) for number in range(1, len(cells) + 1)]
    if list(cells) == numbering:
        return False
    below = {cell for row in body for cell in row if cell}
    if set(cells) <= below | set(numbering) or not all(cell.isdigit() for cell in cells):
        return True
    # Under items that are numbered, no rank or rating runs as high as an id does.
    return any(cell.isdigit() and int(cell) > max(len(cells), _HIGHEST_MARK) for cell in below)
