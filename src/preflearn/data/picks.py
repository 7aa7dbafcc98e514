"""Choices as a logit sees them: the best of each task, and then the worst of the rest."""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array, Sparse
from preflearn.data import Choices
from preflearn.data.ragged import offsets_of, rows_of

# Beyond this lead exp would overflow.
_LONGEST_LEAD = 500.0


class Picks(NamedTuple):
    """A pick has the probability 1 / (1 + the sum of exp(lead) over its rivals).

    Attributes:
        leads: Rivals by items. Times the utilities, it gives each rival's lead over the pick.
        rivals: Picks by rivals, with 1 for a pick's own.
        people: Each pick's assessor.
    """

    leads: Sparse
    rivals: Sparse
    people: Array

    @classmethod
    def of(cls, choices: Choices) -> Self:
        from scipy.sparse import csr_array, vstack

        design = choices.design()
        starts = choices.offsets[:-1]
        task = rows_of(choices.offsets)
        has_worst = (choices.worst >= 0) & (choices.lengths > 2)
        others = np.flatnonzero(~choices.is_best)
        middle = np.flatnonzero(~choices.is_best & ~choices.is_worst & has_worst[task])
        over_best = design[others] - design[(starts + choices.best)[task[others]]]
        # For the worst, the lower utility leads.
        over_worst = design[(starts + choices.worst)[task[middle]]] - design[middle]
        offsets = offsets_of(np.append(choices.lengths - 1, choices.lengths[has_worst] - 2))
        rivals = csr_array((np.ones(offsets[-1]), np.arange(offsets[-1]), offsets))
        people = np.append(choices.assessor_codes, choices.assessor_codes[has_worst])
        return cls(vstack([over_best, over_worst], format="csr"), rivals, people)

    def odds(self, utilities: Array) -> Array:
        """Of each rival against its pick, for each column of utilities that everyone shares."""
        return np.asarray(np.exp(np.minimum(self.leads @ utilities, _LONGEST_LEAD)))

    def own_log_chances(self, utilities: Array) -> Array:
        """Of each pick, by its own assessor's row of `utilities`."""
        cells = self.leads.tocoo()
        owners = self.people[rows_of(self.rivals.indptr)][cells.row]
        leads = np.bincount(cells.row, cells.data * utilities[owners, cells.col], cells.shape[0])
        return np.asarray(-np.log1p(self.rivals @ np.exp(np.minimum(leads, _LONGEST_LEAD))))
