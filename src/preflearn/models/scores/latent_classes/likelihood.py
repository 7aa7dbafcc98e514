"""How likely each assessor's picks are under a mixture of several sets of utilities."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Dataset
from preflearn.data.picks import Picks
from preflearn.data.ragged import offsets_of, take_rows
from preflearn.data.studies import as_choices
from preflearn.inference.mixtures import Mixed
from preflearn.models.scores.likelihoods.term import UNWANTED

# A product below this can take one more factor without overflowing.
_SAFE_PRODUCT = 1e60


class PicksByPerson(NamedTuple):
    """Person p made picks `starts[p]` to `starts[p + 1]`, which are rows of `rivals`."""

    starts: Array
    offsets: Array
    rivals: Array


class ClassLikelihood:
    """Rivals with the same lead, as in one pair of items, share their odds."""

    def __init__(self, data: Dataset) -> None:
        picks = Picks.of(as_choices(data))
        fingerprints = picks.leads @ np.random.default_rng(0).random(picks.leads.shape[1])
        _, examples, rivals = np.unique(fingerprints, return_index=True, return_inverse=True)
        self._distinct = picks._replace(leads=picks.leads[examples])
        self._leads_by_item = self._distinct.leads.T
        by_person = np.argsort(picks.people, kind="stable")
        offsets, rivals = take_rows(picks.rivals.indptr.astype(np.int64), by_person, rivals)
        self.n_picks = np.bincount(picks.people, minlength=len(data.assessors))
        self.n_rivals = len(rivals)
        self._picks = PicksByPerson(offsets_of(self.n_picks), offsets, rivals.astype(np.uint32))

    def mixed(self, utilities: Array, log_weights: Array) -> Mixed:
        """`utilities` is classes by items."""
        log_priors = log_weights - np.logaddexp.reduce(log_weights)
        return self.with_slopes(utilities, log_priors[:, None], UNWANTED)[0]

    def with_slopes(
        self, utilities: Array, log_priors: Array, people: Array
    ) -> tuple[Mixed, Array]:
        """Also the derivatives in the utilities, of the sum over so many `people` of each assessor.

        `log_priors` is classes by assessors: the log chance of each class beforehand.
        """
        odds = np.ascontiguousarray(self._distinct.odds(utilities.T).T)
        mixed = Mixed(np.empty(len(self.n_picks)), np.empty((len(odds), len(self.n_picks))))
        mixed.memberships[:] = log_priors
        pulls = _mix(self._picks, odds, people, *mixed)
        return mixed, -(self._leads_by_item @ (odds * pulls).T).T


@kernel
def _mix(
    picks: PicksByPerson, odds: Array, people: Array, log_likelihoods: Array, memberships: Array
) -> Array:
    """Turn `memberships` from log priors to shares. Returns minus the derivatives in the odds."""
    starts, offsets, rivals = picks
    clusters = len(odds)
    pulls = np.zeros(odds.shape)
    totals = np.empty((clusters, len(offsets)))
    for person in range(len(log_likelihoods)):
        highest = -math.inf
        for cluster in range(clusters):
            product = 1.0
            for pick in range(starts[person], starts[person + 1]):
                total = 1.0
                for rival in rivals[offsets[pick] : offsets[pick + 1]]:
                    total += odds[cluster, rival]
                totals[cluster, pick] = total
                product *= total
                if product > _SAFE_PRODUCT:
                    memberships[cluster, person] -= math.log(product)
                    product = 1.0
            memberships[cluster, person] -= math.log(product)
            highest = max(highest, memberships[cluster, person])
        whole = 0.0
        for cluster in range(clusters):
            memberships[cluster, person] = math.exp(memberships[cluster, person] - highest)
            whole += memberships[cluster, person]
        log_likelihoods[person] = highest + math.log(whole)
        for cluster in range(clusters):
            memberships[cluster, person] /= whole
            if len(people):
                members = people[person] * memberships[cluster, person]
                for pick in range(starts[person], starts[person + 1]):
                    pull = members / totals[cluster, pick]
                    for rival in rivals[offsets[pick] : offsets[pick + 1]]:
                        pulls[cluster, rival] += pull
    return pulls
