"""`preflearn shares`."""

from typing import TYPE_CHECKING

from preflearn.cli.flags import listed_in
from preflearn.cli.market import answer
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling

if TYPE_CHECKING:
    import pandas as pd

    from preflearn.display.table import Table
    from preflearn.results.study import StudyFit

_CAPTION = "The percent of people who would pick each, if just these were on offer:"


def shares(
    *files: str,
    among: list[str] | None = None,
    products: str | None = None,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Simulate a market: how many people would pick each of some items or products.

    For example:

        preflearn shares maxdiff.fit --among tea,coffee,juice
        preflearn shares conjoint.fit --products market.csv --out shares.xlsx

    Args:
        files: A saved fit of a study, or its data.
        among: The items on offer, as A,B,C. By default, all of them.
        products: For a conjoint study, a file with a row for each product, a column for each
            attribute, and perhaps the column product with their names.
    """
    from preflearn.display.table import Table

    if among is not None and products is not None:
        raise ValueError("Give --among or --products, not both.")
    output.check([*files, *([products] if products else [])])
    offered = (among and listed_in(among)) if products is None else _read(products)

    def ask(fit: "StudyFit") -> "Table":
        if fit.data.attributes and products is None:
            columns = ",".join(attribute.name for attribute in fit.data.attributes)
            raise ValueError(
                "Describe the products in a file, with a row for each, and add --products FILE. "
                f"Its first line is: product,{columns.removesuffix(',none')}"
            )
        return Table("shares", 100 * fit.shares(offered), _CAPTION)

    return answer(ask, files, reading, modelling, sampling, output)


def _read(file: str) -> "pd.DataFrame":
    import pandas as pd

    from preflearn.io.reading.opening import plain_table

    table = plain_table(file)
    return pd.DataFrame({name: table.covariate(name) for name in table.names})
