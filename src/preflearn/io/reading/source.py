"""The bytes of a path, a stream or standard input, and their text."""

import gzip
import sys
import zipfile
import zlib
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, Any

from preflearn.errors import DataError, listed, quoted
from preflearn.io.reading.options import option
from preflearn.limits import MAX_FILE_BYTES, check_limit, check_memory

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_CHUNK = 2**24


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
        return self.content.startswith(b"PAR1") and self.content.endswith(b"PAR1")

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    @property
    def is_binary(self) -> bool:
        return self.is_parquet or self.is_workbook


def is_folder(path: Any) -> bool:
    named = isinstance(path, str | PathLike) and path not in ("", "-")
    return named and Path(path).expanduser().is_dir()


def load(path: Any) -> Source:
    """Read a file whole, and unpack it if it is gzipped or alone in a zip archive."""
    if isinstance(path, str) and path == "-":
        path = getattr(sys.stdin, "buffer", sys.stdin)
    if hasattr(path, "read"):
        source = Source(_drain(path), str(getattr(path, "name", "")))
    elif not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise DataError(
            f"Expected a path or an open file, not {type(path).__name__}. For a table, use "
            "Rankings, Comparisons, Ratings or Clicks."
        )
    elif (file := Path(path).expanduser()).is_file():
        _check_size(file.stat().st_size)
        source = Source(file.read_bytes(), file.name)
    else:
        with file.open("rb") as pipe:
            source = Source(_drain(pipe), file.name)
    try:
        return _unpacked(source)
    except (EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"The compressed file is damaged or locked: {error}") from None


def decode(source: Source, encoding: str | None) -> Source:
    """The same text as UTF-8."""
    if encoding is None:
        from charset_normalizer import from_bytes

        # Labels are not prose, so no amount of "mess" rules an encoding out.
        match = from_bytes(source.content, cp_isolation=list(_ENCODINGS), threshold=100).best()
        if match is None or "\0" in str(match)[:64]:
            raise DataError(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding, "
                f"as in {option('encoding', 'shift_jis')}."
            )
        text, encoding = str(match), _ENCODINGS[match.encoding]
    else:
        try:
            text = source.content.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise ValueError(f"There is no text encoding {quoted(encoding)}.") from None
        except UnicodeError as error:
            raise DataError(f"The file is not in the encoding {encoding}: {error}") from None
    unchanged = text.isascii() and len(text) == len(source.content)
    return Source(source.content if unchanged else text.encode(), source.name, encoding)


def _unpacked(source: Source) -> Source:
    if source.content.startswith(b"\x1f\x8b"):
        return Source(_drain(gzip.GzipFile(fileobj=BytesIO(source.content))), source.name)
    if source.content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(BytesIO(source.content))
        _check_size(sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        names = [name for name in names if not name.endswith("/")]
        if len(names) == 1:
            return Source(_drain(archive.open(names[0])), names[0])
        if not {"[Content_Types].xml", "mimetype"} & set(names):
            raise DataError(f"The archive holds {listed(names)}. Unpack it, and read one file.")
    return source


def _drain(stream: IO[Any] | gzip.GzipFile) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk.encode() if isinstance(chunk, str) else chunk)
        size += len(chunks[-1])
        _check_size(size)
    return b"".join(chunks)


def _check_size(size: int) -> None:
    check_limit("bytes in the file", size, MAX_FILE_BYTES)
    check_memory("Reading the file", 4 * size)
