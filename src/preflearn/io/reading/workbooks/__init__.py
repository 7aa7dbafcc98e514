"""Workbooks: xlsx, xlsb, xls and ods."""

from preflearn.io.reading.workbooks.sheets import read_workbook

__all__ = ["read_workbook"]
