import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.periods import Periods


def periods_of(times, period=None):
    table = {"winner": ["A"] * len(times), "loser": ["B"] * len(times), "time": times}
    return Periods.of(Dataset(pf.Comparisons(table)), period)


@pytest.mark.parametrize(
    ("times", "period", "codes", "last"),
    [
        ([3, 7, 4], None, [0, 4, 1], "7"),
        (["3", " 7"], None, [0, 4], "7"),
        ([1990, 1994, 2003], 4, [0, 1, 3], "2002"),
        ([0.1, 0.3, 0.7], 0.1, [0, 2, 6], "0.7"),
        ([1999, 2001], "year", [0, 2], "2001"),
        (["2019-12-31", "2021-01-01"], "year", [0, 2], "2021"),
        (["2020-01-01", "2020-01-03"], None, [0, 2], "2020-01-03"),
        (["2019-12-31", "2022-01-01"], None, [0, 25], "2022-01"),
        (["31/01/2020", "01/07/2020"], "quarter", [0, 2], "2020Q3"),
        (pd.PeriodIndex(["2020-01", "2020-03"], freq="M"), "month", [0, 2], "2020-03"),
        (
            pd.to_datetime(["2020-01-01", "2020-03-01"]).tz_localize("Asia/Tokyo"),
            "month",
            [0, 2],
            "2020-03",
        ),
        ([1_000_000_000, 1_100_000_000], "year", [0, 3], "2004"),
    ],
)
def test_times_are_cut_into_periods(times, period, codes, last):
    periods = periods_of(times, period)
    assert (periods.codes[0].tolist(), str(periods.labels[-1])) == (codes, last)
    assert [periods.position(label) for label in periods.labels] == list(range(periods.count))


@pytest.mark.parametrize(
    ("times", "period", "message"),
    [
        (["2020-01-01", "2020-13-45", "2021-01-01"], None, "Row 2.*'2020-13-45' cannot be read"),
        (["2020-01-01", "2021-01-01", "soon"], None, "Row 3.*'soon' cannot be read"),
        (["March", "April"], None, "Row 1.*'March' cannot be read"),
        (["1/2/2020", "3/4/2020"], None, "Row 1.*order of day and month"),
        (["1", "2", "x"], None, "Row 3.*must be a number"),
        ([1, None, 2], None, "Row 2.*empty"),
        ([1, 2.5], None, "Row 2.*length of a period"),
        ([1, 2], "month", "cannot be cut by month"),
        (["2020-01-01", "2021-01-01"], 7, "times are dates"),
        (["2020-01-01", "2020-06-01"], "year", "All the data fall in 2020"),
        ([1, 10**9], None, "the limit is 20,000"),
    ],
)
def test_bad_times_are_refused(times, period, message):
    with pytest.raises(pf.DataError, match=message):
        periods_of(times, period)
