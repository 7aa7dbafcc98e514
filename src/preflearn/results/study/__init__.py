"""What a best-worst or conjoint study reports, whichever model gave the utilities."""

from preflearn.results.study.fit import StudyFit
from preflearn.results.study.market import Market

__all__ = ["Market", "StudyFit"]
