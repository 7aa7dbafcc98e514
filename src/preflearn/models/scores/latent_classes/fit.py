"""The answers of a latent-class logit."""

from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Choices
from preflearn.data.labels import positions
from preflearn.data.ragged import rows_of
from preflearn.data.studies import as_choices
from preflearn.display.table import Section, Table
from preflearn.errors import check_whole
from preflearn.inference.mixtures import Mixed, normalized
from preflearn.models.scores.fit import summarized
from preflearn.models.scores.latent_classes.likelihood import ClassLikelihood
from preflearn.models.scores.logit.chances import best_chances, check_choices, worst_chances
from preflearn.results.study import StudyFit

_DRAWS = 200
# Sets the random stream of the people's classes apart from those of the chains.
_STREAM = 2**20


class LatentClassFit(StudyFit):
    """A person's utilities are those of the classes, weighted by her `memberships`."""

    @property
    def scores(self) -> pd.DataFrame:
        """The mean utility of each item or attribute (rows) in each cluster."""
        return pd.DataFrame(self._utilities.mean(axis=0).T, self.items, self.weights.index)

    def memberships(self) -> pd.DataFrame:
        mean = np.mean([mixed.memberships for mixed in self._mixed], axis=0)
        return pd.DataFrame(mean.T, self.data.assessors, self.weights.index)

    def utilities(self) -> pd.DataFrame:
        return self.memberships() @ self.scores.T

    def utility_draws(self, n_draws: int = 100) -> Array:
        check_whole("n_draws", n_draws)
        random = generator(new_stream(self.settings.seed, _STREAM))
        draws = []
        for draw in np.arange(n_draws) * _DRAWS // n_draws:
            bounds = self._mixed[draw].memberships.cumsum(axis=0)[:-1]
            classes = (bounds < random.random(bounds.shape[1])).sum(axis=0)
            draws.append(self._utilities[draw].astype(np.float32)[classes])
        return np.array(draws)

    def utility_table(self) -> pd.DataFrame:
        utilities = self.draws["scores"].reshape(-1, self.n_clusters, len(self.items))
        weights = self.draws["weights"].reshape(-1, self.n_clusters, 1)
        means = (weights * utilities).sum(axis=1)
        spreads = np.sqrt((weights * (utilities - means[:, None]) ** 2).sum(axis=1))
        table = pd.DataFrame(summarized(means), self.items).drop(columns="sd")
        return table.assign(spread=spreads.mean(axis=0))

    def choice_probabilities(self, choices: Choices, *, worst: bool = False) -> pd.Series:
        """For each row of the table of `choices`, the probability that it is picked as the best.

        An assessor of the fit has her own memberships, and anyone else the classes' weights.

        Args:
            worst: Give the probability that it is picked as the worst instead.
        """
        check_choices(choices)
        tasks = as_choices(self.over_items(choices))
        known = positions(self.data.assessors, choices.assessors)
        if choices.anonymous or as_choices(self.data).anonymous:
            known[:] = -1
        who = known[tasks.assessor_codes][rows_of(tasks.offsets)]
        design = tasks.design()
        total = np.zeros(len(who))
        chances_of = worst_chances if worst else best_chances
        for utilities, weights, mixed in zip(
            self._utilities, self._weights, self._mixed, strict=True
        ):
            memberships = np.column_stack([mixed.memberships, weights])[:, who]
            total += (memberships * chances_of(utilities @ design.T, tasks.offsets)).sum(axis=0)
        chances = choices.in_table_order(total / _DRAWS)
        return pd.Series(chances, np.sort(choices.table_rows), name="probability")

    def personal_columns(self) -> pd.DataFrame:
        if self.n_clusters == 1:
            return pd.DataFrame(index=self.data.assessors)
        memberships = self.memberships()
        table = memberships.add_prefix("p_cluster_").rename_axis(columns=None)
        table.insert(0, "cluster", memberships.idxmax(axis=1))
        return table

    def model_tables(self) -> list[Table]:
        if self.n_clusters == 1:
            return []
        sizes = pd.DataFrame(summarized(self._weights), self.weights.index)
        sizes = sizes.assign(mean=self.weights).drop(columns="sd")
        by_class = self.scores
        caption = "The part-worths in each cluster:"
        if not self.data.attributes:
            shares = normalized(self._utilities).mean(axis=0).T
            by_class = pd.DataFrame(100 * shares, self.items).loc[self.leading_table().index]
            caption = "Each item's share in each cluster, in percent:"
        name = "cluster_part_worths" if self.data.attributes else "cluster_shares"
        return [
            Table(
                "clusters",
                100 * sizes.rename(columns={"mean": "weight"}),
                "Each cluster's share of the people, in percent:",
                section=Section.GROUPS,
            ),
            Table(
                name,
                by_class.add_prefix("cluster_").rename_axis(columns=None),
                caption,
                section=Section.GROUPS,
            ),
        ]

    def pointwise_log_likelihood(self) -> tuple[Array, Array]:
        """Each assessor's log-likelihood (columns) in some draws, and her weight."""
        return np.array([each.log_likelihoods for each in self._mixed]), self.data.weighted_people

    def within_distance(self) -> Array:
        """Draws of how badly the people's own classes explain their picks: minus the log chance."""
        logs, people = self.pointwise_log_likelihood()
        return np.asarray(-logs @ people)

    @cached_property
    def _utilities(self) -> Array:
        """Some draws by classes by items."""
        return self._some(self.draws["scores"])

    @cached_property
    def _weights(self) -> Array:
        return self._some(self.draws["weights"])

    @cached_property
    def _mixed(self) -> list[Mixed]:
        likelihood = ClassLikelihood(self.data)
        return list(map(likelihood.mixed, self._utilities, np.log(self._weights)))

    @staticmethod
    def _some(draws: Array) -> Array:
        pooled = draws.reshape(-1, *draws.shape[2:])
        return np.asarray(pooled[np.arange(_DRAWS) * len(pooled) // _DRAWS])
