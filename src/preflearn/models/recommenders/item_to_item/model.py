"""The options of the item-to-item model."""

from dataclasses import asdict, dataclass

from preflearn.data import Data, Dataset
from preflearn.deadline import Deadline
from preflearn.errors import check_positive
from preflearn.inference import Settings, seed_or_random
from preflearn.models.base import Model
from preflearn.models.recommenders.histories import Histories
from preflearn.models.recommenders.item_to_item.fit import ItemToItemFit
from preflearn.models.recommenders.item_to_item.learning import (
    CHOOSING_SHARE,
    learn,
    tune,
    tuning_notes,
)
from preflearn.models.recommenders.observations import Observations, interactions
from preflearn.models.recommenders.validation import ListValidation

_MOST = {"regularization": 1e12, "neighbours": 1, "fading": 1e3, "liking": 10, "popularity": 1}


@dataclass(frozen=True, repr=False)
class ItemToItem(Model):
    """Scores an item by the mean of its weights from the items in a person's history.

    The weights blend EASE (Steck 2019), a ridge regression of each popular item on the others,
    with the cosines of each item's neighbours: the items that follow it or come with it. The lists
    are of what a person will choose and, for ratings, like.

    Validation chooses any option that is left out.

    Args:
        regularization: The penalty on EASE's squared weights.
        neighbours: Their share of the blend, from 0 to 1.
        fading: An item with n later ones in a history counts 1 / (1 + fading × n).
        liking: For ratings, an item's weights are multiplied by the share of its raters who liked
            it, to this power.
        popularity: Its share of the score, from 0 to 1.

    Example:
        >>> from preflearn import Clicks
        >>> clicks = Clicks({"assessor": list("uuvvvww"), "item": list("ABABCDE")})
        >>> ItemToItem().fit(clicks, seed=1).recommend(1, ["u"])["item"].tolist()
        ['C']
    """

    regularization: float | None = None
    neighbours: float | None = None
    fading: float | None = None
    liking: float | None = None
    popularity: float | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is not None:
                check_positive(name, value, or_zero=True)
                if value > _MOST[name]:
                    raise ValueError(f"{name} must be at most {_MOST[name]:g}, not {value}.")

    @property
    def result_types(self) -> tuple[type[ItemToItemFit]]:
        return (ItemToItemFit,)

    def fit(
        self,
        data: Data,
        seed: int | None = None,
        threads: int | None = None,
        max_seconds: float = 600,
    ) -> ItemToItemFit:
        """Choose the open settings and find the weights.

        Args:
            data: Ratings or clicks, or a list of several of one kind. Top-k lists count as clicks.
            seed: Gives the same result on any number of threads.
            threads: By default, one for each core.
            max_seconds: If it is too short, the fit is the best so far, and a note says so.
        """
        seed = seed_or_random(seed)
        Settings(seed, max_seconds=max_seconds, threads=threads)
        with Deadline(max_seconds).applied() as deadline:
            observed = Observations(self._dataset(interactions(Dataset(data))))
            histories = Histories.of(observed, observed.least_liked)
            self._refuse_meaningless(observed, histories)
            validation = ListValidation(histories, seed)
            choosing = Deadline(CHOOSING_SHARE * deadline.remaining)
            tuned = choosing.call(tune, self, histories, validation, threads)
            notes = tuning_notes(self, histories, validation, tuned)
            learned = learn(histories, tuned.settings, seed, notes, threads)
        return ItemToItemFit(self, observed, histories, learned, threads)

    def _refuse_meaningless(self, observed: Observations, histories: Histories) -> None:
        if self.liking and observed.implicit:
            raise ValueError("liking weighs ratings, and has no meaning for clicks.")
        if self.fading and histories.moments is None:
            raise ValueError(
                " ".join(["fading needs a time that orders each person's items.", *histories.notes])
            )
