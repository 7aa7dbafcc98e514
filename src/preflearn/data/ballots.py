"""Any data as answers that each say which items one person prefers to which."""

from preflearn.data import Dataset, Rankings
from preflearn.data.gaps import with_gaps_filled
from preflearn.data.units import as_answers


def as_ballots(data: Dataset) -> Dataset:
    """The data as rankings without gaps, and comparisons. Ratings and clicks give one a person."""
    answers = as_answers(data).parts
    parts = [with_gaps_filled(part) if isinstance(part, Rankings) else part for part in answers]
    return Dataset(parts, data.items).with_errors_by(data.errors_by)
