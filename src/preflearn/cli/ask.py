"""`preflearn ask`."""

import math
import random
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from preflearn.cli.delivery import View, delivering
from preflearn.cli.keys import forget_early_keys, keyboard
from preflearn.cli.output import Output
from preflearn.cli.status import DONE, say
from preflearn.display.escapes import plain
from preflearn.errors import check_whole, counted
from preflearn.files import real_path

if TYPE_CHECKING:
    from preflearn.display.overview import Overview
    from preflearn.results import Fit
    from preflearn.workflows.interview import Interview

# More than one answer can give, so that no place in the ranking rests on what may be a slip.
SURE = 0.98
_KEYS = "Keys: 1 or 2 (or the side arrows) to choose, s to skip, u to undo, q to stop for now."


def ask(
    items_file: str,
    /,
    *,
    top: int | None = None,
    sure: float = SURE,
    answers: Path | None = None,
    encoding: str | None = None,
    seed: int | None = None,
    output: Output = Output(),
) -> int:
    """Rank a list by answering "this or that".

    Each answer is saved at once. Stop whenever you like, and run the same command to go on.

    For example:

        preflearn ask films.txt
        preflearn ask names.txt --top 3 --report names.html

    Args:
        items_file: A text file with one item on each line.
        top: Find only which items are the best so many, which takes fewer questions.
        sure: Stop when each item is above the next with this probability, or with --top, when
            the best items are.
        answers: Where the answers are kept; for films.txt, films.answers.csv beside it.
        encoding: The list's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        seed: Gives the same questions for the same answers.
    """
    from preflearn.io.answers import AnswerFile, read_items
    from preflearn.workflows.interview import Interview

    if items_file == "-":
        raise ValueError("The answers come from standard input, so the items must be in a file.")
    if not 0.5 < sure < 1:
        raise ValueError(f"--sure must be between 0.5 and 1, not {sure}.")
    items = read_items(items_file, encoding)
    if top is not None:
        check_whole("--top", top, most=len(items) - 1)
    path = (answers or Path(items_file).with_suffix(".answers.csv")).expanduser()
    if real_path(path) in (real_path(items_file), *map(real_path, output.files)):
        raise ValueError(f"The answers need a file of their own, and {path} has another use.")
    output.check([items_file])
    interview = Interview(items, AnswerFile(path), top, sure, seed)
    n_earlier = len(interview.answers)
    say(f"{counted(len(items), 'item')}; {counted(n_earlier, 'answer')} so far, kept in {path}.")
    if unlisted := len(interview.file.rows) - n_earlier:
        output.note(f"{counted(unlisted, 'answer')} about unlisted items will not count.")
    try:
        with keyboard() as next_key:
            finished = _converse(interview, next_key, random.Random(seed))
    except KeyboardInterrupt:
        finished = False
    if not finished:
        say("\nStopped. Run the same command to go on.")
    elif len(interview.answers) == n_earlier:
        say("The answers so far are enough. For more questions, raise --sure.")
    if not interview.answers:
        return DONE
    say("")
    fit = interview.result()
    with delivering(output, [items_file]) as delivery:
        delivery.saving.choose_columns(fit.data)
        return delivery.deliver(fit, View(lambda whole: _your_ranking(whole, fit, top)))


def _converse(interview: "Interview", next_key: Callable[[], str], sides: random.Random) -> bool:
    """Ask until the ranking is sure enough (True), or until the person stops."""
    pair = interview.next_pair()
    if pair is not None:
        say(_KEYS)
    while pair is not None:
        # The likelier winner must not always be on the same side.
        first, second = reversed(pair) if sides.random() < 0.5 else pair
        forget_early_keys()
        say(f"\nQuestion {len(interview.answers) + 1}: which do you prefer?")
        say(f"  1) {plain(first)}\n  2) {plain(second)}")
        match _valid_key(next_key):
            case "q":
                return False
            case "u":
                undone = interview.undo()
                say("  Undone." if undone else "  There is nothing to undo.")
                pair = undone or (first, second)
                continue
            case "s":
                interview.record(first, second, skipped=True)
                say("  Skipped.")
            case "1":
                interview.record(first, second)
                say(f"  -> {plain(first)}")
            case "2":
                interview.record(second, first)
                say(f"  -> {plain(second)}")
        pair = interview.next_pair()
    return True


def _valid_key(next_key: Callable[[], str]) -> str:
    while (pressed := next_key()) not in ("1", "2", "s", "u", "q"):
        # In a terminal, Enter after a key is only habit.
        if pressed.strip() or not sys.stdin.isatty():
            say(_KEYS)
    return pressed


def _your_ranking(whole: "Overview", fit: "Fit", top: int | None) -> "Overview":
    from preflearn.display.table import Table

    table = fit.consensus()
    if top is None:
        chance = "above_next"
        above_next = [fit.prefers(item, below) for item, below in pairwise(table.index)]
        table[chance] = [*above_next, math.nan]
    else:
        chance = f"in_top_{top}"
        table[chance] = fit.top_k(top)
    ranking = Table("consensus", table, probabilities=[chance])
    verdict = "" if fit.converged else whole.verdict
    return replace(whole, title="Your ranking", tables=(ranking,), verdict=verdict)
