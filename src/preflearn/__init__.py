"""Learn from rankings, pair comparisons, choices, ratings and clicks, with honest uncertainty."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"

# Names load on first use, so that `preflearn --help` does not wait for pandas or Numba.
_HOMES = {
    "Averages": "models.model_free",
    "Borda": "models.aggregation",
    "BradleyTerry": "models.scores.bradley_terry",
    "Choices": "data",
    "Clicks": "data",
    "Comparisons": "data",
    "DataError": "errors",
    "DynamicBradleyTerry": "models.scores.over_time.models",
    "DynamicPlackettLuce": "models.scores.over_time.models",
    "DynamicMallows": "models.mallows.dynamic",
    "Fit": "results",
    "HierarchicalBradleyTerry": "models.scores.personal.model",
    "Kemeny": "models.aggregation",
    "LatentClassLogit": "models.scores.latent_classes.model",
    "Majorities": "models.model_free",
    "Mallows": "models.mallows",
    "MallowsBradleyTerry": "models.scores.mallows_bradley_terry",
    "Marks": "models.scores.marks",
    "MixedLogit": "models.scores.logit.model",
    "MatrixFactorization": "models.recommenders",
    "ItemToItem": "models.recommenders",
    "Recommender": "models.recommenders",
    "NoisySort": "models.noisy_sort",
    "NotConverged": "errors",
    "PlackettLuce": "models.scores.plackett_luce",
    "Rankings": "data",
    "Ratings": "data",
    "choose_clusters": "evaluation.clusters",
    "compare": "evaluation.comparing",
    "evaluate": "evaluation.measures",
    "holdout": "evaluation.splits",
    "Thurstone": "models.scores.thurstone",
    "read": "io.reading",
    "simulate": "simulate",
    "best_worst_design": "simulate.designs",
    "load": "loading",
    "choose_model": "models.choice",
    "fit_segments": "workflows.segments",
    "grade": "workflows.grading",
    "fit": "workflows.default",
    "plot_curves": "display.experiments",
    "plot_paired": "display.experiments",
    "distance": "permutations.distances",
    "log_partition": "permutations.partition",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from preflearn import simulate as simulate
    from preflearn.data import Choices as Choices
    from preflearn.data import Clicks as Clicks
    from preflearn.data import Comparisons as Comparisons
    from preflearn.data import Rankings as Rankings
    from preflearn.data import Ratings as Ratings
    from preflearn.display.experiments import plot_curves as plot_curves
    from preflearn.display.experiments import plot_paired as plot_paired
    from preflearn.errors import DataError as DataError
    from preflearn.errors import NotConverged as NotConverged
    from preflearn.evaluation.clusters import choose_clusters as choose_clusters
    from preflearn.evaluation.comparing import compare as compare
    from preflearn.evaluation.measures import evaluate as evaluate
    from preflearn.evaluation.splits import holdout as holdout
    from preflearn.io.reading import read as read
    from preflearn.loading import load as load
    from preflearn.models.aggregation import Borda as Borda
    from preflearn.models.aggregation import Kemeny as Kemeny
    from preflearn.models.choice import choose_model as choose_model
    from preflearn.models.mallows import Mallows as Mallows
    from preflearn.models.mallows.dynamic import DynamicMallows as DynamicMallows
    from preflearn.models.model_free import Averages as Averages
    from preflearn.models.model_free import Majorities as Majorities
    from preflearn.models.noisy_sort import NoisySort as NoisySort
    from preflearn.models.recommenders import ItemToItem as ItemToItem
    from preflearn.models.recommenders import MatrixFactorization as MatrixFactorization
    from preflearn.models.recommenders import Recommender as Recommender
    from preflearn.models.scores.bradley_terry import BradleyTerry as BradleyTerry
    from preflearn.models.scores.latent_classes.model import LatentClassLogit as LatentClassLogit
    from preflearn.models.scores.logit.model import MixedLogit as MixedLogit
    from preflearn.models.scores.mallows_bradley_terry import (
        MallowsBradleyTerry as MallowsBradleyTerry,
    )
    from preflearn.models.scores.marks import Marks as Marks
    from preflearn.models.scores.over_time.models import DynamicBradleyTerry as DynamicBradleyTerry
    from preflearn.models.scores.over_time.models import DynamicPlackettLuce as DynamicPlackettLuce
    from preflearn.models.scores.personal.model import (
        HierarchicalBradleyTerry as HierarchicalBradleyTerry,
    )
    from preflearn.models.scores.plackett_luce import PlackettLuce as PlackettLuce
    from preflearn.models.scores.thurstone import Thurstone as Thurstone
    from preflearn.permutations.distances import distance as distance
    from preflearn.permutations.partition import log_partition as log_partition
    from preflearn.results import Fit as Fit
    from preflearn.simulate.designs import best_worst_design as best_worst_design
    from preflearn.workflows.default import fit as fit
    from preflearn.workflows.grading import grade as grade
    from preflearn.workflows.segments import fit_segments as fit_segments


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'preflearn' has no attribute {name!r}")
    home = import_module(f"preflearn.{_HOMES[name]}")
    globals()[name] = home if _HOMES[name] == name else getattr(home, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
