"""`preflearn reach`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from preflearn.cli.market import answer
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import check_whole

if TYPE_CHECKING:
    from preflearn.display.table import Table
    from preflearn.results.study import StudyFit

_USUAL_COUNT = 3


def reach(
    *files: str,
    count: Annotated[int | None, Parameter(alias=["-k", "-n"])] = None,
    top: int | None = None,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Find the few items that together reach most people (TURF).

    For example:

        preflearn reach study.fit --count 4
        preflearn reach study.fit --top 2 --out reach.csv

    Args:
        files: A saved fit of a study, or its data.
        count: How many items (3).
        top: An item reaches a person if it is among her best so many. By default that is a fifth
            of the items, and at most 3.
    """
    from preflearn.display.table import Table

    for name, value in (("--count", count), ("--top", top)):
        if value is not None:
            check_whole(name, value)

    def ask(fit: "StudyFit") -> "Table":
        table = fit.reach(count or min(_USUAL_COUNT, len(fit.items)), top)
        favourites = top or fit.usual_top
        liked = f"one of their top {favourites}" if favourites > 1 else "their favourite"
        caption = f"The percent of people who find {liked} in the item or those above it:"
        return Table("reach", 100 * table, caption)

    return answer(ask, files, reading, modelling, sampling, output)
