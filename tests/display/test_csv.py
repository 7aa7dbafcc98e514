import io

import pandas as pd
import pytest

from preflearn.display.export import write_csv
from preflearn.display.table import Table


@pytest.mark.parametrize(("separator", "line_end"), [(",", "\r\n"), ("\t", "\n")])
@pytest.mark.parametrize("rows", [0, 20_000])
def test_whole_numbers_are_written_as_pandas_writes_them(separator, line_end, rows):
    frame = pd.DataFrame({"a, b": pd.array([1, None] * rows, "Int32"), "c": [-(2**62), 0] * rows})
    frame = frame.astype({"c": int})
    expected = frame.to_csv(sep=separator, index=False, lineterminator=line_end)
    text, binary = io.StringIO(newline=""), io.BytesIO()
    for stream in (text, binary):
        write_csv(Table("data", frame), stream, separator, line_end)
    assert text.getvalue() == binary.getvalue().decode() == expected
