"""One person sorting a list: what to ask her next, and when to stop."""

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, Dataset
from preflearn.data.labels import positions
from preflearn.errors import NotConverged
from preflearn.inference import Run, Settings, seed_or_random
from preflearn.io.answers import Answer, AnswerFile
from preflearn.limits import check_limit
from preflearn.models.noisy_sort import MAX_ITEMS, NoisySort
from preflearn.results import Fit

# Between two questions the draws only guide the choice, so their number is fixed, and smaller
# where there are many items. The ranking at the end is run to convergence.
_CELLS_DRAWN = 2e7
_FEWEST_DRAWS = 50
_MOST_DRAWS = 250
_TOO_MANY_TO_THIN = 100
_CHAINS = 4
_MOST_SECONDS = 30


class Interview:
    """The state is all in `file`, so an interview that was closed goes on where it was.

    Args:
        top: Find only which items are the best `top`.
        sure: The probability at which to stop, as in `preflearn ask`.
    """

    def __init__(
        self, items: list[str], file: AnswerFile, top: int | None, sure: float, seed: int | None
    ) -> None:
        check_limit("items to sort", len(items), MAX_ITEMS, "Split the list, or shorten it.")
        self.items = items
        self.file = file
        self.top = top
        self.sure = sure
        self.seed = seed_or_random(seed)

    @property
    def answers(self) -> list[Answer]:
        """Those about items that are in the list."""
        listed = set(self.items)
        return [row for row in self.file.rows if row.winner in listed and row.loser in listed]

    def record(self, winner: str, loser: str, *, skipped: bool = False) -> None:
        self.file.append(Answer(winner, loser, skipped))

    def undo(self) -> tuple[str, str] | None:
        """Take back the last answer, and give its pair."""
        if not (answers := self.answers):
            return None
        self.file.remove(answers[-1])
        return answers[-1].winner, answers[-1].loser

    def next_pair(self) -> tuple[str, str] | None:
        """None when the ranking is sure enough, apart from the pairs that were skipped."""
        fit = self._sketch()
        skipped = [(row.winner, row.loser) for row in self.answers if row.tie]
        if self._is_settled(fit, skipped):
            return None
        pairs = fit.suggest(top=self.top, exclude=skipped)
        return (pairs["a"][0], pairs["b"][0]) if len(pairs) else None

    def result(self) -> Fit:
        try:
            return NoisySort().fit(self._data(), self.seed, max_seconds=_MOST_SECONDS)
        except NotConverged as error:
            unfinished: Fit = error.fit
            return unfinished

    def _data(self) -> Comparisons:
        # Data need a row, and a tie says nothing.
        rows = self.answers or [Answer(self.items[0], self.items[1], tie=True)]
        return Comparisons(pd.DataFrame(rows), self.items)

    def _sketch(self) -> Fit:
        """A fit of a few draws, which is quick enough to make between two questions."""
        n_items = len(self.items)
        posterior = NoisySort().posterior(Dataset(self._data()))
        run = Run.new(Settings(self.seed + len(self.answers), _CHAINS))
        draws = int(np.clip(_CELLS_DRAWN / (_CHAINS * n_items**2), _FEWEST_DRAWS, _MOST_DRAWS))
        thin = 2 if n_items < _TOO_MANY_TO_THIN else 1
        for chain in run.chains:
            chain.state = posterior.sampler.start(chain.stream.copy())
            chain.warm = posterior.sampler.warm_up(chain.state)
            chain.blocks.append(posterior.sampler.advance(chain.state, draws, thin))
        run.stop(posterior, posterior.sampler, "A sketch takes only a few draws")
        return Fit(posterior, run)

    def _is_settled(self, fit: Fit, skipped: list[tuple[str, str]]) -> bool:
        if self.top is not None and fit.top_set(self.top).probability >= self.sure:
            return True
        order = fit.consensus().index
        # The chance that each item is not above each other, with both in the consensus's order.
        doubts = 1 - fit.rank_sample().of(positions(fit.items, order)).above()
        for pair in skipped:
            one, other = positions(order, pair)
            doubts[one, other] = doubts[other, one] = 0
        if self.top is None:
            return bool(doubts.diagonal(1).max() <= 1 - self.sure)
        return bool(doubts[: self.top, self.top :].sum() <= 1 - self.sure)
