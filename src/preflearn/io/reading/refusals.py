"""What a table seems to be, when no layout explains it."""

from preflearn.errors import DataError, listed, quoted, typed
from preflearn.io.reading.numbers import is_numeric
from preflearn.io.reading.roles import SHARED_ROLES, Roles

_FEWEST_ROWS = 3


def refusal(roles: Roles) -> DataError:
    if (error := other_content(roles)) is not None:
        return error
    table = roles.table
    if table.nested:
        parts = listed([name for name in table.names if "." in name], 2)
        return DataError(
            f"No preferences were found: {listed(table.nested)} are nested objects, and not items."
            + (f" Their parts are columns such as {parts}." if parts else "")
        )
    if named := sorted(roles.given.keys() - SHARED_ROLES):
        return DataError(
            f"The role {listed(named)} has no use here, as the columns that go with it were "
            f"not found among {listed(table.names, 12)}. Name those too."
        )
    found = f"No {roles.options.kind or 'preferences'} were found"
    if table.survey or any(heading.question for heading in table.headings.values()):
        return DataError(
            f"{found}: this seems to be a survey, but none of its questions plainly has any."
        )
    if not any(heading.name for heading in table.headings.values()):
        return DataError(f"{found}: there is no header, and the cells do not show their roles.")
    return DataError(
        f"{found} in the columns {listed(table.names, 12)}. If they hold some, name their roles, "
        f"as in {typed(columns=_roles_to_name(roles))}."
    )


def _roles_to_name(roles: Roles) -> str:
    """Beside ranks or ratings, what is unknown is who gave them, and to what."""
    values = filter(None, map(roles.find, ("rank", "rating")))
    has_values = any(is_numeric(roles.table.sample(), name) for name in values)
    return "assessor=NAME,item=NAME" if has_values else "winner=NAME,loser=NAME"


def other_content(roles: Roles) -> DataError | None:
    """A table with a row for each item says what one person thinks, or what came of many."""
    table = roles.table.sample()
    item = roles.find("item") or roles.find("item", ["name", "team", "player"])
    if item is None or roles.find("assessor") or len(table) < _FEWEST_ROWS or table.survey:
        return None
    if table.cells[item].hasnans or not table.cells[item].is_unique:
        return None
    rating = roles.find("rating", ["myrating", "yourrating", "rating", "stars"])
    if rating and is_numeric(table, rating):
        return DataError(
            f"This seems to be one person's ratings, or a list of averages: each {quoted(item)} "
            f"has one {quoted(rating)}. Learning needs answers from several people."
        )
    rank = roles.find("rank") or roles.find("rating")
    if rank and is_numeric(table, rank):
        return DataError(
            f"This seems to be a finished ranking: each {quoted(item)} has one {quoted(rank)}. "
            "Give the answers or the games that it was made from."
        )
    return None
