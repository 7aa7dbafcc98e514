"""Voting rules: a consensus without a model of how answers vary."""

from preflearn.models.aggregation.borda import Borda
from preflearn.models.aggregation.kemeny import Kemeny

__all__ = ["Borda", "Kemeny"]
