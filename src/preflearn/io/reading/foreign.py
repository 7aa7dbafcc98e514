"""Well-known formats that are not read, each refused by its name and with a way out."""

import re
import zipfile
from io import BytesIO
from typing import NamedTuple

from preflearn.errors import DataError
from preflearn.io.reading.source import Source, refusing_damage

_OPENING_BYTES = 4096
_COPY = "Copy its table into a spreadsheet, and save that."
_EXPORT = "Export the table as CSV."
_UNPACK = "Unpack it first."
_NEVER = b"(?!)"


class Foreign(NamedTuple):
    """A format, known by how its content starts or by a file's suffix."""

    name: str
    advice: str
    start: bytes = _NEVER
    suffixes: tuple[str, ...] = ()


_WORD = Foreign("a Word document", _COPY, suffixes=(".doc",))
_SLIDES = Foreign("a PowerPoint presentation", _COPY, suffixes=(".ppt",))
_BINARY = (
    _WORD,
    _SLIDES,
    Foreign("a PDF document", _COPY, rb"%PDF-"),
    Foreign("a Rich Text document", _COPY, rb"\{\\rtf"),
    Foreign("an OpenDocument text", _COPY, rb"PK.{28}mimetype[a-z/.]+opendocument\.text"),
    Foreign("a picture", _COPY, rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP"),
    Foreign(
        "R data", "In R, save the table with write.csv.", rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]"
    ),
    Foreign(
        "a Python pickle, which can run code when it is opened",
        "If you trust it, load it yourself and save the table with to_csv.",
        rb"\x80[\x02-\x05]",
        (".pkl", ".pickle"),
    ),
    Foreign("a NumPy array", "Load it, and give it to Rankings or save it as CSV.", rb"\x93NUMPY"),
    Foreign("a MATLAB file", "Save the table with writetable.", rb"MATLAB \d\.\d MAT"),
    Foreign("an HDF5 file", _EXPORT, rb"\x89HDF\r\n"),
    Foreign("a SQLite database", _EXPORT, rb"SQLite format 3\0"),
    Foreign("a DuckDB database", _EXPORT, rb".{8}DUCK.\0"),
    Foreign("an Access database", _EXPORT, rb"\0\x01\0\0Standard (Jet|ACE) DB"),
    Foreign("a SAS data set", _EXPORT, rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
    Foreign("an SPSS portable file", "Save it as .sav.", suffixes=(".por",)),
    Foreign("an Avro file", "Export the table as Parquet.", rb"Obj\x01"),
    Foreign(
        "an ORC file", "Export the table as Parquet.", rb"ORC[\0-\x08\x0b\x0e-\x1f]", (".orc",)
    ),
    Foreign("a Feather file of version 1", "Save it again with a newer library.", rb"FEA1\0"),
    Foreign("a tar archive", _UNPACK, rb".{257}ustar(\x0000|  \0)"),
    Foreign("a 7-Zip archive", _UNPACK, rb"7z\xbc\xaf"),
    Foreign("a RAR archive", _UNPACK, rb"Rar!\x1a\x07"),
    Foreign("compressed with bzip2", _UNPACK, rb"BZh\d1AY&SY"),
    Foreign("compressed with xz", _UNPACK, rb"\xfd7zXZ"),
    Foreign("compressed with Zstandard", _UNPACK, rb"\x28\xb5\x2f\xfd"),
)
_ZIP_MEMBERS = {"word/document.xml": _WORD, "ppt/presentation.xml": _SLIDES}
_TEXT = (
    Foreign(
        "a record of chess games in PGN",
        "Save the games as a table with the columns white, black and result.",
        rb'\s*\[\w+ "[^\r\n]*"\]\s*\[\w+ "',
        (".pgn",),
    ),
    Foreign("an HTML page", _COPY, rb"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|table)[\s>]"),
    Foreign(
        "an XML document", _EXPORT, rb"\s*<\?xml[^>]*>\s*<|\s*<\w+( [^<>]*)?>\s*<\w", (".xml",)
    ),
    Foreign("YAML", "Save it as JSON or CSV.", suffixes=(".yaml", ".yml")),
    Foreign("a SQL script", "Run it, and export the table as CSV.", suffixes=(".sql",)),
    Foreign("in Weka's ARFF", _EXPORT, rb"(?i)(%[^\n]*\n|\s)*@relation\s"),
    Foreign(
        "in the LETOR format of search results",
        "Save a table with the columns assessor (the query), item and rating.",
        rb"\s*\d+ qid:",
    ),
    Foreign(
        "a Git LFS pointer, and not the data",
        "Fetch them with git lfs pull.",
        rb"version https://git-lfs",
    ),
)


def refuse_foreign(source: Source) -> None:
    """Text formats are known only once the source is decoded."""
    formats = _TEXT if source.encoding else _BINARY
    opening = source.content[:_OPENING_BYTES]
    found = [
        each
        for each in formats
        if source.suffix in each.suffixes or re.match(each.start, opening, re.DOTALL)
    ]
    if source.is_zip:
        with refusing_damage(), zipfile.ZipFile(BytesIO(source.content)) as archive:
            found += [_ZIP_MEMBERS[name] for name in archive.namelist() if name in _ZIP_MEMBERS]
    if found:
        raise DataError(f"The file is {found[0].name}. {found[0].advice}")
