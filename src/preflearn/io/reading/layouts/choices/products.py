"""A task in each row, with a column for each attribute of each product: price_1, price_2, ..."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, tables
from preflearn.data.attributes import names_none
from preflearn.data.spellings import keyword
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.choices.building import (
    attribute_cells,
    choices_of,
    with_categories,
)
from preflearn.io.reading.layouts.choices.keys import CHOICE_NAMES
from preflearn.io.reading.layouts.choices.sets import item_sets
from preflearn.io.reading.layouts.people import take_people
from preflearn.io.reading.layouts.side_columns import find_sides
from preflearn.io.reading.roles import Roles, names_an_item
from preflearn.io.reading.table import codes_of

# By attribute and then by product, a column's name.
Grid: TypeAlias = dict[str, dict[str, str]]

_HEADINGS = (
    re.compile(r"(?P<attribute>.+)[._ ](?P<product>[^._ ]+)"),
    re.compile(r"(?P<attribute>.*\D)(?P<product>\d+)"),
    re.compile(r"(?P<product>[^._ ]+)[._ ](?P<attribute>.+)"),
)
_AVAILABLE = ("av", "avail", "available", "availability")
_CONSTANT = "alternative"
_NO_PRODUCT = -1
_UNREAD = -2
_LEAST_SHARE_READ = 0.5


def _propose(roles: Roles) -> Iterator[Proposal]:
    is_asked = roles.options.kind == "choices"
    if not (name := roles.take("best", [*CHOICE_NAMES, "mode"])):
        return
    if (
        roles.take("worst")
        and not roles.listed
        and len(item_sets(roles, named_as_items=False)) == 1
    ):
        return
    answers = roles.table.sample().labels(name)
    for grid in map(partial(_grid, roles), _HEADINGS):
        products = _products(grid)
        if not grid or (_places(answers, products) >= 0).mean() < _LEAST_SHARE_READ:
            continue
        is_one_list = len(grid) == 1 and (
            not is_asked or names_an_item(*grid) or _has_text(roles, grid)
        )
        are_sides = len(products) == 2 and next(find_sides(roles), None) is not None
        if is_one_list or (are_sides and not is_asked):
            return
        roles.listed = [column for columns in grid.values() for column in columns.values()]
        take_people(roles)
        yield Proposal("products side by side", Evidence.EXPORT, roles, partial(_read, grid))
        return


def _grid(roles: Roles, heading: re.Pattern[str]) -> Grid:
    """The attributes whose products are among those of the attribute that has most."""
    grid: Grid = {}
    for name in roles.listed or roles.free():
        if parts := heading.fullmatch(name):
            grid.setdefault(parts["attribute"], {})[parts["product"]] = name
    products = set(_products(grid))
    return {name: own for name, own in grid.items() if len(own) > 1 and own.keys() <= products}


def _products(grid: Grid) -> list[str]:
    longest: dict[str, str] = max(grid.values(), key=len, default={})
    return list(longest)


def _has_text(roles: Roles, grid: Grid) -> bool:
    return any(roles.table.is_text(name) for own in grid.values() for name in own.values())


def _places(answers: pd.Series, products: list[str]) -> Array:
    """Each answer's position in `products`. "choice2" and "Option B" name 2 and B."""
    known = {_mark(product): at for at, product in enumerate(products)}
    known |= {keyword(product): at for at, product in enumerate(products)}

    def place(answer: str) -> int:
        found = known.get(keyword(answer), known.get(_mark(answer), _UNREAD))
        return _NO_PRODUCT if found == _UNREAD and names_none(answer) else found

    places = [place(str(answer).removesuffix(".0")) for answer in answers.cat.categories]
    return np.array([*places, _NO_PRODUCT])[codes_of(answers)]


def _mark(label: str) -> str:
    return keyword(re.sub(r"^\D+(?=\d+$)|^.*[ _](?=.$)", "", label))


def _read(grid: Grid, roles: Roles) -> Choices:
    table = roles.table
    products = _products(grid)
    answers = table.labels(roles.taken["best"])
    has_none = any(map(names_none, answers.cat.categories)) and not any(map(names_none, products))
    if has_none or not roles.options.or_none:
        table.drop_empty([roles.taken["best"]])
    if has_none:
        roles.options = roles.options.adding({"or_none": True})
    rows, places = np.indices((len(table), len(products))).reshape(2, -1)
    frame = pd.DataFrame({"task": rows})
    for end in ("best", "worst"):
        if name := roles.taken.get(end):
            picked = _places(table.labels(name), products)
            cause = "{} is not one of the products that have columns."
            tables.refuse(picked == _UNREAD, table.cells[name], cause)
            frame[end] = picked[rows] == places
    described = pd.DataFrame({name: _stacked(roles, own, products) for name, own in grid.items()})
    flags = [name for name in grid if keyword(name) in _AVAILABLE]
    is_offered = (described[flags] != 0).all(axis=1).to_numpy()
    described = described.drop(columns=flags)
    # Products with names, such as the bus, have utilities of their own. Numbered ones have not.
    if len({re.sub(r"\d+$|(^|(?<=[ _])).$", "", product) for product in products}) > 1:
        described.insert(0, _CONSTANT, np.array(products, dtype=object)[places])
    described = described[is_offered].reset_index(drop=True)
    described = with_categories(roles, described, all_codes=False)
    frame = frame[is_offered].reset_index(drop=True).join(described)
    return choices_of(roles, frame, rows[is_offered], list(described))


def _stacked(roles: Roles, columns: dict[str, str], products: list[str]) -> pd.Series:
    """One attribute of each product of each row in turn. Without a column it is 0, or empty."""
    cells = pd.DataFrame({key: attribute_cells(roles.table, name) for key, name in columns.items()})
    lacking = 0.0 if (cells.dtypes != np.dtype(object)).all() else np.nan
    return pd.Series(cells.reindex(columns=products, fill_value=lacking).to_numpy().ravel())


LAYOUT = Layout(_propose, Evidence.EXPORT, ["choices"], ["best", "worst"], ["columns"])
