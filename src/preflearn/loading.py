"""Opening a saved fit."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import preflearn
from preflearn.files import FilePath
from preflearn.io.archive import read_archive, refusing_damage, too_new
from preflearn.io.saved_data import restored_data
from preflearn.models.base import Model
from preflearn.results.result import Result


def load(path: FilePath) -> Any:
    """The result that `save` wrote. It answers, predicts and resumes as it did before.

    No code in the file is run: it holds only arrays and JSON.

    Raises:
        DataError: If the file is damaged, is not a saved fit, or needs a newer release.
    """
    saved = read_archive(path)
    with refusing_damage(path):
        kind = getattr(preflearn, saved["model"], None)
        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise too_new(path, saved, f"its model is {saved['model']!r}")
        for option in saved["options"].keys() - {field.name for field in fields(kind)}:
            raise too_new(path, saved, f"its model has the option {option!r}")
        results = {each.__name__: each for each in _kinds_of(Result)}
        if saved["result"] not in results:
            raise too_new(path, saved, f"it holds a {saved['result']!r}")
        model, data = kind(**saved["options"]), restored_data(saved["data"])
        return results[saved["result"]].from_saved_state(model, data, saved["state"])


def _kinds_of(result: type[Result]) -> Iterator[type[Result]]:
    """A model's module has imported the classes of its own results."""
    for kind in result.__subclasses__():
        yield kind
        yield from _kinds_of(kind)
