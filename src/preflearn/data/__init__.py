"""The kinds of preference data, their checks and their conversions."""

from preflearn.data.base import Preferences
from preflearn.data.choices import Choices
from preflearn.data.comparisons import Comparisons
from preflearn.data.dataset import Data, Dataset
from preflearn.data.interactions import Clicks, Ratings
from preflearn.data.memory import reuse_freed_arrays
from preflearn.data.rankings import Rankings

__all__ = [
    "Choices",
    "Clicks",
    "Comparisons",
    "Data",
    "Dataset",
    "Preferences",
    "Rankings",
    "Ratings",
]

reuse_freed_arrays()
