"""The posterior of a Bayesian model, and predictions from it."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import pandas as pd

from preflearn.data import Data, Dataset, Preferences
from preflearn.data.unknown_items import Known, over_known_items, unknown_notes
from preflearn.deadline import Deadline
from preflearn.display.overview import Overview
from preflearn.errors import DataError, NotConverged, check_choice, check_whole, listed
from preflearn.inference import Convergence, Run, run_chains
from preflearn.inference.saved_run import restored_run, run_state
from preflearn.inference.settings import Changes
from preflearn.results.answers import Answers
from preflearn.results.arviz_export import to_arviz
from preflearn.results.checks import Check, examine
from preflearn.results.individuals import Individuals
from preflearn.results.overviews import posterior_overview
from preflearn.results.posterior import Posterior
from preflearn.results.ranks import RankSample
from preflearn.results.result import Result

if TYPE_CHECKING:
    from preflearn.results.plots import Plots

_METHODS = {
    "mean": "mean",
    "most_probable": "most_probable",
    "cumulative": "cumulative",
    "map": "most_probable",
    "cp": "cumulative",
}


class Fit(Answers, Result):
    """Draws from a posterior, and the answers that they give.

    Attributes:
        draws: Read-only arrays (chain, draw, ...) by name. Warm-up is never in them.
        settings: The seed and the other options that the fit ran with.
        converged: False only for the fit that `NotConverged` carries.
    """

    tag = "posterior"

    def __init__(self, posterior: Posterior, run: Run) -> None:
        self.model = posterior.model
        self.data = posterior.data
        self.items = posterior.data.items
        self.posterior = posterior
        self.run = run
        self.settings = run.settings
        self.converged = run.stopped is None
        for array in run.draws.values():
            array.flags.writeable = False

    @classmethod
    def sample(
        cls, posterior: Posterior, run: Run, head_start: Callable[[Run], None] | None = None
    ) -> Self:
        """Take `run` to convergence, or raise `NotConverged` with the work so far."""
        with Deadline(run.settings.max_seconds).applied():
            # Whatever the wording needs of the data is then worked out within the time.
            posterior.wording()
            as_fit = partial(cls, posterior)
            run = run_chains(posterior, run, head_start=head_start, as_fit=as_fit)
        fit = as_fit(run)
        if not fit.converged:
            advice = "The work is kept: the error's fit.resume() goes on from here."
            raise NotConverged(f"{run.stopped}. {fit.convergence.describe()} {advice}", fit)
        return fit

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        return self.posterior.title

    @cached_property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.data.notes + self.posterior.notes + self.posterior.remarks(self.run.draws)

    @property
    def convergence(self) -> Convergence:
        return self.run.convergence or self.run.judge(self.posterior)

    @property
    def draws(self) -> "MappingProxyType[str, Any]":
        return MappingProxyType(self.run.draws)

    @property
    def n_clusters(self) -> int:
        ranks = self.draws["consensus"]
        return 1 if ranks.ndim == 3 else int(ranks.shape[2])

    @property
    def weights(self) -> pd.Series:
        """Each cluster's posterior mean share of the assessors, largest first."""
        shares = self.draws["weights"].mean(axis=(0, 1)) if "weights" in self.draws else [1.0]
        return pd.Series(shares, name="weight").rename_axis("cluster")

    @cached_property
    def individuals(self) -> Individuals:
        return self.posterior.individuals(self, self.data)

    @property
    def has_individuals(self) -> bool:
        try:
            return self.individuals is not None
        except ValueError:
            return False

    def overview(self) -> Overview:
        return self.check().added_to(posterior_overview(self))

    def consensus(
        self, method: str = "mean", *, cluster: int | None = None, assessor: Any = None
    ) -> pd.DataFrame:
        """The items, best first: `rank`, `mean_rank`, and the 95% interval `low` to `high`.

        Args:
            method: What sets the order: "mean" (the mean rank), "most_probable" (the single
                likeliest ranking) or "cumulative" (for each k in turn, the item left that is
                likeliest in the top k; that `probability` is added).
            cluster, assessor: Whose ranking, if not the whole group's.
        """
        check_choice("method", method, _METHODS)
        sample = self.rank_sample(assessor, cluster)
        mean = sample.mean(sample.ranks)
        low, high = sample.interval()
        extra = {}
        if _METHODS[method] == "cumulative":
            order, extra["probability"] = sample.cumulative_order()
        elif _METHODS[method] == "most_probable":
            best = self.posterior.most_probable(self, cluster) if assessor is None else None
            order = np.argsort(
                sample.ranks[sample.commonest(sample.ranks)[0]] if best is None else best
            )
        else:
            order = np.argsort(mean, kind="stable")
        columns = {"mean_rank": mean[order], "low": low[order], "high": high[order]} | extra
        return pd.DataFrame({"rank": np.arange(1, len(order) + 1)} | columns, self.items[order])

    def distinctive_items(self, cluster: int) -> pd.DataFrame:
        """The items that most set a cluster apart, by how many places it ranks them higher.

        `mean_rank` is the cluster's, `others` that of the other clusters by their weights, and
        `probability` that of the cluster ranking the item higher than they do.
        """
        if self.n_clusters == 1:
            raise ValueError("There is only one cluster, so nothing sets it apart.")
        own = self.rank_sample(cluster=cluster).ranks
        weights = self.draws["weights"].reshape(len(own), -1).clip(1e-300)
        weights[:, cluster] = 0
        ranks = self.draws["consensus"].reshape(*weights.shape, -1)
        others = np.einsum("dc,dci->di", weights / weights.sum(axis=1, keepdims=True), ranks)
        columns = {"mean_rank": own, "others": others, "difference": others - own}
        columns["probability"] = others - own > 1e-9
        table = pd.DataFrame({name: v.mean(axis=0) for name, v in columns.items()}, self.items)
        return table.sort_values("difference", key=abs, ascending=False, kind="stable")

    def parameters(self) -> pd.DataFrame:
        """The `mean`, `sd` and 95% interval (`low`, `high`) of each of the model's few numbers."""
        return self._parameters.copy()

    @cached_property
    def _parameters(self) -> pd.DataFrame:
        """It is saved, since Mallows's agreement would need its partition function again."""
        rows = {
            name: [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.025, 0.975])]
            for name, draws in self.posterior.parameters(dict(self.draws)).items()
        }
        table = pd.DataFrame.from_dict(rows, "index", columns=["mean", "sd", "low", "high"])
        return table.rename_axis("parameter")

    def diagnostics(self) -> pd.DataFrame:
        """For each quantity, its `mean`, `sd`, Monte Carlo error `mcse`, `rhat` and bulk `ess`."""
        return self.convergence.table()

    def predict(self, new_data: Data) -> "Prediction":
        """The same answers for assessors who were not in the fit, without refitting.

        An item that the fit lacks is passed over, and counted in the result's `unknown_items`.
        """
        data, unknown = self._known_of(new_data)
        return Prediction(self, self.posterior.individuals(self, data), unknown)

    def over_items(self, new_data: Data) -> Dataset:
        """New data with this fit's items, in its order. Answers about newcomers need no weights."""
        data = Dataset(new_data, self.items).without_weights()
        self.model.check_teams(data)
        if not self.model.takes_choices:
            data = data.with_choices_ranked()
        if len(data.items) > len(self.items):
            raise DataError(f"The fit has no item {listed(data.items[len(self.items) :])}.")
        return data

    def resume(self, **settings: Unpack[Changes]) -> Self:
        """Go on sampling, and return a new fit.

        It takes the settings of `fit`, and those not given stay as they were. Another `seed` or
        number of `chains` starts new chains.
        """
        new = self.settings.changed(settings)
        if (new.seed, new.chains) != (self.settings.seed, self.settings.chains):
            return self.sample(self.posterior, Run.new(new))
        return self.sample(self.posterior, self.run.continued(new))

    def update(self, more_data: Data, **settings: Unpack[Changes]) -> Self:
        """A new fit of the old and the new data together: the posterior of fitting all at once.

        The new data may have new assessors, more answers from named ones, and new items, which
        the earlier rows have not seen. It takes the settings of `fit`, and those not given stay as
        they were.
        """
        run = Run.new(self.settings.changed(settings))
        data = self.data.extended(more_data)
        self.model.check_teams(data)
        posterior = self.posterior.extended(data)
        return self.sample(posterior, run, partial(self._give_head_start, posterior))

    def to_arviz(self) -> Any:
        """The draws, with their items and clusters labelled, as ArviZ's own kind of object."""
        return to_arviz(self)

    def columns_used(self, part: Preferences) -> set[Hashable]:
        named = set(self.data.errors_by or ())
        if part.was_saved or not part.further_columns:
            return super().columns_used(part)
        return super().columns_used(part) | named | {units.name for units in self.posterior.units}

    def saved_state(self) -> dict[str, Any]:
        self.run.convergence = self.convergence
        return self.posterior.wording() | run_state(self.run) | {"parameters": self._parameters}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        posterior = model.posterior(data)
        if state["title"] is not None:
            posterior.restore_wording(state["title"], state["notes"])
        fit = cls(posterior, restored_run(state))
        if state["parameters"] is not None:
            fit._parameters = state["parameters"]
        return fit

    def _known_of(self, new_data: Data) -> Known:
        data = Dataset(new_data, self.items)
        self.model.check_teams(data)
        if self.data.attributes or (data.has_choices and self.model.takes_choices):
            return Known(self.over_items(new_data), {})
        return over_known_items(data.with_choices_ranked(), self.items)

    def _examined(self, data: Dataset) -> Check:
        if not self.converged:
            return Check(self.items, obstacle="the fit has not converged")
        return examine(data, self.rank_sample(), self.model.claims(self), self.n_clusters)

    def _give_head_start(self, posterior: Posterior, run: Run) -> None:
        """Let the run on more data reuse this fit's work, if that is of the same kind."""
        sampler = posterior.sampler
        same_items = len(posterior.data.items) == len(self.items)
        if self.converged and same_items and self.run.state_version == sampler.state_version:
            posterior.take_over(run, self.posterior, self.run.for_sampler(sampler))

    def _consensus_sample(self, cluster: int | None) -> RankSample:
        ranks = self.draws["consensus"]
        n_items = len(self.items)
        if cluster is not None:
            check_whole("cluster", cluster, least=0, most=self.n_clusters - 1)
        if ranks.ndim == 3:
            return RankSample(ranks.reshape(-1, n_items))
        if cluster is not None:
            return RankSample(ranks[:, :, cluster].reshape(-1, n_items))
        weights = self.draws["weights"].ravel()
        return RankSample(ranks.reshape(-1, n_items), weights / weights.sum())


class Prediction(Answers):
    """Answers for new assessors. Their data do not change the fit's posterior."""

    def __init__(
        self, fit: Fit, individuals: Individuals, unknown_items: dict[Hashable, int] | None = None
    ) -> None:
        self.fit = fit
        self.unknown_items = unknown_items or {}
        self.notes = unknown_notes(self.unknown_items)
        self.items = fit.items
        self._individuals = individuals

    @property
    def individuals(self) -> Individuals:
        return self._individuals

    @property
    def plot(self) -> "Plots":
        """The figures about the new assessors, such as `plot.heatmap(assessor)`."""
        from preflearn.results.plots import Plots

        return Plots(self)

    def __repr__(self) -> str:
        return "\n".join([f"<Prediction for {self.individuals.data.describe()}>", *self.notes])

    def _consensus_sample(self, cluster: int | None) -> RankSample:
        return self.fit.rank_sample(cluster=cluster)
