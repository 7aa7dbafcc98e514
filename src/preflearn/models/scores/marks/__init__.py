"""Marks from graders who differ in bias and care.

The likelihood is in `graders` and `staff`, and the prior in `prior`. A Markov chain mixes slowly
where three marks disagree, so `propagation` joins them by expectation propagation instead.
"""

from preflearn.models.scores.marks.fit import MarkFit
from preflearn.models.scores.marks.model import Marks

__all__ = ["MarkFit", "Marks"]
