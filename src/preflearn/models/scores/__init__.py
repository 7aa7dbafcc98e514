"""Models that give each item a score."""

from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.logit.model import MixedLogit
from preflearn.models.scores.mallows_bradley_terry import MallowsBradleyTerry
from preflearn.models.scores.mle.estimate import ScoreEstimate
from preflearn.models.scores.personal.model import HierarchicalBradleyTerry
from preflearn.models.scores.plackett_luce import PlackettLuce
from preflearn.models.scores.thurstone import Thurstone

__all__ = [
    "BradleyTerry",
    "HierarchicalBradleyTerry",
    "MallowsBradleyTerry",
    "MixedLogit",
    "PlackettLuce",
    "ScoreEstimate",
    "ScoreFit",
    "Thurstone",
]
