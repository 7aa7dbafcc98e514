"""`preflearn ask`."""

import random
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from preflearn.cli.delivery import View, delivering
from preflearn.cli.keys import forget_early_keys, keyboard
from preflearn.cli.output import Output
from preflearn.cli.status import DONE, say
from preflearn.display.escapes import plain
from preflearn.errors import check_whole, counted

if TYPE_CHECKING:
    from preflearn.display.overview import Overview
    from preflearn.interview import Interview
    from preflearn.results import Fit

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
    from preflearn.interview import Interview
    from preflearn.io.answers import AnswerFile, read_items

    if items_file == "-":
        raise ValueError("The answers come from standard input, so the items must be in a file.")
    if not 0.5 < sure < 1:
        raise ValueError(f"--sure must be between 0.5 and 1, not {sure}.")
    items = read_items(items_file, encoding)
    if top is not None:
        check_whole("--top", top, most=len(items) - 1)
    source = Path(items_file).expanduser()
    path = (answers or source.with_suffix(".answers.csv")).expanduser()
    if path.resolve() in {each.expanduser().resolve() for each in (source, *output.files)}:
        raise ValueError(f"The answers need a file of their own, and {path} has another use.")
    output.check([items_file])
    interview = Interview(items, AnswerFile(path), top, sure, seed)
    known, apart = len(interview.answers), len(interview.file.rows) - len(interview.answers)
    say(f"{counted(len(items), 'item')}; {counted(known, 'answer')} so far, kept in {path}.")
    if apart:
        output.note(f"{counted(apart, 'answer')} about unlisted items will not count.")
    with keyboard() as key:
        finished = _converse(interview, key, random.Random(seed))
    if not finished:
        say("\nStopped. Run the same command to go on.")
    elif len(interview.answers) == known:
        say("The answers so far are enough. For more questions, raise --sure.")
    if not interview.answers:
        return DONE
    say("")
    fit = interview.result()
    with delivering(output, [items_file]) as delivery:
        delivery.saving.choose_columns(fit.data)
        return delivery.deliver(fit, View(lambda whole: _your_ranking(whole, interview, fit)))


def _converse(interview: "Interview", key: Callable[[], str], sides: random.Random) -> bool:
    """Ask until the ranking is sure enough (True), or until the person stops."""
    pair, explained = None, False
    try:
        while pair := pair or interview.next_pair():
            if not explained:
                say(_KEYS)
            # The likelier winner must not always be on the same side.
            pair = pair[::-1] if sides.random() < 0.5 else pair
            forget_early_keys()
            say(f"\nQuestion {len(interview.answers) + 1}: which do you prefer?")
            say(f"  1) {plain(pair[0])}\n  2) {plain(pair[1])}")
            while (pressed := key()) not in ("1", "2", "s", "u", "q"):
                if pressed.strip() or not sys.stdin.isatty():
                    say(_KEYS)
            explained = True
            if pressed == "q":
                return False
            if pressed == "u":
                undone = interview.undo()
                say("  Undone." if undone else "  There is nothing to undo.")
                pair = undone or pair
                continue
            winner, loser = pair[::-1] if pressed == "2" else pair
            interview.record(winner, loser, skipped=pressed == "s")
            say("  Skipped." if pressed == "s" else f"  -> {plain(winner)}")
            pair = None
    except KeyboardInterrupt:
        return False
    return True


def _your_ranking(whole: "Overview", interview: "Interview", fit: "Fit") -> "Overview":
    from preflearn.display.overview import Table

    table = fit.consensus()
    if interview.top is None:
        order = table.index
        table["above_next"] = [*map(fit.prefers, order, order[1:]), float("nan")]
    else:
        table[f"in_top_{interview.top}"] = fit.top_k(interview.top)
    ranking = Table("consensus", table, probabilities=table.columns[-1:])
    verdict = "" if fit.converged else whole.verdict
    return replace(whole, title="Your ranking", tables=(ranking,), verdict=verdict)
