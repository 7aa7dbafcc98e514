"""Preferences that change over time."""

from preflearn.models.dynamic.bradley_terry import DynamicBradleyTerry
from preflearn.models.dynamic.mallows import DynamicMallows

__all__ = ["DynamicBradleyTerry", "DynamicMallows"]
