"""Models that give each item a score."""

from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.plackett_luce import PlackettLuce
from preflearn.models.scores.results import ScoreEstimate, ScoreFit

__all__ = ["BradleyTerry", "PlackettLuce", "ScoreEstimate", "ScoreFit"]
