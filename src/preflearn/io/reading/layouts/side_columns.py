"""Which two columns are the sides of a comparison, and which columns go with each."""

from collections.abc import Collection, Iterator
from itertools import combinations, pairwise

from preflearn.data.spellings import keyword
from preflearn.io.reading.layouts.outcomes import Sides
from preflearn.io.reading.numbers import is_numeric
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.values import word_list

# Marks that tell two sides apart in headings. In these, the first side came first.
ORDERED = [
    ("left", "right"),
    ("home", "away"),
    ("white", "black"),
    ("first", "second"),
    ("home", "visitor"),
    ("home", "road"),
    ("homeneutral", "visitorneutral"),
]
_MARKS = [*ORDERED, ("a", "b"), ("1", "2"), ("i", "j"), ("x", "y")]
_RARE_MARKS = [("one", "two"), ("red", "blue"), ("r", "b"), ("0", "1")]
_THIRDS = {"b": "c", "2": "3", "1": "2", "two": "three"}
_NOUNS = word_list(
    "model team item player system option candidate side name id image product stimulus "
    "teamname modelname generator condition method agent fighter club clubname"
)
_FORMS = ("{noun}{mark}", "{mark}{noun}", "{noun}{mark}name", "{noun}{mark}id", "{mark}{noun}id")
# The keywords of two sides' headings with their marks, in order of preference.
_KEYS = [
    (form.format(noun=noun, mark=marks[0]), form.format(noun=noun, mark=marks[1]), marks)
    for marks in _MARKS
    for noun in ("", *_NOUNS)
    for form in _FORMS
]
_OPPONENTS = word_list("opponent opp opponentname oppteam")
_MOST_COLUMNS_COMPARED = 30
_MOST_SHARE_ALIKE = 0.05
_LEAST_SHARE_SHARED = 0.2


def find_sides(roles: Roles, *, by_cells: bool = False) -> Iterator[Sides]:
    """Columns that may be sides, the likeliest first. With `by_cells`, any headings will do."""
    given = roles.given
    if "a" in given and "b" in given:
        keys = roles.keys[given["a"]], roles.keys[given["b"]]
        marked = (marks for marks in _MARKS + _RARE_MARKS if all(map(_is_marked, keys, marks)))
        yield Sides(given["a"], given["b"], next(marked, ("a", "b")))
        return
    free = {roles.keys[name]: name for name in roles.free()}
    for first, second, marks in _KEYS:
        if first in free and second in free and not _has_third(second, marks, free):
            yield Sides(free[first], free[second], marks)
    own = roles.headed(["player", "team"])
    if own and (opponents := roles.headed(_OPPONENTS)):
        yield Sides(own[0], opponents[0], ("", "opponent"))
    texts = {key: name for key, name in free.items() if roles.table.is_text(name)}
    if not roles.table.survey:
        yield from (sides for sides in _marked_alike(texts) if _could_be_items(roles, sides))
    if by_cells and len(texts) <= _MOST_COLUMNS_COMPARED:
        any_two = (Sides(a, b, ("a", "b")) for a, b in combinations(texts.values(), 2))
        yield from (sides for sides in any_two if _share_labels(roles, sides))


def beside(roles: Roles, sides: Sides, role: str, nouns: list[str]) -> list[str | None]:
    """Each side's column of scores or of wins, such as home_score and away_score."""
    found = []
    mark_a, mark_b = sides.marks
    for end, name, mark, other in (("a", sides.a, mark_a, mark_b), ("b", sides.b, mark_b, mark_a)):
        key = roles.keys[name]
        tags = (key, key.removesuffix("id").removesuffix("name"), mark)
        names = [
            joined
            for tag in tags
            for noun in nouns
            for joined in (tag + noun, noun + tag, f"is{tag}{noun}")
        ]
        if role == "wins":
            names.append(f"w{mark}{other}")
        elif role == "score" and mark_a == "home":
            # As in football's FTHG: full-time home goals.
            names += [f"ft{mark[0]}g", f"{mark[0]}g", f"{mark[0]}goal", f"{mark[0]}score"]
        found.append(roles.find(f"{role}_{end}", names))
    if role == "score" and not any(found):
        # Each side may be followed by a column with the same heading, such as PTS.
        following = dict(pairwise(roles.table.names))
        after = [following.get(name, name) for name in sides.names]
        if all(keyword(roles.table.headings[name].name).rstrip("1") in nouns for name in after):
            return list(after)
    return found


def has_usual_headings(roles: Roles, sides: Sides) -> bool:
    keys = roles.keys[sides.a], roles.keys[sides.b], sides.marks
    return "a" in roles.given or sides.marks[1] == "opponent" or keys in _KEYS


def _is_marked(key: str, mark: str) -> bool:
    return key.endswith(mark) or (len(mark) > 1 and key.startswith(mark))


def _marked_alike(names: dict[str, str]) -> Iterator[Sides]:
    """Headings with any noun, such as wine_a and wine_b, unless a third goes with them."""
    for marks in _MARKS + _RARE_MARKS:
        first, second = marks
        for key, name in names.items():
            for before, after in ((key.removesuffix(first), ""), ("", key.removeprefix(first))):
                other = before + second + after
                is_pair = before + first + after == key and other in names
                if is_pair and not _has_third(other, marks, names):
                    yield Sides(name, names[other], marks)


def _has_third(key: str, marks: tuple[str, str], keys: Collection[str]) -> bool:
    """Whether the second side's heading has a successor, as player2 has in player3."""
    before, _, after = key.rpartition(marks[1])
    return marks[1] in _THIRDS and before + _THIRDS[marks[1]] + after in keys


def _could_be_items(roles: Roles, sides: Sides) -> bool:
    """Whether two columns seldom have the same label in a row, and hold no scores."""
    table = roles.table.sample()
    a, b = (table.labels(name).astype(object) for name in sides.names)
    return bool((a == b).mean() < _MOST_SHARE_ALIKE and not is_numeric(table, sides.a))


def _share_labels(roles: Roles, sides: Sides) -> bool:
    """Whether two columns draw on one stock of labels, and never have the same in a row."""
    table = roles.table.sample()
    a, b = (table.labels(name).astype(object) for name in sides.names)
    return bool(a.dropna().isin(b).mean() > _LEAST_SHARE_SHARED) and _could_be_items(roles, sides)
