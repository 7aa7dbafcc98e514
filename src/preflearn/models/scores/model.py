"""What the score models share: options are turned into a likelihood, and the rest follows."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Data, Dataset, Preferences, Rankings, tables
from preflearn.data.gaps import free_slots, has_inner_gap, is_best_and_worst
from preflearn.data.orders import Orders, orders_of
from preflearn.data.pair_covariates import covariate_columns
from preflearn.data.pairs import is_split, pairs_of
from preflearn.errors import DataError, check_choice, check_positive, counted, quoted
from preflearn.inference.optimize import one_blas_thread
from preflearn.models.base import BayesianModel
from preflearn.models.scores.context_fit import ContextFit
from preflearn.models.scores.estimation import estimate
from preflearn.models.scores.known_scores import KnownScores, check_prior_scores
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.pair_term import PairTerm
from preflearn.models.scores.posterior import SmoothPosterior
from preflearn.models.scores.predictors.covariates import ItemDesign
from preflearn.models.scores.priors import LearnedPrior, NormalPrior, Prior
from preflearn.models.scores.results import ScoreEstimate, ScoreFit
from preflearn.results import Estimate, Posterior


class ScoreModel(BayesianModel[ScoreFit]):
    """A model in which everyone shares one score for each item."""

    name: ClassVar[str]
    log_odds_per_unit: ClassVar[float] = 1.0
    item_covariates: Any
    assessor_covariates: tuple[str, ...] = ()
    prior_scores: Any
    prior_strength: float

    def __post_init__(self) -> None:
        self._check_item_covariates()
        check_prior_scores(self)
        names = _covariate_names("assessor_covariates", self.assessor_covariates)
        object.__setattr__(self, "assessor_covariates", names)

    @property
    def fit_type(self) -> Any:  # type: ignore[override]
        return ContextFit if self.assessor_covariates else ScoreFit

    @property
    def estimate_type(self) -> type[Estimate]:
        return ScoreEstimate

    @abstractmethod
    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        """One term for each part of the data. The options are those of `pairs_of`."""

    @abstractmethod
    def prior(self) -> Prior:
        """The prior on the scores."""

    def posterior(self, data: Dataset) -> Posterior:
        return SmoothPosterior(self, data)

    def mle(self, data: Data, cluster: str | None = None) -> ScoreEstimate:
        """The maximum-likelihood scores, with standard errors.

        Args:
            cluster: "assessor", or a further column of the data, such as a prompt. Rows that
                share its value need not be independent.

        Raises:
            DataError: If the estimate does not exist. The message names the items at fault.
        """
        for option in ("prior_scores", "assessor_covariates"):
            if getattr(self, option):
                raise ValueError(f"{option} needs a prior, and mle has none. Use fit().")
        dataset = self._dataset(data)
        if cluster is not None:
            dataset = dataset.keeping([cluster])
        design = ItemDesign.of(self.item_covariates, dataset.items)

        def build(merge: bool) -> Likelihood:
            return self.likelihood(dataset, merge=merge, discount=False)

        with one_blas_thread():
            return estimate(self, dataset, build, design, cluster)

    def win_probability(self, gaps: Array, parameters: Mapping[str, Array]) -> Array:
        """For draws by pairs of score differences, the chance of a win if there is no tie."""
        return np.asarray(1 / (1 + np.exp(-np.maximum(gaps, -700))))

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> Callable[[Array, Array], Array]:
        """From draws, a function that gives the chance of each item `a` beating each item `b`."""

        def predict(a: Array, b: Array) -> Array:
            gaps = (scores[:, a] - scores[:, b]).astype(np.float64)
            return np.asarray(self.win_probability(gaps, parameters).mean(axis=0))

        return predict

    def ranking_term(self, data: Dataset, part: Preferences) -> OrderTerm:
        """The likelihood of each ranking, with a tie as an unknown order."""
        raise NotImplementedError(f"{self.name} gives no probability to a whole ranking.")

    def _without_data(self, data: Dataset) -> Likelihood:
        """A likelihood to add the parts to."""
        likelihood = Likelihood(len(data.items))
        if self.prior_scores is not None:
            likelihood.add(known := KnownScores.of(self, data.items))
            likelihood.details.append(f"prior scores of strength {self.prior_strength:g}")
            likelihood.notes += known.notes
        return likelihood

    def _check_item_covariates(self) -> None:
        table = self.item_covariates
        if table is None:
            return
        if isinstance(table, pd.Series):
            table = table.to_frame()
        if not tables.is_table(table):
            raise ValueError("item_covariates must be a table with a row for each item.")
        frame = tables.as_frame(table).copy()
        if frame.columns.has_duplicates or not len(frame.columns.drop("item", errors="ignore")):
            raise ValueError("item_covariates needs at least one covariate, each named once.")
        object.__setattr__(self, "item_covariates", frame)


class PairModel(ScoreModel):
    """A score model with a normal prior, whose comparisons may have an order and covariates."""

    order_effect: bool | None
    covariates: tuple[str, ...]
    score_sd: float | None

    def __post_init__(self) -> None:
        check_choice("order_effect", self.order_effect, (None, True, False))
        object.__setattr__(self, "covariates", _covariate_names("covariates", self.covariates))
        super().__post_init__()
        for name in self.covariates:
            if self.item_covariates is not None and name in self.item_covariates:
                raise ValueError(f"{quoted(name)} is in both covariates and item_covariates.")
        if self.score_sd is not None:
            check_positive("score_sd", self.score_sd)

    def prior(self) -> Prior:
        return normal_prior(self.score_sd, self.log_odds_per_unit)

    def _begin(
        self, data: Dataset, kind: type[PairTerm], ties: str | None, merge: bool, discount: bool
    ) -> tuple[Likelihood, Callable[[Preferences], None]]:
        """An empty likelihood, and a function that adds a part to it as pairs.

        `ties` describes the model's tie parameter; without one a tie is half a win.
        """
        likelihood = self._without_data(data)
        tied, order = has_tied_pairs(data), _uses_order(data, self.order_effect)
        likelihood.details += [ties or "ties as half a win"] * tied + ["order effect"] * order
        options: dict[str, Any] = {"order": order, "covariates": self.covariates}
        options |= {"merge": merge, "discount": discount, "tie": "tie" if tied and ties else None}
        return likelihood, partial(add_pairs, likelihood, kind, data, **options)


def normal_prior(sd: float | None, log_odds_per_unit: float = 1.0) -> Prior:
    """Normal scores, with a spread that is learned unless `sd` gives it."""
    return LearnedPrior.around(1 / log_odds_per_unit) if sd is None else NormalPrior(float(sd))


def _covariate_names(option: str, names: Any) -> tuple[str, ...]:
    if isinstance(names, str):
        return (names,)
    if tables.is_table(names):
        raise ValueError(f"{option} names columns of the data. A table suits item_covariates.")
    given = tuple(names) if isinstance(names, Iterable) else (names,) * (names is not None)
    if not all(isinstance(name, str) for name in given) or len(set(given)) < len(given):
        raise ValueError(f"{option} must be distinct column names, not {quoted(names)}.")
    return given


def has_tied_pairs(data: Dataset) -> bool:
    return any(isinstance(part, Comparisons) and part.has_ties for part in data.parts)


def _uses_order(data: Dataset, order_effect: bool | None) -> bool:
    """Whether to fit an order effect: by default, if the data say who was first."""
    known = any(isinstance(part, Comparisons) and part.first.any() for part in data.parts)
    if order_effect and not known:
        raise DataError("An order effect needs comparisons with the column 'first'.")
    return known and order_effect is not False


def add_pairs(
    likelihood: Likelihood,
    kind: type[PairTerm],
    data: Dataset,
    part: Preferences,
    *,
    merge: bool,
    discount: bool,
    tie: str | None,
    order: bool = False,
    covariates: tuple[str, ...] = (),
) -> None:
    """Add a part as pairs. `tie` names the tie parameter; without one a tie is half a win."""
    effects, columns = [Parameter("order_effect")] * order, None
    if covariates:
        columns = covariate_columns(part, covariates)
        # In units of their size, so that the prior does not depend on those of the user.
        sizes = np.sqrt(np.average(columns**2, axis=0, weights=part.counts)) + 1e-300
        known = {each.name: each for each in likelihood.parameters}
        for name, size in zip(covariates, sizes, strict=True):
            effects.append(known.get(f"effect[{name}]", Parameter(f"effect[{name}]", scale=size)))
        columns /= [each.scale for each in effects[order:]]
    pairs = pairs_of(data, part, merge=merge, discount=discount, order=order, covariates=columns)
    at = np.array([likelihood.position(each) for each in effects], dtype=np.int64)
    if isinstance(part, Rankings):
        _note_gaps(likelihood, data, part, any_pairs=len(pairs) > 0)
    if is_split(part):
        likelihood.split.append(len(likelihood.terms))
        note = "Pairs that come from one ranking were not counted as independent evidence."
        likelihood.notes += [note] * (note not in likelihood.notes)
    if not isinstance(part, Comparisons) or part.derived or tie is None:
        likelihood.add(
            kind(pairs.halved() if pairs.ties.any() else pairs, likelihood.n_items, at, None)
        )
    else:
        tie_at = likelihood.position(Parameter(tie, True, prior_sd=3.0))
        likelihood.add(kind(pairs, likelihood.n_items, at, tie_at))


def _note_gaps(likelihood: Likelihood, data: Dataset, part: Rankings, any_pairs: bool) -> None:
    """Say what the pairs leave out of rankings that give positions."""
    if part.unranked == "gaps":
        noted_orders(likelihood, data, part)
        inner = has_inner_gap(part, free_slots(part))
    else:
        inner = (part.lengths > 3) & is_best_and_worst(part)
    if not (cut := int(part.counts[inner].sum())):
        return
    if not any_pairs:
        raise DataError(
            "These rankings give only the last place, and pairs made from it would exaggerate the "
            "differences. Use PlackettLuce, which takes them as they are."
        )
    likelihood.notes.append(
        f"In {counted(cut, 'ranking')}, the items in a gap were not paired with those below it, "
        "as that would exaggerate the differences. PlackettLuce uses all that they say."
    )


def noted_orders(likelihood: Likelihood, data: Dataset, part: Preferences) -> Orders:
    """A part's orders, with a note if some positions could not be used."""
    orders = orders_of(data, part)
    if orders.lost_gaps:
        likelihood.notes.append(
            f"In {counted(orders.lost_gaps, 'ranking')} with several empty places, only the "
            "order of the ranked items was used, not their positions."
        )
    return orders


def exact_orders(data: Dataset, part: Preferences) -> Orders:
    """A part's orders, with ties as unknown orders, for the probability of each row."""
    orders = orders_of(data, part)
    if orders.lost_gaps:
        raise NotImplementedError("Score models give no probability to positions with gaps.")
    return orders.unordered()
