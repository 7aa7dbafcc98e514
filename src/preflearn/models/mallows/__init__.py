"""The Bayesian Mallows model."""

from preflearn.models.mallows.model import Mallows

__all__ = ["Mallows"]
