"""The ways in which a table may hold preferences. Their order here decides nothing."""

from preflearn.io.reading.layouts import (
    choices,
    contests,
    headless,
    item_rows,
    long_rows,
    peer_marks,
    seats,
    sides,
    task_rows,
    team_columns,
    team_rows,
    wide,
    win_matrix,
    winners,
)

LAYOUTS = (
    winners.LAYOUT,
    sides.LAYOUT,
    team_columns.LAYOUT,
    team_rows.LAYOUT,
    seats.LAYOUT,
    contests.LAYOUT,
    long_rows.LAYOUT,
    *choices.LAYOUTS,
    peer_marks.LAYOUT,
    wide.LAYOUT,
    item_rows.LAYOUT,
    task_rows.LAYOUT,
    win_matrix.LAYOUT,
    headless.LAYOUT,
)
