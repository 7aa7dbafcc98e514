"""`preflearn suggest`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from preflearn.cli.fitting import fitted, open_saved, read_and_choose
from preflearn.cli.modelling import Modelling, Sampling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.errors import check_whole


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
    from preflearn.display.overview import Table

    check_whole("--count", count)
    if explore and (top is not None or cluster is not None):
        raise ValueError("--top and --cluster choose pairs, so cannot go with --explore.")
    output.check(files)
    result = open_saved(files, reading, modelling, replace(sampling, seed=None))
    if result is None:
        personal = assessor is not None or newcomer
        data, model = read_and_choose(files, reading, modelling, output, individuals=personal)
        result = fitted(model, data, modelling, sampling, output)
    if not hasattr(result, "suggest"):
        raise ValueError(
            f"Suggestions need a posterior, and this is a single answer from {result.model!r}. "
            "Use a model such as mallows or bradley-terry."
        )
    if explore:
        rows = result.explore(count, assessor, sampling.seed)
        caption = "Items to show, with the chance that each is among the best:"
    else:
        rows = result.suggest(count, top=top, assessor=assessor, newcomer=newcomer, cluster=cluster)
        caption = (
            "Pairs to ask, with the chance that a is preferred and the share of doubt removed:"
        )
    whole = result.overview()
    table = Table("suggestions", rows, caption, ["probability"], ["gain"])
    hidden = (replace(each, shown=False) for each in whole.tables)
    return output.deliver(result, files[0], replace(whole, tables=(table, *hidden)))
