"""Opening a saved fit."""

from dataclasses import fields
from typing import Any

import preflearn
from preflearn.files import FilePath
from preflearn.io.archive import read_archive, refusing_damage, too_new
from preflearn.io.saved_data import restored_data
from preflearn.models.base import Model


def load(path: FilePath) -> Any:
    """The result that `save` wrote. It answers, predicts and resumes as it did before.

    No code in the file is run: it holds only arrays and JSON.

    Raises:
        DataError: If the file is damaged, is not a saved fit, or needs a newer release.
    """
    saved = read_archive(path)
    with refusing_damage(path):
        if "fits" not in saved:
            return _result(saved, path, saved)
        from preflearn.workflows.grading import Grades
        from preflearn.workflows.segments import Segments

        fits = [_result(each, path, saved) for each in saved["fits"]]
        for kind in (Grades, Segments):
            if kind.tag == saved["result"]:
                return kind.from_saved_state(fits, saved["state"])
        raise too_new(path, saved, f"it holds {saved['result']!r}")


def _result(saved: dict[str, Any], path: FilePath, header: dict[str, Any]) -> Any:
    kind = getattr(preflearn, saved["model"], None)
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise too_new(path, header, f"its model is {saved['model']!r}")
    for option in saved["options"].keys() - {field.name for field in fields(kind)}:
        raise too_new(path, header, f"its model has the option {option!r}")
    model = kind(**saved["options"])
    results = {each.tag: each for each in model.result_types}
    if saved["result"] not in results:
        raise too_new(path, header, f"it holds a {saved['result']!r}")
    data = restored_data(saved["data"])
    result = results[saved["result"]].from_saved_state(model, data, saved["state"])
    if "check" in saved:
        result.restore_check(saved["check"])
    return result
