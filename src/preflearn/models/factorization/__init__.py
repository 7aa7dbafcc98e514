"""Collaborative filtering: a short vector for each assessor and each item."""

from preflearn.models.factorization.fit import Factorization
from preflearn.models.factorization.model import MatrixFactorization

__all__ = ["Factorization", "MatrixFactorization"]
