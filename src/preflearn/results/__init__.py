"""Every answer, computed from draws of rankings."""

from preflearn.results.estimate import Estimate
from preflearn.results.fit import Fit, Prediction
from preflearn.results.individuals import Individuals
from preflearn.results.posterior import Posterior

__all__ = ["Estimate", "Fit", "Individuals", "Posterior", "Prediction"]
