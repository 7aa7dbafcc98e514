import pytest

import preflearn as pf
from preflearn import simulate
from preflearn.data import Dataset
from preflearn.models.mallows.choose_sampler import (
    LatentPlan,
    MarginalPlan,
    TablePlan,
    choose_sampler,
)

REVEALED = {
    "complete": lambda full: full,
    "top 3": lambda full: simulate.top_k(full, 3),
    "clicks": lambda full: simulate.top_clicks(full, 3),
    "gaps": lambda full: simulate.gaps(full, 5, seed=1),
    "3 pairs": lambda full: simulate.pairs(full, 3, seed=1),
    "25 pairs": lambda full: simulate.pairs(full, 25, seed=1),
    "noisy pairs": lambda full: simulate.pairs(full, 25, theta=0.1, seed=1),
}


def plan_for(kind, people, items, **options):
    data = REVEALED[kind](simulate.mallows(people, items, 3, seed=1))
    posterior = pf.Mallows(**options).posterior(Dataset(data))
    return choose_sampler(posterior.profiles, posterior.options)


@pytest.mark.parametrize(
    ("kind", "people", "items", "options", "expected", "reason"),
    [
        ("complete", 12, 20, {}, TablePlan, "one table"),
        ("clicks", 500, 50, {"distance": "kendall"}, TablePlan, "one table"),
        ("gaps", 30, 10, {"distance": "kendall"}, LatentPlan, "each person"),
        ("complete", 12, 20, {"distance": "ulam"}, MarginalPlan, "cheap"),
        ("complete", 500, 10, {"clusters": 2}, MarginalPlan, "cheap"),
        ("top 3", 30, 10, {}, LatentPlan, "quicker"),
        ("top 3", 300, 20, {}, LatentPlan, "quicker"),
        ("top 3", 5000, 10, {}, MarginalPlan, "cheap"),
        ("top 3", 5000, 100, {}, LatentPlan, "quicker"),
        ("top 3", 30, 6, {"clusters": 2}, MarginalPlan, "cheap"),
        ("top 3", 300, 10, {"distance": "hamming"}, MarginalPlan, "cheap"),
        ("top 3", 5000, 5, {"distance": "ulam"}, MarginalPlan, "cheap"),
        ("top 3", 5000, 9, {"distance": "ulam"}, LatentPlan, "Ulam"),
        ("25 pairs", 60, 15, {}, LatentPlan, "quicker"),
        ("25 pairs", 60, 10, {"distance": "hamming"}, MarginalPlan, "cheap"),
        ("3 pairs", 3000, 5, {}, MarginalPlan, "cheap"),
        ("noisy pairs", 3000, 8, {}, LatentPlan, "mistakes"),
    ],
)
def test_the_plan(kind, people, items, options, expected, reason):
    plan = plan_for(kind, people, items, **options)
    assert isinstance(plan, expected)
    assert reason in plan.reason


@pytest.mark.parametrize(
    ("kind", "people", "items", "options", "expected"),
    [
        ("top 3", 30, 10, {}, "glides demons crossings tempering"),
        ("top 3", 30, 10, {"distance": "spearman"}, "glides crossings tempering"),
        ("top 3", 400, 50, {"clusters": 2}, "glides demons search crossings"),
        ("25 pairs", 60, 15, {}, "neighbour_swaps bit_sets crossings tempering"),
        ("25 pairs", 60, 15, {"distance": "ulam"}, "bit_sets tempering"),
        ("noisy pairs", 60, 15, {}, "bit_sets crossings tempering"),
        ("noisy pairs", 60, 15, {"mistakes": "logistic"}, "crossings tempering"),
    ],
)
def test_the_latent_moves(kind, people, items, options, expected):
    moves = plan_for(kind, people, items, **options).moves
    assert [name for name, used in moves._asdict().items() if used] == expected.split()
