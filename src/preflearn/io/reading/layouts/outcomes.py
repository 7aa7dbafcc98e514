"""What a cell says of who won."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.spellings import keyword
from preflearn.errors import RowError, quoted
from preflearn.io.reading.table import Table, codes_of
from preflearn.io.reading.values import parse_numbers, word_list

# A row's outcome. The first three are the sign of side a's lead.
A_WINS = 1
TIE = 0
B_WINS = -1
UNKNOWN = 2

_TIES = word_list(
    "tie tied draw drawn equal same both neither nopreference bothbad bothgood tievote bothbadvote "
    "botharebad botharegood aboutthesame"
)
_TIE_WITH_REASON = re.compile(r"(tie|draw) ?\(.*\)|tie[ _]?both.*", re.IGNORECASE)
_ENDINGS = ("", "wins", "win", "won", "isbetter", "better", "vote")
_RESULTS = {
    **dict.fromkeys(["1/2-1/2", "½-½", "0.5-0.5", "=", "a=b", "b=a"], TIE),
    **dict.fromkeys([">", "a>b", "a>>b", "b<a", "b<<a", ">>"], A_WINS),
    **dict.fromkeys(["<", "b>a", "b>>a", "a<b", "a<<b", "<<"], B_WINS),
}
_MUCH = r"much|far|significantly|strongly|strong|clearly|definitely"
_LITTLE = r"slightly|slight|somewhat|marginally|weakly|a[ _]bit|a[ _]little"
_DEGREE = re.compile(rf"(?<![a-z])(?:({_MUCH})|({_LITTLE}))(?![a-z])", re.IGNORECASE)
_SCORE = re.compile(r"(\d{1,9}) ?[-–:] ?(\d{1,9})")


class Sides(NamedTuple):
    """Two columns of items, and the marks in their headings, such as "home" and "away"."""

    a: str
    b: str
    marks: tuple[str, str]

    @property
    def names(self) -> tuple[str, str]:
        return self.a, self.b


def stated_outcomes(table: Table, sides: Sides, name: str, ties: Collection[str] = ()) -> Array:
    """An outcome column names the winning side or else the winning item, all the way down."""
    column = table.labels(name)
    words = [str(word) for word in column.cat.categories]
    codes = codes_of(column)
    by_side: Array = np.array([*_meanings(sides, words, ties), UNKNOWN], dtype=np.int8).take(codes)
    is_item = (table.labels(side).cat.categories.astype(str).isin(words) for side in sides.names)
    if not any(map(np.any, is_item)):
        return by_side
    by_item = np.where(by_side == TIE, TIE, UNKNOWN).astype(np.int8)
    for side, outcome in ((sides.a, A_WINS), (sides.b, B_WINS)):
        labels = table.labels(side)
        winners = np.append(labels.cat.categories.astype(str).get_indexer(words), -1)
        by_item[(winners[codes] == codes_of(labels)) & (winners[codes] >= 0)] = outcome
    known_sides = (by_side != UNKNOWN).sum()
    known_items = (by_item != UNKNOWN).sum()
    if known_sides != known_items or (by_side == by_item).all():
        return by_side if known_sides >= known_items else by_item
    # Under the headings a and b, the outcomes A and B are spelled as items, and not as sides.
    if any(word.lower() in sides.names and word not in sides.names for word in words):
        return by_item
    row = int(np.argmax(by_side != by_item))
    cause = "could name a side or an item. Rename the sides' columns, for example left and right."
    raise RowError([row + 1], f"{quoted(column.iloc[row])} {cause}", name, invalid=())


def flagged_outcomes(column: pd.Series) -> Array:
    """The outcome by `flagged_shares`, in which a half is a tie."""
    return outcomes_of_leads(flagged_shares(column) - 0.5)


def outcomes_of_leads(leads: Array) -> Array:
    return np.where(np.isnan(leads), UNKNOWN, np.sign(leads)).astype(np.int8)


def is_graded(word: str) -> bool:
    """Whether an outcome says how clear the win was, as "1-0" in chess does not."""
    if _SCORE.fullmatch(word):
        return margin_in(word) > 1
    return bool(_DEGREE.search(word)) or ">>" in word or "<<" in word


def margin_in(word: str) -> float:
    """The difference of a score; for signs, 1 or 2; for words, from 1 (slightly) to 3 (much)."""
    if score := _SCORE.fullmatch(word):
        return abs(int(score[1]) - int(score[2]))
    if degree := _DEGREE.search(word):
        return 3 if degree[1] else 1
    return word.count(">") + word.count("<") or 2


def share_in(word: str, sides: Sides) -> float:
    """The winner's share, where a judge's confidence lies between the two sides' numbers."""
    if sides.marks == ("1", "2") and re.fullmatch(r"1\.\d*[1-9]\d*", word):
        return 0.5 + abs(1.5 - float(word))
    return np.nan


def flagged_shares(column: pd.Series) -> Array:
    """One side's share of each win, or NaN: 1 or true if it won, 0 or false if it lost."""
    words = [str(word).lower() for word in column.cat.categories]
    truths = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
    shares = [
        truths.get(word, number if 0 <= number <= 1 else np.nan)
        for word, number in zip(words, parse_numbers(words, european=False)[0], strict=True)
    ]
    return np.array([*shares, np.nan]).take(codes_of(column))


def _meanings(sides: Sides, words: list[str], ties: Collection[str]) -> list[int]:
    """The outcome that each word stands for, if it is no item."""
    known = _words_for(sides)
    words = [word.removesuffix(".0") for word in words]
    # Beside a 0, a 1 may mean "the second side" or "the first side won".
    if "0" in words and "2" not in words and "0" not in ties and sides.marks != ("0", "1"):
        known.pop("1", None)
    tied = {word.casefold() for word in ties}
    return [TIE if word.casefold() in tied else _meaning(word, known, sides) for word in words]


def _words_for(sides: Sides) -> dict[str, int]:
    known = dict.fromkeys(_TIES, TIE)
    for name, mark, outcome in zip(sides.names, sides.marks, (A_WINS, B_WINS), strict=True):
        for word in filter(None, (keyword(name), mark, mark and f"model{mark}")):
            known |= {word + ending: outcome for ending in _ENDINGS}
            known[f"prefer{word}"] = outcome
    if sides.marks[0] == "home":
        known |= {"h": A_WINS, "d": TIE, "a": B_WINS}
    if sides.marks == ("r", "b"):
        known |= {"red": A_WINS, "blue": B_WINS}
    if sides.marks[1] == "opponent":
        known |= {"w": A_WINS, "win": A_WINS, "won": A_WINS, "d": TIE, "t": TIE}
        known |= {"l": B_WINS, "loss": B_WINS, "lost": B_WINS}
    return known


def _meaning(word: str, known: dict[str, int], sides: Sides) -> int:
    if (result := _RESULTS.get(word.lower().replace(" ", ""))) is not None:
        return result
    if score := _SCORE.fullmatch(word):
        return int(np.sign(int(score[1]) - int(score[2])))
    if sides.marks == ("1", "2") and re.fullmatch(r"1\.\d+", word):
        # A judge's confidence puts its preference between the two sides' numbers.
        return int(np.sign(1.5 - float(word)))
    # Without its punctuation, -1 or 0.1 would pass for a side's number.
    if re.match(r"-|\d*[.,]\d", word):
        return UNKNOWN
    plain = keyword(_DEGREE.sub("", word))
    return TIE if _TIE_WITH_REASON.fullmatch(word) else known.get(plain, UNKNOWN)
