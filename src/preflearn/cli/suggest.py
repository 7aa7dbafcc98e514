"""`preflearn suggest`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from preflearn.cli.delivery import View
from preflearn.cli.fitting import fitting
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import check_whole

_ITEMS = "Items to show, with the chance that each is among the best:"
_PAIRS = "Pairs to ask, with the chance that a is preferred and the share of doubt removed:"


def suggest(
    *files: str,
    count: Annotated[int, Parameter(alias=["-m", "-n"])] = 5,
    top: int | None = None,
    assessor: str | None = None,
    newcomer: bool = False,
    cluster: int | None = None,
    explore: bool = False,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Choose the pairs whose answers would teach most.

    For example:

        preflearn suggest battles.csv --top 5 --count 20 --out next.csv
        preflearn suggest saved.fit --assessor Ann
        preflearn suggest saved.fit --explore

    Args:
        files: Data, or a saved fit.
        count: How many pairs, or with --explore how many items.
        top: Learn only which items are the best so many, not the whole order.
        assessor: Learn this person's own ranking, not the group's.
        newcomer: Learn the ranking of someone who has not answered yet.
        cluster: Learn this cluster's consensus.
        explore: Give items to show, by Thompson sampling, to --assessor or else to a newcomer.
    """
    from preflearn.display.table import Table
    from preflearn.models.choice import posterior_of_individuals
    from preflearn.results import Fit

    check_whole("--count", count)
    if explore and (top is not None or cluster is not None):
        raise ValueError("--top and --cluster choose pairs, so cannot go with --explore.")
    with fitting(files, reading, modelling, sampling, output) as job:
        # The seed is still of use, to --explore.
        fit = job.saved_fit([reading, modelling, replace(sampling, seed=None)])
        if fit is None:
            data = job.read()
            is_personal = assessor is not None or newcomer
            default = posterior_of_individuals if is_personal else None
            fit = job.fit(job.model_for(data, default), data)
        if not isinstance(fit, Fit):
            raise ValueError(
                f"Suggestions need a posterior, and this is a single answer from {fit.model!r}. "
                "Use a model such as mallows or bradley-terry."
            )
        job.delivery.saving.save(fit)
        if explore:
            rows = fit.explore(count, assessor, sampling.seed)
        else:
            rows = fit.suggest(
                count, top=top, assessor=assessor, newcomer=newcomer, cluster=cluster
            )
        caption = _ITEMS if explore else _PAIRS
        table = Table("suggestions", rows, caption, probabilities=["probability"], shares=["gain"])
        view = View(lambda whole: whole.led_by(table))
        return job.delivery.status(fit, job.delivery.show(fit, view))
