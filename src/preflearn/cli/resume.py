"""`preflearn resume`."""

from contextlib import nullcontext
from pathlib import Path

import preflearn
from preflearn.cli.delivery import Delivery, fits_of
from preflearn.cli.fitting import work_until
from preflearn.cli.output import Output
from preflearn.cli.sampling import Effort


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
    from preflearn.results import Fit

    output = output.replacing_fit(file)
    output.check([])
    delivery = Delivery(output, file)
    with delivery.saving.alone():
        deadline = effort.start_clock()
        fit = preflearn.load(file)
        first = fits_of(fit)[0]
        if not isinstance(first, Fit):
            raise ValueError(f"{file} is complete: this kind of fit has no sampling to resume.")
        delivery.saving.choose_columns(first.data)
        checkpoints = delivery.saving.checkpoints(outdated=None if fit.converged else Path(file))
        # A checkpoint is one fit, so it cannot stand for grades or segments.
        with checkpoints if fit is first else nullcontext():
            resumed = work_until(deadline, lambda: fit.resume(**effort.going_on_from(first)))
        return delivery.deliver(resumed)
