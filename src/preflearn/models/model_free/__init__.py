"""Answers that mean something without a model, with the uncertainty of who was asked."""

from preflearn.models.model_free.averages import Averages
from preflearn.models.model_free.majorities import Majorities

__all__ = ["Averages", "Majorities"]
