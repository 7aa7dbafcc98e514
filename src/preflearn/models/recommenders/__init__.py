"""Lists for each person from ratings and clicks, of any size."""

from preflearn.models.recommenders.default import Recommender
from preflearn.models.recommenders.factorization.model import MatrixFactorization
from preflearn.models.recommenders.item_to_item.model import ItemToItem

__all__ = ["ItemToItem", "MatrixFactorization", "Recommender"]
