"""The solvers against plain NumPy."""

import numpy as np
import pytest
from scipy import sparse

import preflearn as pf

RATINGS = pf.simulate.ratings(40, 25, 12, factors=2, seed=1)
CLICKS = pf.simulate.clicks(40, 25, 10, factors=3, seed=1)


def dense(data, confidence=None):
    """Each cell's weight and target."""
    values = data.to_matrix().toarray()
    if confidence is None:
        return (values != 0) * 1.0, values
    return 1 + confidence * values, (values > 0) * 1.0


def ridge(weights, targets, fixed, penalty):
    return np.array(
        [
            np.linalg.solve(
                fixed.T * w @ fixed + penalty * np.eye(fixed.shape[1]), fixed.T @ (w * t)
            )
            for w, t in zip(weights, targets, strict=True)
        ]
    )


def all_scores(fit):
    u, v = fit.assessor_factors.to_numpy(), fit.item_factors.to_numpy()
    offsets = fit.assessor_offsets.to_numpy()[:, None] + fit.item_offsets.to_numpy()
    return fit.mean + offsets + u @ v.T


def loss_of(fit, weights, targets):
    factors = (fit.assessor_factors**2).sum().sum() + (fit.item_factors**2).sum().sum()
    offsets = (fit.assessor_offsets**2).sum() + (fit.item_offsets**2).sum()
    penalty = fit.settings.regularization * factors + fit.settings.offset_regularization * offsets
    return (weights * (targets - all_scores(fit)) ** 2).sum() + penalty


@pytest.mark.parametrize(
    ("data", "options"), [(RATINGS, {"offsets": False}), (CLICKS, {"confidence": 1.5})]
)
def test_als_reaches_the_answer_of_a_plain_solver(data, options):
    weights, targets = dense(data, options.get("confidence"))
    # With this many factors the problem has a single optimum.
    v = np.random.default_rng(0).normal(size=(25, 20))
    for _ in range(150):
        u = ridge(weights, targets, v, 4)
        v = ridge(weights.T, targets.T, u, 4)
    fit = pf.MatrixFactorization(20, 4, iterations=150, **options).fit(data, seed=1)
    np.testing.assert_allclose(all_scores(fit), u @ v.T, atol=5e-3)
    plain = (weights * (targets - u @ v.T) ** 2).sum() + 4 * ((u**2).sum() + (v**2).sum())
    assert fit.losses[-1] == pytest.approx(plain, rel=1e-5)


@pytest.mark.parametrize("size", [40, 600])
@pytest.mark.parametrize("kind", ["ratings", "clicks"])
def test_the_loss_falls_at_every_step_and_is_the_stated_one(kind, size):
    data = getattr(pf.simulate, kind)(size, 60, 25, seed=2)
    confidence = 2 if kind == "clicks" else None
    fit = pf.MatrixFactorization(7, 2, confidence, iterations=8).fit(data, seed=1)
    assert len(fit.losses) == 17
    assert (np.diff(fit.losses) < 0).all()
    assert fit.losses[-1] == pytest.approx(loss_of(fit, *dense(data, confidence)), rel=1e-5)


def test_an_assessors_offset_and_factors_solve_her_ridge_regression():
    fit = pf.MatrixFactorization(3, 2).fit(RATINGS, seed=1)
    weights, targets = dense(RATINGS)
    fixed = np.column_stack([fit.item_factors, np.ones(25)])
    exact = ridge(weights, targets - fit.mean - fit.item_offsets.to_numpy(), fixed, 2)
    found = np.column_stack([fit.assessor_factors, fit.assessor_offsets])
    np.testing.assert_allclose(found, exact, atol=1e-3)


@pytest.mark.parametrize("offsets", [True, False])
def test_sgd_minimizes_the_same_loss(offsets):
    options = {"factors": 8, "regularization": 3, "offsets": offsets}
    best = pf.MatrixFactorization(iterations=100, **options).fit(RATINGS, seed=1).losses[-1]
    fit = pf.MatrixFactorization(solver="sgd", iterations=200, **options).fit(RATINGS, seed=1)
    assert loss_of(fit, *dense(RATINGS)) == pytest.approx(best, rel=0.005)


@pytest.mark.parametrize(
    ("kind", "options"), [("clicks", {}), ("ratings", {}), ("ratings", {"solver": "sgd"})]
)
def test_one_seed_gives_one_result_on_any_threads(kind, options):
    data = getattr(pf.simulate, kind)(1500, 300, 15, seed=3)
    model = pf.MatrixFactorization(factors=20, **options)
    first, *others = (model.fit(data, seed=5, threads=threads) for threads in (1, 2, 4))
    for other in others:
        assert other.item_factors.equals(first.item_factors)
        assert other.recommend(5).equals(first.recommend(5))
    assert not model.fit(data, seed=6).item_factors.equals(first.item_factors)


@pytest.mark.parametrize("unit", [1e-6, 1e12])
def test_the_unit_of_the_ratings_does_not_matter(unit):
    table = RATINGS.to_table()
    usual = pf.MatrixFactorization(3, 2, offset_regularization=2).fit(RATINGS, seed=1)
    model = pf.MatrixFactorization(3, 2 * unit, offset_regularization=2)
    scaled = model.fit(pf.Ratings(table.assign(rating=table["rating"] * unit)), seed=1)
    np.testing.assert_allclose(all_scores(scaled) / unit, all_scores(usual), atol=1e-3)


@pytest.mark.parametrize("regularization", [0, 1e-9, 1e9, None])
@pytest.mark.parametrize("factors", [1, 70])
def test_extreme_settings_and_data_stay_finite(factors, regularization):
    table = CLICKS.to_table()
    huge = pf.Clicks(table.assign(count=10.0 ** (np.arange(len(table)) % 12)))
    level = pf.Ratings(RATINGS.to_table().assign(rating=3))
    for data in (RATINGS, CLICKS, huge, level):
        fit = pf.MatrixFactorization(factors, regularization).fit(data, seed=1)
        lists = fit.recommend(2)
        assert len(lists) == 80
        assert np.isfinite(lists["score"]).all()


def test_noiseless_ratings_are_recovered_with_no_options():
    full = pf.simulate.ratings(80, 40, 40, factors=2, noise=0, stars=None, seed=1)
    hidden = np.random.default_rng(0).random(len(full)) < 0.3
    fit, test = pf.MatrixFactorization().fit(full.take(~hidden), seed=1), full.to_table()[hidden]
    errors = fit.scores(test["assessor"], test["item"]) - test["rating"]
    assert np.sqrt(np.mean(errors**2)) < 0.05
    assert f"regularization={fit.settings.regularization:g}" in fit.notes[0]


def test_only_the_open_settings_are_chosen():
    fit = pf.MatrixFactorization(factors=3, confidence=7).fit(CLICKS, seed=1)
    assert (fit.settings.factors, fit.settings.confidence) == (3, 7)
    assert "regularization=" in fit.notes[-1]
    assert "factors=" not in fit.notes[-1]


def test_memory_does_not_grow_with_assessors_times_items():
    n, random = 200_000, np.random.default_rng(0)
    cells = random.integers(n, size=5000), random.integers(n, size=5000)
    data = pf.Clicks(sparse.coo_array((np.ones(5000), cells), shape=(n, n)))
    fit = pf.MatrixFactorization(4, 0.1, 1, 2).fit(data, seed=1)
    assert len(fit.recommend(3, range(500))) == 1500


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"factors": 0}, None, "factors"),
        ({"regularization": -1}, None, "regularization"),
        ({"confidence": float("nan")}, None, "confidence"),
        ({"iterations": 2.5}, None, "iterations"),
        ({"solver": "alss"}, None, "Did you mean 'als'"),
        ({"confidence": 1}, RATINGS, "no meaning for ratings"),
        ({"solver": "sgd"}, CLICKS, "for ratings"),
        ({"offsets": False}, CLICKS, "no offsets"),
        ({}, [RATINGS, CLICKS], "mix"),
        ({}, pf.Comparisons({"winner": ["A"], "loser": ["B"]}), "needs ratings, clicks"),
    ],
)
def test_bad_options_and_data_are_refused(options, data, message):
    with pytest.raises(ValueError, match=message):
        pf.MatrixFactorization(**options).fit(data)


def test_movielens(shared):
    import pandas as pd

    table = pd.read_csv(shared / "data/ratings/movielens_small/ratings.csv.gz")
    table = table.rename(columns={"userId": "assessor", "movieId": "item"})
    hidden = np.random.default_rng(0).random(len(table)) < 0.2
    data, test = pf.Ratings(table[~hidden], table["item"].unique()), table[hidden]
    predicted = (
        pf.MatrixFactorization().fit(data, seed=1).predicted_ratings(test.assessor, test.item)
    )
    assert np.sqrt(np.mean((predicted - test["rating"]) ** 2)) < 0.86
