"""Which format a file has, and its way to a table or to ballots."""

from preflearn.data import Preferences
from preflearn.io.reading.blt import is_blt, read_blt
from preflearn.io.reading.commits import check_committed
from preflearn.io.reading.delimited import read_text
from preflearn.io.reading.foreign import refuse_foreign
from preflearn.io.reading.formats import read_feather, read_parquet
from preflearn.io.reading.labelled import read_labelled
from preflearn.io.reading.options import ReadOptions, refuse_option
from preflearn.io.reading.preflib import is_preflib, read_preflib
from preflearn.io.reading.records import is_json, read_json
from preflearn.io.reading.rows import unfenced
from preflearn.io.reading.source import Origin, Source, decode, load, path_of
from preflearn.io.reading.table import Table


def open_source(origin: Origin, options: ReadOptions) -> Source:
    """A file's content: unpacked, and in UTF-8 if it is text."""
    source = load(origin)
    refuse_foreign(source)
    if source.is_parquet and (path := path_of(origin)) is not None:
        check_committed(path)
    if not source.is_workbook:
        refuse_option("sheet", options.sheet, "workbooks")
    if source.is_binary:
        if not source.is_labelled:
            refuse_option("encoding", options.encoding, "text, SPSS and Stata files")
        return source
    source = unfenced(decode(source, options.encoding))
    refuse_foreign(source)
    return source


def ballots_of(source: Source, options: ReadOptions) -> Preferences | None:
    """The data in a format that has one layout of its own, or None if the file is a table."""
    if source.is_binary or not (is_preflib(source) or is_blt(source)):
        return None
    scope = "tables, not to PrefLib or BLT files"
    refuse_option("columns", options.columns, scope)
    refuse_option("question", options.question, scope)
    refuse_option("weights", options.weight_column, scope)
    return read_preflib(source, options) if is_preflib(source) else read_blt(source, options)


def table_of(source: Source, options: ReadOptions) -> Table:
    """The rows and columns of a binary file, or of text that is already UTF-8."""
    if source.is_workbook:
        from preflearn.io.reading.workbooks import read_workbook

        return read_workbook(source, options)
    if source.is_parquet:
        return read_parquet(source)
    if source.is_feather:
        return read_feather(source)
    if source.is_labelled:
        return read_labelled(source, options)
    return read_json(source) if is_json(source) else read_text(source, options)


def plain_table(origin: Origin) -> Table:
    """A file beside the data, such as a design, which the data's options do not describe."""
    options = ReadOptions()
    return table_of(open_source(origin, options), options)
