"""The work comes in pieces between which Ctrl-C and a deadline are heard."""

import numpy as np
import pytest

import preflearn as pf
from preflearn.deadline import Deadline
from preflearn.models.recommenders.factorization import least_squares, steps, training

SETTINGS = {"factors": 3, "regularization": 1, "iterations": 3}


@pytest.fixture(scope="module")
def ratings():
    return pf.simulate.ratings(200, 100, seed=1)


def recording(monkeypatch, kernel, size):
    """The size of the work in each call of a kernel."""
    sizes = []
    original = getattr(steps, kernel)

    def recorded(*given):
        sizes.append(size(*given))
        return original(*given)

    monkeypatch.setattr(steps, kernel, recorded)
    return sizes


def test_pieces_of_least_squares_are_bounded_and_change_nothing(ratings, monkeypatch):
    model = pf.MatrixFactorization(**SETTINGS)
    whole = model.fit(ratings, seed=1)
    monkeypatch.setattr(least_squares, "_MOST_WORK_IN_PIECE", 20_000)
    # A piece may pass the bound by its last row.
    cells = recording(monkeypatch, "solve_rows", lambda starts, *_: starts[-2] - starts[0])
    assert model.fit(ratings, seed=1).item_factors.equals(whole.item_factors)
    assert max(cells) <= 20_000 / (16 * 3) < len(ratings) / 2


def test_pieces_of_descent_are_bounded_and_change_nothing(ratings, monkeypatch):
    model = pf.MatrixFactorization(**SETTINGS, solver="sgd")
    whole = model.fit(ratings, seed=1)
    monkeypatch.setattr(training, "_SGD_ENTRIES_AT_ONCE", 16 * 100)
    monkeypatch.setattr(training, "_SHUFFLED_AT_ONCE", 77)
    cells = recording(monkeypatch, "descend", lambda order, *_: len(order))
    assert model.fit(ratings, seed=1).item_factors.equals(whole.item_factors)
    assert (max(cells), sum(cells)) == (100, 3 * len(ratings))


@pytest.mark.parametrize("solver", ["als", "sgd"])
def test_an_enclosing_deadline_ends_the_search_and_the_training(ratings, solver, monkeypatch):
    monkeypatch.setattr("preflearn.deadline.GRACE_SECONDS", 0)
    rows = recording(monkeypatch, "solve_rows", lambda starts, *_: len(starts) - 1)
    with Deadline(0).applied():
        fit = pf.MatrixFactorization(solver=solver).fit(ratings, seed=1)
    assert (fit.iterations, sum(rows)) == (0, ratings.n_assessors)
    assert np.isfinite(fit.scores(0, [1, 2])).all()
