import io
import tempfile

import openpyxl
import pandas as pd
import pytest

from preflearn.display.overview import Overview
from preflearn.display.table import Table
from preflearn.display.workbook import workbook


def overview_of(frame):
    return Overview("Title", "Subject", (Table("items", frame),))


@pytest.mark.parametrize("label", ["x" * 32_767, "<r>a&b</r>", "=1+1"], ids=lambda text: text[:9])
def test_a_label_is_written_whole(label):
    content = workbook(overview_of(pd.DataFrame({label: [label]})))
    assert list(openpyxl.load_workbook(io.BytesIO(content))["items"].values) == [(label,)] * 2


@pytest.mark.parametrize(
    "columns",
    [
        {"item": ["x" * 32_768]},
        {"x" * 32_768: [1]},
        {"item": range(1_048_576)},
        dict.fromkeys(range(16_385), (1,)),
    ],
)
def test_what_a_workbook_would_cut_is_refused(columns):
    with pytest.raises(ValueError, match="Write CSV or JSON"):
        workbook(overview_of(pd.DataFrame(columns)))


def test_a_failure_in_the_temporary_folder_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(OSError, match="workbook could not be made"):
        workbook(overview_of(pd.DataFrame({"item": ["A"]})))
