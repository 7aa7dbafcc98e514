"""Which format a file has, and its way to a table or to ballots."""

from preflearn.data import Preferences
from preflearn.io.reading import formats
from preflearn.io.reading.commits import check_committed
from preflearn.io.reading.delimited import read_text
from preflearn.io.reading.options import ReadOptions, refuse_option
from preflearn.io.reading.preflib import is_preflib, read_preflib
from preflearn.io.reading.rows import unfenced
from preflearn.io.reading.source import Origin, Source, decode, load, path_of
from preflearn.io.reading.table import Table

_JSON_OPENINGS = (b'{"', b"[{", b'["', b"[[")
_OPENING_BYTES = 200


def open_source(origin: Origin, options: ReadOptions) -> Source:
    """A file's content: unpacked, and in UTF-8 if it is text."""
    source = load(origin)
    if source.is_parquet and (path := path_of(origin)) is not None:
        check_committed(path)
    if not source.is_workbook:
        refuse_option("sheet", options.sheet, "workbooks")
    if source.is_binary:
        refuse_option("encoding", options.encoding, "text files")
        return source
    return decode(source, options.encoding)


def ballots_of(source: Source, options: ReadOptions) -> Preferences | None:
    """The data in a format that has one layout of its own, or None if the file is a table."""
    if source.is_binary or not is_preflib(source):
        return None
    scope = "tables, not to PrefLib files"
    refuse_option("columns", options.columns, scope)
    refuse_option("question", options.question, scope)
    refuse_option("weights", options.weight_column, scope)
    return read_preflib(source, options)


def table_of(source: Source, options: ReadOptions) -> Table:
    """The rows and columns of a binary file, or of text that is already UTF-8."""
    if source.is_workbook:
        from preflearn.io.reading.workbooks import read_workbook

        return read_workbook(source, options)
    if source.is_parquet:
        return formats.read_parquet(source)
    source = unfenced(source)
    opening = b"".join(source.content[:_OPENING_BYTES].split())
    if opening.startswith(_JSON_OPENINGS) or source.suffix in (".json", ".jsonl"):
        return formats.read_json(source)
    return read_text(source, options)
