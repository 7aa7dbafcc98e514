"""`preflearn resume`."""

import preflearn
from preflearn.cli.fitting import kept
from preflearn.cli.modelling import Effort, given
from preflearn.cli.output import Output


def resume(file: str, /, *, effort: Effort = Effort(), output: Output = Output()) -> int:
    """Go on sampling a saved fit that was stopped, or make one more precise.

    The file is updated, unless --out names another saved fit. Settings that are not given stay
    as they were, except that it gets at least the usual 600 seconds.

    For example:

        preflearn resume saved.fit --max-seconds 3600
        preflearn resume saved.fit --min-ess 2000 --out precise.fit

    Args:
        file: A fit that --out saved.
    """
    from preflearn.inference import Settings

    output = output.replacing_fit(file)
    result = preflearn.load(file)
    output.check([])
    if not hasattr(result, "resume"):
        raise ValueError(f"{file} is complete: this kind of fit has no sampling to resume.")
    settings = {"max_seconds": max(result.settings.max_seconds, Settings.max_seconds)}
    return output.deliver(kept(lambda: result.resume(**settings | given(effort))), file)
