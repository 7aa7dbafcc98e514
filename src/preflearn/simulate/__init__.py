"""Data drawn from each model."""

from preflearn.simulate.change import dynamic_bradley_terry, dynamic_mallows
from preflearn.simulate.choices import best_worst, conjoint
from preflearn.simulate.factors import clicks, ratings
from preflearn.simulate.marks import peer_marks
from preflearn.simulate.rankings import mallows
from preflearn.simulate.reveal import gaps, pairs, stars, subsets, ties, top_clicks, top_k
from preflearn.simulate.scores import (
    bradley_terry,
    hierarchical_bradley_terry,
    mallows_bradley_terry,
    plackett_luce,
    plackett_luce_mixture,
    thurstone,
)

__all__ = [
    "best_worst",
    "bradley_terry",
    "clicks",
    "conjoint",
    "dynamic_bradley_terry",
    "dynamic_mallows",
    "gaps",
    "hierarchical_bradley_terry",
    "mallows",
    "mallows_bradley_terry",
    "pairs",
    "peer_marks",
    "plackett_luce",
    "plackett_luce_mixture",
    "ratings",
    "stars",
    "subsets",
    "thurstone",
    "ties",
    "top_clicks",
    "top_k",
]
