"""Peer grading: each student marks or ranks a few submissions, and each submission gets a grade."""

from preflearn.workflows.grading.fitting import grade
from preflearn.workflows.grading.grades import Grades

__all__ = ["Grades", "grade"]
