"""What every result has, whether it is a posterior or a single estimate."""

from typing import Any

from preflearn.data import Dataset


class Result:
    """The outcome of fitting `model` to `data`.

    Attributes:
        title: The model in words, with any choice that was made for the user.
        notes: What a user should know before trusting the answers.
    """

    def __init__(self, model: Any, data: Dataset, title: str, notes: tuple[str, ...]) -> None:
        self.model, self.data, self.items = model, data, data.items
        self.title, self.notes = title, notes

    def summary(self) -> str:
        """The answer, the model and the data, as text."""
        return "\n".join([self.title, self.data.describe(), *self.notes])

    def __repr__(self) -> str:
        return self.summary()
