"""Whether a result suits its data, and what it misses. `examination.py` puts the parts together."""

from preflearn.results.checks.claims import Claims, Crowd
from preflearn.results.checks.examination import examine
from preflearn.results.checks.outcome import Check

__all__ = ["Check", "Claims", "Crowd", "examine"]
