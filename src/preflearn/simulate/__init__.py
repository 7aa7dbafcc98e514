"""Data drawn from each model."""

from preflearn.simulate.factors import clicks, ratings

__all__ = ["clicks", "ratings"]
