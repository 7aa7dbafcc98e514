"""What a layout tells the judge."""

from collections.abc import Callable, Collection, Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from preflearn.data import Preferences
from preflearn.errors import Remedy
from preflearn.io.reading.options import Kind
from preflearn.io.reading.roles import Roles


class Evidence(IntEnum):
    """What speaks for a reading, from the least to the most."""

    # Some columns belong together, but do not look like preferences.
    FAINT = auto()
    # Nothing but the cells: they are numbers, or labels that recur.
    CELLS = auto()
    # Headings say who met what, but not what came of it.
    LABELS = auto()
    # Columns are headed or filled as a ranking question's are.
    QUESTION = auto()
    # Headings name the preferences too, as in user, item and rating.
    ROLES = auto()
    # Headings that no other layout has, such as winner and loser.
    SIGNATURE = auto()
    # One program's export, or a signature that includes another layout's.
    EXPORT = auto()


class Proposal(NamedTuple):
    """One way to read a table.

    Attributes:
        name: What the layout is, in a few words, or the title of a survey's question.
        roles: With the columns claimed that hold the preferences.
        read: Makes the data, from a copy of `roles` and of their table that it may change.
        pin: Options that choose this over other proposals, if naming its columns would not.
    """

    name: str
    evidence: Evidence
    roles: Roles
    read: Callable[[Roles], Preferences]
    pin: Remedy | None = None

    def remedy(self) -> Remedy:
        roles = self.roles
        entries = [
            f"{role}={name}" for role, name in roles.taken.items() if role not in roles.given
        ]
        if roles.listed:
            entries.append(roles.entry_for(roles.listed))
        return self.pin or Remedy(self.name, columns=",".join(entries))


def _no_guess(roles: Roles) -> Iterable[Remedy]:
    return ()


class Layout(NamedTuple):
    """A layout's module has one of these, as `LAYOUT`.

    Attributes:
        propose: Looks at the headings and at a sample of the rows, and changes no cell.
        at_best: The strongest evidence that it gives. It is not asked once there is stronger.
        kinds, roles: The values of `kind`, and the roles in `columns`, that it has a use for.
        options: Which of "columns" (as a list), "question" and "items_in_rows" it takes.
        guess: For a table that nothing explains, options with which this layout might.
    """

    propose: Callable[[Roles], Iterable[Proposal]]
    at_best: Evidence
    kinds: Collection[Kind]
    roles: Collection[str] = ()
    options: Collection[str] = ()
    guess: Callable[[Roles], Iterable[Remedy]] = _no_guess
