"""The bytes of a path, a stream or standard input, and their text."""

import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO, Protocol, TypeAlias, runtime_checkable

from zlib_ng import gzip_ng, zlib_ng

from preflearn.errors import DataError, listed, quoted, typed
from preflearn.files import FilePath
from preflearn.limits import MAX_FILE_BYTES, check_limit, check_memory

_ENCODING_NAMES = {
    "utf-8": "UTF-8",
    "utf-16le": "UTF-16",
    "utf-16be": "UTF-16",
    "utf-32le": "UTF-32",
    "utf-32be": "UTF-32",
    "cp1252": "Windows-1252",
}
_GZIP_MARK = b"\x1f\x8b"
_ZIP_MARK = b"PK\x03\x04"
_XLS_MARK = b"\xd0\xcf\x11\xe0"
_PARQUET_MARK = b"PAR1"
FEATHER_MARK = b"ARROW1\0\0"
_ARROW_STREAM_MARK = b"\xff\xff\xff\xff"
_SPSS_MARKS = (b"$FL2@(#)", b"$FL3@(#)")
# Before Stata 13: the format's number, the byte order, and a 1.
_STATA_MARK = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")
# A zip archive with one of these is a workbook: xlsx or xlsb, and ods.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
# A NUL among these shows a binary file, or UTF-16 without its byte-order mark.
_OPENING_CHARACTERS = 64
_CHUNK_BYTES = 2**18
_MEMORY_PER_BYTE = 4
_BYTES_BETWEEN_CHECKS = 2**24


@runtime_checkable
class Readable(Protocol):
    """An open file, of bytes or of text."""

    def read(self, size: int, /) -> bytes | str: ...


Origin: TypeAlias = FilePath | Readable


@dataclass(frozen=True)
class Source:
    """A file's content and, once that is UTF-8, the encoding that it had."""

    content: bytes
    name: str
    encoding: str = ""

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    @property
    def is_parquet(self) -> bool:
        return self.content.startswith(_PARQUET_MARK) and self.content.endswith(_PARQUET_MARK)

    @property
    def is_zip(self) -> bool:
        return self.content.startswith(_ZIP_MARK)

    @property
    def is_workbook(self) -> bool:
        return self.is_zip or self.content.startswith(_XLS_MARK)

    @property
    def is_feather(self) -> bool:
        return self.content.startswith((FEATHER_MARK, _ARROW_STREAM_MARK))

    @property
    def is_spss(self) -> bool:
        return self.content.startswith(_SPSS_MARKS)

    @property
    def is_labelled(self) -> bool:
        return self.is_spss or _STATA_MARK.match(self.content) is not None

    @property
    def is_binary(self) -> bool:
        return self.is_parquet or self.is_feather or self.is_workbook or self.is_labelled


def path_of(origin: Origin) -> Path | None:
    """The path that `origin` names, or None for an open file or standard input."""
    if isinstance(origin, str | os.PathLike) and origin not in ("", "-"):
        return Path(origin).expanduser()
    return None


def load(origin: Origin) -> Source:
    """Read a file whole, and unpack it if it is gzipped or alone in a zip archive."""
    if (path := path_of(origin)) is not None:
        with path.open("rb") as file:
            return _load_stream(file, path.name)
    if isinstance(origin, Readable):
        # Only streams that come from a file have a name.
        return _load_stream(origin, str(getattr(origin, "name", "")))
    if isinstance(origin, str) and origin == "-":
        # A notebook's or a test's standard input may have no bytes beneath it.
        return _load_stream(getattr(sys.stdin, "buffer", sys.stdin), "")
    if isinstance(origin, str):
        raise DataError("The file's name is empty.")
    raise DataError(
        f"Expected a path or an open file, not {type(origin).__name__}. For a table, use "
        "Rankings, Comparisons, Ratings or Clicks."
    )


def decode(source: Source, encoding: str | None) -> Source:
    """The same text as UTF-8. What came as text is left as it is, but for NULs and CR CR LF."""
    if encoding is not None:
        _check_encoding(encoding)
    if source.content and not source.encoding:
        source = _decoded(source) if encoding is None else _decoded_as(source, encoding)
    # Fixed-width exports pad cells with these. They would make two items of one.
    content = source.content.replace(b"\0", b"")
    if b"\r\r\n" in content[:_CHUNK_BYTES]:
        # Python's csv module ends lines so on Windows, unless it is told otherwise.
        content = content.replace(b"\r\r\n", b"\r\n")
    return replace(source, content=content)


def _decoded(source: Source) -> Source:
    if source.content.isascii() and b"\0" not in source.content[:_OPENING_CHARACTERS]:
        # The usual file needs neither the library, which is slow to load, nor a copy as text.
        return replace(source, encoding="UTF-8")
    from bs4 import UnicodeDammit

    # Latin-1 fits any bytes, and is refused below. With it the library never goes on to guess,
    # which would depend on what else is installed, or to replace characters.
    found = UnicodeDammit(source.content, user_encodings=["utf-8", "cp1252", "latin-1"])
    name = _ENCODING_NAMES.get(found.original_encoding or "")
    text = found.unicode_markup
    if name is None or text is None or "\0" in text[:_OPENING_CHARACTERS]:
        raise DataError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, or has NUL characters at its "
            f"start. Name its encoding, as in {typed(encoding='shift_jis')}."
        )
    return Source(found.markup if name == "UTF-8" else text.encode(), source.name, name)


def check_size(size: int, advice: str = "") -> None:
    """Refuse a file that is past the limit once unpacked, or too large for the free memory."""
    check_limit("bytes in the file", size, MAX_FILE_BYTES, advice)
    check_memory("Reading the file", _MEMORY_PER_BYTE * size, advice)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn the faults of a gzip or zip file into a `DataError`."""
    try:
        yield
    except (
        EOFError,
        OSError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        zlib_ng.error,
    ) as error:
        raise DataError(f"The compressed file is damaged or locked: {error}") from None


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no text encoding {quoted(encoding)}.") from None


def _decoded_as(source: Source, encoding: str) -> Source:
    try:
        text = source.content.decode(encoding)
    except UnicodeError as error:
        raise DataError(f"The file is not in the encoding {encoding}: {error}") from None
    return Source(text.removeprefix("\ufeff").encode(), source.name, encoding)


def _load_stream(stream: Readable, name: str) -> Source:
    if isinstance(stream, BufferedReader) and stream.seekable():
        return _unpacked(stream, name)
    is_text = isinstance(stream.read(0), str)
    content = BytesIO()
    for chunk in _chunks(stream):
        content.write(chunk)
    if is_text:
        return Source(content.getvalue().removeprefix("\ufeff".encode()), name, "UTF-8")
    content.seek(0)
    return _unpacked(content, name)


def _unpacked(file: IO[bytes], name: str) -> Source:
    """The rest of a file that can seek, whose size is checked before any of it is held."""
    start = file.tell()
    mark = file.read(len(_ZIP_MARK))
    size = file.seek(0, os.SEEK_END) - start
    check_size(size)
    file.seek(start)
    if mark.startswith(_GZIP_MARK):
        with refusing_damage():
            return Source(_gunzipped(file), name)
    if mark == _ZIP_MARK:
        with refusing_damage(), zipfile.ZipFile(file) as archive:
            if (member := _only_member(archive)) is not None:
                with archive.open(member) as packed:
                    return Source(packed.read(member.file_size), member.filename)
        file.seek(start)
    return Source(file.read(size), name)


def _gunzipped(file: IO[bytes]) -> bytes:
    """Gzip records only its last member's size, modulo 2³², so a first pass has to measure it.

    That pass holds nothing, and zlib-ng makes it in a fraction of a second for a small file.
    """
    start = file.tell()
    with gzip_ng.open(file) as unpacked:
        size = sum(map(len, _chunks(unpacked)))
    file.seek(start)
    with gzip_ng.open(file) as unpacked:
        content: bytes = unpacked.read(size)
    return content


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """The one file in an archive, or None if the archive is a workbook."""
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.startswith("__MACOSX")
    ]
    check_size(sum(member.file_size for member in members))
    if len(members) == 1:
        return members[0]
    names = [member.filename for member in members]
    if _WORKBOOK_MEMBERS.isdisjoint(names):
        raise DataError(f"The archive holds {listed(names)}. Unpack it, and read one file.")
    return None


def _chunks(stream: Readable) -> Iterator[bytes]:
    """A stream of unknown size in pieces, which is refused as soon as it proves too large."""
    advice = "That counts only as much as was read."
    size = 0
    checked = 0
    while piece := stream.read(_CHUNK_BYTES):
        chunk = piece.encode() if isinstance(piece, str) else piece
        size += len(chunk)
        if size - checked >= _BYTES_BETWEEN_CHECKS:
            check_size(size, advice)
            checked = size
        yield chunk
    check_size(size)
