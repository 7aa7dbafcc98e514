"""The file of a saved fit: a zip of `fit.json` and the `.npy` arrays that it names. No pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from preflearn import __version__
from preflearn.arrays import Array
from preflearn.errors import DataError
from preflearn.files import FilePath, replacing
from preflearn.io import values
from preflearn.io.migrations import FORMAT_VERSION, migrated
from preflearn.limits import check_memory

_HEADER = "fit.json"
_ZIP_MEMBER_HEADER_BYTES = 30
_VALUES_TRIED = 2**13
# What the zip, JSON and array readers raise on bad bytes, and what missing content leads to.
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    SyntaxError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
)


def write_archive(path: FilePath, content: dict[str, Any]) -> None:
    arrays: dict[str, Array] = {}

    def keep(array: Array) -> str:
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = array
        return name

    header = {"format": "preflearn", "version": FORMAT_VERSION, "written_by": __version__}
    header |= {name: values.encode(value, keep) for name, value in content.items()}
    with (
        replacing(path) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_HEADER, "w") as member:
            member.write(json.dumps(header, allow_nan=False).encode())
        for name, array in arrays.items():
            archive.compression = zipfile.ZIP_DEFLATED if _shrinks(array) else zipfile.ZIP_STORED
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _shrinks(array: Array) -> bool:
    """Whether its start packs into half the room. Packing noise would take most of the time."""
    start = array.flat[:_VALUES_TRIED].tobytes()
    return 2 * len(zlib.compress(start, level=1)) < len(start)


def is_archive(path: FilePath) -> bool:
    """Whether a file begins as a saved fit does, even if the rest of it is lost."""
    if not Path(path).is_file():
        return False
    with open(path, "rb") as stream:
        start = stream.read(_ZIP_MEMBER_HEADER_BYTES + len(_HEADER))
    return start.startswith(b"PK") and start.endswith(_HEADER.encode())


def read_archive(path: FilePath) -> dict[str, Any]:
    with Path(path).expanduser().open("rb") as stream, refusing_damage(path):
        if stream.read(2) != b"PK":
            raise DataError(f"{path} is not a saved fit. For a file of data, use preflearn.read.")
        with zipfile.ZipFile(stream) as archive:
            if _HEADER not in archive.namelist():
                raise DataError(f"{path} is not a saved fit: it holds no {_HEADER}.")
            check_memory(f"Opening {path}", sum(each.file_size for each in archive.infolist()))
            header = json.loads(archive.read(_HEADER))
            if header["version"] > FORMAT_VERSION:
                raise too_new(path, header, f"its format is version {header['version']}")

            def fetch(name: str) -> Array:
                with archive.open(name) as member:
                    array: Array = np.lib.format.read_array(member, allow_pickle=False)
                    # The checksum is compared only at the end of a member.
                    if member.read(1):
                        raise ValueError(f"{name} is longer than its array")
                return array

            return migrated({name: values.decode(value, fetch) for name, value in header.items()})


def too_new(path: FilePath, header: dict[str, Any], sign: str) -> DataError:
    return DataError(
        f"{path} was saved by a newer preflearn ({header['written_by']}; this is {__version__}): "
        f"{sign}. Upgrade preflearn to open it."
    )


@contextmanager
def refusing_damage(path: FilePath) -> Iterator[None]:
    """Turn whatever a damaged file leads to into a `DataError`."""
    try:
        yield
    except DataError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        cause = f"{type(error).__name__}: {error}"
        raise DataError(f"{path} is damaged, and cannot be opened ({cause}).") from error
