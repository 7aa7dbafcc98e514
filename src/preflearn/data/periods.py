"""The data's times, cut into equal periods."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset, Preferences, tables
from preflearn.data.spellings import CLOCKS, keyword, parse_dates
from preflearn.errors import (
    DataError,
    RowError,
    check_choice,
    check_positive,
    listed,
    quoted,
    typed,
)
from preflearn.limits import check_limit

# The option `period`: a key of `FREQUENCIES` for dates, a length for numbers, or None.
PeriodOption: TypeAlias = str | float | None
# The start of a period.
PeriodLabel: TypeAlias = pd.Period | float

MAX_PERIODS = 20_000
FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_MOST_BY_DEFAULT = 60
# Numbers past this, with a period such as "month", are seconds since 1970.
_LEAST_TIMESTAMP = 1e8
_MOST_TIMESTAMP = 9e9
_ROUNDING = 1e-9


def check_period(period: PeriodOption) -> None:
    """The option `period`: a name for dates, or a length for numbers."""
    if isinstance(period, str):
        check_choice("period", period, FREQUENCIES)
    elif period is not None:
        check_positive("period", period)


@dataclass(frozen=True)
class Periods:
    """Every period from the first with data to the last, numbered from 0.

    Attributes:
        unit: A key of `FREQUENCIES`, or a length.
        first: The start of period 0: a pandas Period, or a number.
        codes: For each part of the data, the period of each row.
    """

    unit: str | float
    first: PeriodLabel
    count: int
    codes: tuple[Array, ...]

    @classmethod
    def of(cls, data: Dataset, period: PeriodOption) -> Self:
        times = [_times(part, period) for part in data.parts]
        if len({each.dtype.kind == "M" for each in times}) > 1:
            raise DataError("Some of the data have dates for times, and some have numbers.")
        whole = pd.concat(times, ignore_index=True)
        cut = _by_date if whole.dtype.kind == "M" else _by_number
        unit, first, codes = cut(whole, period)
        count = int(codes.max()) + 1
        advice = 'Give a longer period, such as "month" for dates or timestamps.'
        check_limit("periods from the first time to the last", count, MAX_PERIODS, advice)
        ends = np.cumsum([len(each) for each in times])[:-1]
        periods = cls(unit, first, count, tuple(np.split(codes.astype(np.int64), ends)))
        if count == 1:
            raise DataError(
                f"All the data fall in {periods.name(0)}, so show no change. Give a shorter "
                "period, or use a model without time."
            )
        return periods

    @property
    def labels(self) -> pd.Index:
        return pd.Index([self.label(position) for position in range(self.count)], name="period")

    @property
    def notes(self) -> tuple[str, ...]:
        empty = self.count - len(np.unique(np.concatenate(self.codes)))
        note = f"{empty:,} of the {self.count:,} periods have no data, and count as time passing."
        return (note,) if empty else ()

    def label(self, position: int) -> PeriodLabel:
        if isinstance(self.first, pd.Period):
            return self.first + int(position)
        length = float(self.unit)
        start = round(self.first + position * length, 9)
        return int(start) if self.first % 1 == length % 1 == 0 else start

    def name(self, position: int) -> str:
        label = self.label(position)
        return str(label) if isinstance(self.unit, str) else f"period {label}"

    def describe(self) -> str:
        noun = self.unit if isinstance(self.unit, str) else "period"
        return f"{self.count:,} {noun}s from {self.label(0)} to {self.label(self.count - 1)}"

    def position(self, period: object) -> int:
        """The number of the period that holds a time, which may be outside the data's span."""
        try:
            if isinstance(self.first, pd.Period):
                found = _holding(period, self.first).ordinal - self.first.ordinal
            else:
                since = float(str(period)) - self.first
                found = int(np.floor(since / float(self.unit) + _ROUNDING))
        except (TypeError, ValueError, OverflowError):
            raise DataError(
                f"{quoted(period)} does not name one period. The data have {self.describe()}."
            ) from None
        if not -MAX_PERIODS <= found < self.count + MAX_PERIODS:
            raise DataError(f"{quoted(period)} is too far from the data's {self.describe()}.")
        return int(found)


def _holding(time: object, like: pd.Period) -> pd.Period:
    """The one period of that frequency which holds a time."""
    # An ISO form, since 1/2/2020 could be either of two days.
    if not re.match(r"\d{4}(-|Q|$)", str(time)):
        raise ValueError(time)
    span = pd.Period(str(time))
    start = span.asfreq(like.freqstr, "start")
    if start != span.asfreq(like.freqstr, "end"):
        raise ValueError(time)
    return start


def clock_of(part: Preferences) -> Hashable:
    """The further column that gives the times: "time", or else a lone one such as "year"."""
    clocks = [name for name in part.further_columns if keyword(str(name)) in CLOCKS]
    return clocks[0] if part.time is None and len(clocks) == 1 else "time"


def _times(part: Preferences, period: PeriodOption) -> pd.Series:
    """A part's times, as floats or as dates without a zone."""
    further = part.further_columns
    column = further.get(clock_of(part))
    if column is None:
        raise DataError(
            "A model of change needs each row's time: a column named time or date, or time= "
            f"beside a table of ranks. For a file, name it with {typed(columns='time=NAME')}."
            + (f" The further columns are: {listed(further)}." if further else "")
            + part.advice_on_missing_column
        )
    try:
        times = _parsed(column.reset_index(drop=True))
        if times.dtype.kind == "M":
            return times.dt.tz_localize(None).astype("datetime64[us]")
        if isinstance(period, str) and times.min() > _LEAST_TIMESTAMP:
            tables.refuse(
                (times > _MOST_TIMESTAMP).to_numpy(), column, "{} is not in seconds since 1970."
            )
            return pd.to_datetime(times, unit="s").astype("datetime64[us]")
        if period is None:
            cause = "the time {} is not a whole number, so give the length of a period."
            tables.refuse((times % 1 != 0).to_numpy(), column, cause)
    except RowError as error:
        raise part.error(np.array(error.rows) - 1, error.cause, column.name) from None
    return times


def _parsed(column: pd.Series) -> pd.Series:
    tables.refuse(column.isna().to_numpy(), column, "the cell is empty, and needs a time.")
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if column.dtype.kind == "M":
        return column
    if not pd.api.types.is_numeric_dtype(column):
        codes, distinct = pd.factorize(column)
        texts = pd.Index([str(each).strip() for each in distinct])
        tables.refuse((texts == "")[codes], column, "the cell is empty, and needs a time.")
        if pd.to_numeric(texts, errors="coerce").isna()[codes].mean() > 0.5:
            return pd.Series(_dates(texts, codes, column)[codes])
    return pd.Series(tables.numbers(column, "a time"))


def _dates(texts: pd.Index, codes: Array, column: pd.Series) -> pd.DatetimeIndex:
    if (dates := parse_dates(texts)) is not None and dates.year.min() > 1000:
        return dates
    advice = "Write dates as 2024-03-31, or number the periods."
    loose = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    unreadable = ~np.asarray(loose.year > 1000)
    tables.refuse(unreadable[codes], column, f"{{}} cannot be read as a date. {advice}")
    strict = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    row = int(np.argmax(strict.isna()[codes]))
    cause = f"{quoted(column.iloc[row])} is among dates whose order of day and month is unclear."
    raise RowError([row + 1], f"{cause} {advice}")


def _by_date(dates: pd.Series, period: PeriodOption) -> tuple[str, pd.Period, Array]:
    if period is not None and not isinstance(period, str):
        raise DataError(f"The times are dates, so period must be one of {listed(FREQUENCIES)}.")
    for unit in [period] if period else FREQUENCIES:
        periods = dates.dt.to_period(FREQUENCIES[unit])
        codes = periods.array.asi8 - periods.min().ordinal
        if codes.max() < _MOST_BY_DEFAULT:
            break
    return unit, periods.min(), codes


def _by_number(numbers: pd.Series, period: PeriodOption) -> tuple[float, float, Array]:
    times = numbers.to_numpy()
    if isinstance(period, str):
        if period != "year" or times.min() < 1000 or times.max() > 9999:
            raise DataError(
                f"The times are numbers, which cannot be cut by {period}. Leave period out, or "
                "give its length as a number."
            )
        period = 1
        times = np.floor(times)
    unit = float(period or 1)
    first = float(times.min())
    return unit, first, np.floor(np.minimum((times - first) / unit, 1e15) + _ROUNDING)
