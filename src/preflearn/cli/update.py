"""`preflearn update`."""

import preflearn
from preflearn.cli.fitting import kept
from preflearn.cli.modelling import Effort
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading, is_saved_fit
from preflearn.errors import DataError


def update(
    saved: str,
    /,
    *files: str,
    reading: Reading = Reading(),
    effort: Effort = Effort(),
    output: Output = Output(),
) -> int:
    """Add new data to a saved fit.

    The saved fit is replaced, unless --out names another. If the new data cannot be used, it is
    left as it was. Settings that are not given stay as they were, except that it gets at least
    the usual 600 seconds.

    For example:

        preflearn update league.fit week-12.csv
        preflearn update survey.fit late.xlsx --out all.fit --report all.html

    Args:
        saved: A fit that --out saved.
        files: The new data alone (- for standard input). Rows that the fit already has would
            count twice.
    """
    from preflearn.inference import Settings

    if not files:
        raise ValueError(f"Name the new data too: preflearn update {saved} FILE.")
    for file in files:
        if is_saved_fit([file]):
            raise ValueError(f"{file} is a saved fit. The fit comes first, and then the new data.")
    output = output.replacing_fit(saved)
    output.check(files)
    result = preflearn.load(saved)
    if not hasattr(result, "update"):
        raise ValueError(
            f"{saved} cannot be updated: only a posterior or a matrix factorization can. "
            "Fit the old and the new data together."
        )
    settings = effort.taken_by(result.update, result.title)
    if hasattr(result, "resume"):
        settings.setdefault("max_seconds", max(result.settings.max_seconds, Settings.max_seconds))
    batches = []
    for file in files:
        try:
            batches.append(reading.read_beside(result, file, effort))
        except DataError as error:
            raise DataError(f"{file}: {error}") from None
    updated = kept(lambda: result.update(batches, **settings))
    # A command that failed will be run again, and must not then add its rows a second time.
    return output.deliver(updated, saved, save_last=True)
