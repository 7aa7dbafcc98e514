import datetime as dt
import enum
import json
import uuid
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from preflearn import DataError
from preflearn.io import values

OSLO = ZoneInfo("Europe/Oslo")
LABELS = [
    *("007", "NA", "nan", "", "é寿\ud800\x00", 7, 2**70, -0.1, float("inf"), True, None, b"\xff"),
    *((1, ("a", 2.5)), frozenset({1, "b"}), Decimal("1.10"), Fraction(1, 3), uuid.UUID(int=5)),
    *(dt.date(2020, 1, 2), dt.time(3, 4), dt.timedelta(-1, 2, 3), dt.datetime(1500, 1, 2, 3)),
    *(dt.datetime(2020, 6, 1, tzinfo=OSLO), pd.Timestamp("2020-01-01 00:00:00.000000001")),
    *(pd.Timestamp("2020-06-01", tz="Europe/Oslo"), pd.Timedelta(5), pd.Period("2020Q1")),
    pd.Interval(0, 1),
]
COLUMNS = {
    "mixed": pd.Series(LABELS, dtype=object),
    "equal but different": pd.Series([1, 1.0, True, "1", None, np.nan], dtype=object),
    "tuples": pd.Series([(1, 2), (3, 4)]),
    "text": pd.Series(["b", "a", None, "b"]),
    "text as objects": pd.Series(["b", "a", "b"], dtype=object),
    "nullable text": pd.Series(["b", None], dtype="string"),
    "nullable ints": pd.Series([2**60 + 1, None], dtype="Int64"),
    "nullable truths": pd.Series([True, None], dtype="boolean"),
    "arrow": pd.Series([3, None], dtype="int64[pyarrow]"),
    "floats": pd.Series([0.1, np.nan], dtype=np.float32),
    "categories": pd.Series(pd.Categorical(["hi", None], ["lo", "hi"], ordered=True)),
    "bins": pd.cut(pd.Series([1, 5]), [0, 2, 9]),
    "dates": pd.Series(pd.to_datetime(["2020-01-01", None])),
    "zoned": pd.Series(pd.to_datetime(["2020-01-01", None]).tz_localize("Europe/Oslo")),
    "periods": pd.Series(pd.period_range("2020-01", periods=2, freq="M")),
    "empty": pd.Series([], dtype=object),
}


def round_trip(value):
    arrays = []

    def keep(array):
        assert not array.dtype.hasobject
        arrays.append(array)
        return str(len(arrays) - 1)

    text = json.dumps(values.encode(value, keep), allow_nan=False)
    return values.decode(json.loads(text), lambda name: arrays[int(name)])


def test_labels_keep_their_value_and_type():
    for label, back in zip(LABELS, round_trip(LABELS), strict=True):
        assert back == label
        assert type(back) is type(label)
        assert str(back) == str(label) or isinstance(label, frozenset)


@pytest.mark.parametrize("name", COLUMNS)
def test_columns_keep_their_type_in_every_container(name):
    column = COLUMNS[name].rename(name)
    index = pd.Index(column, dtype=column.dtype, tupleize_cols=False)
    table = pd.DataFrame({"a": column, 1: column}).set_axis(index)
    back = round_trip(column)
    pd.testing.assert_series_equal(back, column, check_exact=True)
    assert [type(value) for value in back] == [type(value) for value in column]
    pd.testing.assert_index_equal(round_trip(index), index, exact=True)
    pd.testing.assert_frame_equal(round_trip(table), table, check_exact=True)


def test_a_dict_is_not_mistaken_for_a_tag():
    nested = {"array": "0", "inner": {1: (2,), "tuple": [3]}}
    assert round_trip(nested) == nested


def test_a_label_that_cannot_be_saved_is_named():
    with pytest.raises(DataError, match=r"Colour\.RED is a Colour"):
        round_trip([enum.Enum("Colour", "RED").RED])


@pytest.mark.parametrize(("lowest", "highest"), [(0, 255), (0, 256), (-1, 9), (0, 2**32)])
def test_many_small_numbers_come_back_in_their_own_type(lowest, highest):
    numbers = np.tile([lowest, highest], (40_000, 1))
    np.testing.assert_array_equal(round_trip(numbers), numbers, strict=True)
