"""`preflearn simulate`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from preflearn.cli.flags import flag, given, listed_in
from preflearn.cli.modelling import Distance
from preflearn.cli.output import check_csv, write_rows
from preflearn.cli.status import DONE, say
from preflearn.errors import check_positive, check_whole

if TYPE_CHECKING:
    import pandas as pd

    from preflearn.data import Choices, Clicks, Comparisons, Rankings, Ratings

    Drawn: TypeAlias = Rankings | Comparisons | Choices | Ratings | Clicks

Source = Literal[
    "mallows",
    "plackett-luce",
    "thurstone",
    "mallows-bradley-terry",
    "bradley-terry",
    "hierarchical-bradley-terry",
    "best-worst",
    "ratings",
    "clicks",
]
_PARTIAL = {"top_k", "subset", "pairs"}
_FLAGS = {
    "mallows": {"alpha", "distance", "clusters", "mistakes", *_PARTIAL},
    "plackett-luce": {"spread", *_PARTIAL},
    "thurstone": {"spread", *_PARTIAL},
    "mallows-bradley-terry": {"spread", *_PARTIAL},
    "bradley-terry": {"spread", "pairs"},
    "hierarchical-bradley-terry": {"spread", "pairs"},
    "best-worst": {"spread", "subset", "per_assessor"},
    "ratings": {"per_assessor"},
    "clicks": {"per_assessor"},
}
_USUAL_PAIRS = 10
_USUAL_SPREAD = 3


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Design:
    """
    Args:
        alpha: How closely the assessors of Mallows agree (3).
        distance: The distance of Mallows.
        clusters: Groups of equal size for Mallows. All but the first have a random consensus.
        spread: The best score less the worst, for a score model (3).
        top_k: Each assessor gives only her best so many.
        subset: Each assessor ranks only so many items, picked at random. For best-worst, the
            size of each set.
        pairs: Each assessor compares so many pairs.
        mistakes: With --pairs from Mallows, the probability that an answer is a mistake.
        per_assessor: How many best-worst choices, ratings or clicks each assessor gives.
    """

    alpha: float | None = None
    distance: Distance | None = None
    clusters: int | None = None
    spread: float | None = None
    top_k: int | None = None
    subset: int | None = None
    pairs: int | None = None
    mistakes: float | None = None
    per_assessor: int | None = None


def simulate(
    model: Source = "mallows",
    *,
    assessors: int = 100,
    items: str = "10",
    seed: int | None = None,
    out: Annotated[Path | None, Parameter(alias="-o")] = None,
    design: Design = Design(),
) -> int:
    """Draw data from a model, as CSV. The true order is that of the items' names.

    For example:

        preflearn simulate --assessors 200 --items 20 --top-k 5 --out top.csv
        preflearn simulate bradley-terry --items Ajax,PSV,AZ | preflearn fit -

    Args:
        model: What the data come from.
        assessors: How many people.
        items: How many items, or their names, best first, as A,B,C.
        seed: Gives the same data on every run.
        out: A .csv or .tsv file. By default, standard output.
    """
    from preflearn.data import Rankings
    from preflearn.inference import seed_or_random

    _check(design, model)
    check_csv(out)
    check_whole("--assessors", assessors)
    data = _draw(model, assessors, _labels(items), design, seed_or_random(seed))
    write_rows(_as_table(data), out)
    if out is None:
        return DONE
    message = f"Wrote {out}: {data.describe()}."
    if isinstance(data, Rankings) and data.unranked is not None:
        message += f" Read it with --unranked {data.unranked}."
    say(message)
    return DONE


def _check(design: Design, model: Source) -> None:
    options = given(design)
    for name in options:
        if name not in _FLAGS[model]:
            raise ValueError(f"{flag(name)} has no meaning for {model}.")
    if len(_PARTIAL & options.keys()) > 1 or ("mistakes" in options and design.pairs is None):
        raise ValueError("Give one of --top-k, --subset and --pairs; --mistakes needs --pairs.")


def _labels(items: str) -> "pd.Index":
    """The items of `--items`, which is a number or a list."""
    from preflearn.data.labels import item_index
    from preflearn.limits import MAX_ITEMS

    if not items.lstrip("-").isdecimal():
        return item_index(listed_in([items]))
    check_whole("--items", int(items), least=2, most=MAX_ITEMS)
    return item_index(f"item{number:0{len(items)}}" for number in range(1, int(items) + 1))


def _draw(model: Source, people: int, items: "pd.Index", design: Design, seed: int) -> "Drawn":
    from preflearn import simulate as draw

    if model == "ratings":
        return draw.ratings(people, len(items), design.per_assessor, seed=seed).replace(items=items)
    if model == "clicks":
        return draw.clicks(people, len(items), design.per_assessor, seed=seed).replace(items=items)
    if model == "mallows":
        return _revealed(_mallows(people, items, design, seed), design, seed + 1)
    scores = _even_scores(items, design)
    if model == "best-worst":
        return draw.best_worst(scores, people, design.per_assessor, design.subset, seed=seed)
    pairs = _USUAL_PAIRS if design.pairs is None else design.pairs
    if model == "bradley-terry":
        return draw.bradley_terry(scores, people * pairs, seed=seed)
    if model == "hierarchical-bradley-terry":
        return draw.hierarchical_bradley_terry(scores, people, pairs, seed=seed)
    of_scores: dict[str, Callable[..., Rankings]] = {
        "plackett-luce": draw.plackett_luce,
        "thurstone": draw.thurstone,
        "mallows-bradley-terry": draw.mallows_bradley_terry,
    }
    rankings = of_scores[model](scores, people, top=design.top_k, subset=design.subset, seed=seed)
    return rankings if design.pairs is None else _revealed(rankings, design, seed + 1)


def _mallows(people: int, items: "pd.Index", design: Design, seed: int) -> "Rankings":
    import numpy as np

    from preflearn import simulate as draw

    options = {
        name: value for name, value in given(design).items() if name in ("alpha", "distance")
    }
    if design.clusters is not None and design.clusters != 1:
        check_whole("--clusters", design.clusters, most=people)
        random = np.random.default_rng(seed)
        in_order = np.arange(1, len(items) + 1)
        others = [random.permutation(in_order) for _ in range(design.clusters - 1)]
        options["consensus"] = [in_order, *others]
    return draw.mallows(people, items, **options, seed=seed)


def _even_scores(items: "pd.Index", design: Design) -> "pd.Series":
    import numpy as np
    import pandas as pd

    spread = _USUAL_SPREAD if design.spread is None else design.spread
    check_positive("--spread", spread, or_zero=True)
    return pd.Series(np.linspace(spread / 2, -spread / 2, len(items)), items)


def _revealed(rankings: "Rankings", design: Design, seed: int) -> "Rankings | Comparisons":
    """What each assessor tells of her ranking."""
    from preflearn import simulate as reveal

    if design.pairs is not None:
        return reveal.pairs(rankings, design.pairs, theta=design.mistakes or 0, seed=seed)
    if design.subset is not None:
        return reveal.subsets(rankings, design.subset, seed=seed)
    return rankings if design.top_k is None else reveal.top_k(rankings, design.top_k)


def _as_table(data: "Drawn") -> "pd.DataFrame":
    """Subsets are written a rank to a row, since a column for each item would be nearly empty."""
    import pandas as pd

    from preflearn.data import Rankings
    from preflearn.data.ragged import rows_of

    if not isinstance(data, Rankings):
        return data.to_table()
    if data.unranked == "unseen":
        rows = rows_of(data.offsets)
        table = pd.DataFrame({"item": data.items[data.entries], "rank": data.places + 1}, rows)
    else:
        table = data.to_table().astype("Int32" if data.unranked else "int32")
    if data.covariates is not None:
        table["true_cluster"] = ("c" + data.covariates["cluster"].astype(str))[table.index]
    return table.set_axis(pd.Index(table.index + 1, name="assessor"))
