"""Best-worst and conjoint studies, however their answers are written."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Dataset, Preferences, Rankings
from preflearn.data.attributes import Attribute
from preflearn.data.choices import are_choices
from preflearn.data.once import once
from preflearn.data.ragged import offsets_of

_SMALLEST_SET = 3


@once
def is_study(data: Dataset) -> bool:
    """Whether the data are choices, or the best and worst of sets of which most saw several."""
    if data.has_choices:
        return all(isinstance(part, Choices) or _are_sets(part) for part in data.parts)
    if not all(map(_are_sets, data.parts)) or any(part.anonymous for part in data.parts):
        return False
    return most_gave_several(data)


def most_gave_several(data: Dataset) -> bool:
    """Whether most of the assessors have more than one row."""
    numbered = enumerate(data.parts)
    owners = [data.assessor_codes(number)[part.assessor_codes] for number, part in numbered]
    return bool(np.median(np.bincount(np.concatenate(owners))) > 1)


@once
def as_choices(data: Dataset) -> Choices:
    """All the tasks of a study, with the items and the assessors of `data`."""
    parts = []
    for number, given in enumerate(data.parts):
        owners = data.assessor_codes(number)[given.assessor_codes]
        if isinstance(given, Rankings):
            # Counted rows stay counted, and empty ones go.
            rows = np.flatnonzero(given.lengths)
            each_once = given.take(rows).replace(counts=np.ones(len(rows), dtype=np.int64))
            tasks = Choices.from_rankings(each_once)
            part = tasks.replace(assessor_codes=owners[rows], counts=given.counts[rows])
        else:
            assert isinstance(given, Choices)
            part = given.replace(assessor_codes=owners)
        parts.append(_widened(part, data.attributes, data.item_codes(part)))
    arrays = ("assessor_codes", "counts", "entries", "values", "best", "worst")
    joined = {name: np.concatenate([vars(part)[name] for part in parts]) for name in arrays}
    covariates = [pd.DataFrame(part.covariates, range(len(part))) for part in parts]
    return Choices.assemble(
        **joined,
        items=data.items,
        attributes=data.attributes,
        assessors=data.assessors,
        anonymous=all(part.anonymous for part in parts),
        offsets=offsets_of(np.concatenate([part.lengths for part in parts])),
        table_rows=np.arange(len(joined["entries"])),
        weights=np.concatenate([part.scaled_weights for part in parts]),
        covariates=pd.concat(covariates, ignore_index=True),
    )


def _are_sets(part: Preferences) -> bool:
    if not isinstance(part, Rankings) or part.unranked != "unseen":
        return False
    return bool(part.lengths.max() >= _SMALLEST_SET) and are_choices(part)


def _widened(part: Choices, attributes: tuple[Attribute, ...], item_codes: Array) -> Choices:
    """With the item codes of the whole study, and a column for each of its attributes."""
    entries = item_codes[part.entries]
    if not attributes:
        return part.replace(entries=entries)
    own = [attribute.name for attribute in part.attributes]
    columns = np.array([own.index(name) if name in own else -1 for name, _ in attributes])
    return part.replace(
        entries=entries[:, columns], values=part.values[:, columns] * (columns >= 0)
    )
