"""The options of a matrix factorization."""

from dataclasses import dataclass
from typing import Literal

from preflearn.data import Data, Dataset
from preflearn.data.tables import TableLike
from preflearn.errors import check_choice, check_positive, check_whole, quoted
from preflearn.inference import seed_or_random
from preflearn.models.base import Model
from preflearn.models.recommenders.factorization.fit import Factorization
from preflearn.models.recommenders.factorization.learning import learn
from preflearn.models.recommenders.features import read_features
from preflearn.models.recommenders.observations import Observations, interactions

MAX_FACTORS = 4096
MAX_CONFIDENCE = 1e6


@dataclass(frozen=True, repr=False)
class MatrixFactorization(Model):
    """Collaborative filtering, with a vector u for each assessor and v for each item.

    On `Ratings` it minimizes Σ (rating − mean − assessor offset − item offset − u·v)² over the
    rated cells (Koren, Bell and Volinsky 2009). On `Clicks` it minimizes Σ c (x − u·v)² over all
    cells, where x is 1 for a clicked cell and 0 for any other, and c = 1 + confidence × count
    (Hu, Koren and Volinsky 2008). Both add regularization × (‖U‖² + ‖V‖²).

    Args:
        factors, regularization, confidence: Any that is left out is chosen by validation.
        iterations: Rounds of ALS or passes of SGD. By default ALS goes on until the loss is level.
        solver: "als" (alternating least squares) or, for ratings, "sgd".
        offsets: False leaves the mean and the offsets out of a model of ratings.
        offset_regularization: The penalty on the squared offsets. By default it equals
            `regularization` if that is given, and is chosen by validation if not.
        context: Columns of the data that describe each row's situation, such as the device.

    Example:
        >>> from preflearn import Clicks
        >>> clicks = Clicks({"assessor": list("uuvvv"), "item": list("ABABC")})
        >>> MatrixFactorization().fit(clicks, seed=1).recommend(3)["item"].tolist()
        ['C']
    """

    factors: int | None = None
    regularization: float | None = None
    confidence: float | None = None
    iterations: int | None = None
    solver: Literal["als", "sgd"] = "als"
    offsets: bool = True
    offset_regularization: float | None = None
    context: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.factors is not None:
            check_whole("factors", self.factors, most=MAX_FACTORS)
        if self.iterations is not None:
            check_whole("iterations", self.iterations)
        amounts = {
            "regularization": self.regularization,
            "confidence": self.confidence,
            "offset_regularization": self.offset_regularization,
        }
        for name, amount in amounts.items():
            if amount is not None:
                check_positive(name, amount, or_zero=True)
        if (self.confidence or 0) > MAX_CONFIDENCE:
            raise ValueError(f"confidence must be at most {MAX_CONFIDENCE:,.0f}.")
        check_choice("solver", self.solver, ("als", "sgd"))
        check_choice("offsets", self.offsets, (True, False))
        names = self.context if isinstance(self.context, list | tuple) else [self.context]
        if not all(isinstance(name, str) for name in names):
            raise ValueError(f"context must name columns of the data, not {quoted(self.context)}.")
        object.__setattr__(self, "context", tuple(dict.fromkeys(names)))
        if not self.offsets and (self.offset_regularization is not None or self.context):
            raise ValueError("offset_regularization and context need the offsets to be on.")

    @property
    def result_types(self) -> tuple[type[Factorization]]:
        return (Factorization,)

    def fit(
        self,
        data: Data,
        seed: int | None = None,
        threads: int | None = None,
        *,
        assessor_features: "TableLike | None" = None,
        item_features: "TableLike | None" = None,
    ) -> Factorization:
        """Choose the open settings and find the vectors.

        Args:
            data: Ratings or clicks, or a list of several of one kind. Top-k lists count as clicks.
            seed: Gives the same result on any number of threads.
            threads: By default, one for each core.
            assessor_features, item_features: Tables with a row for each assessor or item, named
                by the index or by a column `assessor` or `item`. They may describe some that are
                not in the data. A cell is a number, a category, or tags such as "Drama|War".
        """
        features = (
            None if assessor_features is None else read_features(assessor_features, "assessor"),
            None if item_features is None else read_features(item_features, "item"),
        )
        dataset = self._dataset(interactions(Dataset(data), features))
        observed = Observations(dataset, features, self.context)
        self._refuse_meaningless(observed.implicit)
        learned = learn(self, observed, seed_or_random(seed), threads)
        return Factorization(self, observed, learned, threads)

    def _refuse_meaningless(self, implicit: bool) -> None:
        if not implicit and self.confidence is not None:
            raise ValueError("confidence weighs clicks, and has no meaning for ratings.")
        if implicit and self.solver == "sgd":
            raise ValueError('solver="sgd" is for ratings. Clicks need "als", the default.')
        if implicit and (not self.offsets or self.offset_regularization is not None):
            raise ValueError("A model of clicks has no offsets, so their options have no meaning.")
