"""What must hold for any data: invariances, latent rankings that fit their data, and saving."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import preflearn as pf

DISTANCES = ["footrule", "spearman", "kendall", "cayley", "hamming", "ulam"]
SCORE_MODELS = [pf.BradleyTerry(), pf.PlackettLuce(), pf.Thurstone(), pf.MallowsBradleyTerry()]
KINDS = ["complete", "top-k", "subsets", "gaps", "ties", "pairs", "ratings", "clicks"]
few = settings(max_examples=6)
labels = st.text(min_size=1, max_size=4).filter(lambda text: text == text.strip())


@st.composite
def tables(draw, least=3):
    """Complete ranks, with a row for each assessor."""
    ranks = st.permutations(range(1, draw(st.integers(least, 6)) + 1))
    return pd.DataFrame(draw(st.lists(ranks, min_size=2, max_size=5)))


@st.composite
def respellings(draw):
    """Top-k lists with counts; the same rewritten; and the old item for each new label."""
    table = draw(tables())
    n = table.shape[1]
    # With every rotation there, each item beats each other and the estimates exist.
    table = pd.concat([table, pd.DataFrame([np.roll(range(1, n + 1), k) for k in range(n)])])
    table = table.where(table <= draw(st.integers(2, n))).reset_index(drop=True)
    counts = draw(st.lists(st.integers(1, 3), min_size=len(table), max_size=len(table)))
    expanded = table.loc[table.index.repeat(counts)]
    rows, columns = (draw(st.permutations(range(size))) for size in expanded.shape)
    names = draw(st.lists(labels, min_size=n, max_size=n, unique=True))
    rewritten = pd.DataFrame(expanded.to_numpy()[rows][:, columns], columns=names)
    old = dict(zip(names, columns, strict=True))
    return pf.Rankings(table, "below", counts), pf.Rankings(rewritten, "below"), old


def revealed(table, kind, seed):
    full, size = pf.Rankings(table), 2 + seed % (table.shape[1] - 2)
    return {
        "complete": lambda: full,
        "top-k": lambda: pf.simulate.top_k(full, size),
        "subsets": lambda: pf.simulate.subsets(full, size, seed=seed),
        "gaps": lambda: pf.simulate.gaps(full, size, seed=seed),
        "ties": lambda: pf.simulate.ties(full, size),
        "pairs": lambda: pf.simulate.pairs(full, size, seed=seed),
        "ratings": lambda: pf.simulate.stars(full, size + 1, 3, seed=seed),
        "clicks": lambda: pf.simulate.top_clicks(full, size),
    }[kind]()


def preferences(data, who):
    """The pairs (better, worse) that one assessor stated, read from the data's own table."""
    table = data.to_table()
    if isinstance(data, pf.Rankings):
        ranks = table.loc[who].fillna(np.inf if data.unranked == "below" else np.nan)
    else:
        rows = table[table["assessor"] == who]
        if isinstance(data, pf.Comparisons):
            return list(zip(rows["winner"], rows["loser"], strict=True))
        if isinstance(data, pf.Ratings):
            ranks = -rows.set_index("item")["rating"]
        else:
            ranks = pd.Series(~data.items.isin(rows["item"]), data.items)
    return [(a, b) for a in ranks.index for b in ranks.index if ranks[a] < ranks[b]]


@pytest.mark.parametrize("model", SCORE_MODELS, ids=repr)
@settings(max_examples=15)
@given(respellings())
def test_labels_order_and_counts_leave_the_scores_alone(model, both):
    first, second, old = both
    one, other = model.mle(first), model.mle(second)
    assert other.log_likelihood == pytest.approx(one.log_likelihood, rel=1e-5)
    for name in ("scores", "standard_errors"):
        found = getattr(other, name).rename(old).sort_index()
        assert found.to_numpy() == pytest.approx(getattr(one, name).to_numpy(), abs=1e-3)


@given(respellings())
def test_labels_order_and_counts_leave_the_borda_count_alone(both):
    first, second, old = both
    one, other = (pf.Borda().fit(data).consensus() for data in (first, second))
    assert other.rename(old).loc[one.index].to_numpy() == pytest.approx(one.to_numpy())


@pytest.mark.parametrize(
    "model",
    [pf.Mallows(), pf.Mallows("kendall"), pf.PlackettLuce(), pf.HierarchicalBradleyTerry()],
    ids=repr,
)
@settings(max_examples=4)
@given(respellings())
def test_labels_order_and_counts_leave_the_posterior_alone(model, both):
    first, second, old = both
    one, other = (model.fit(data, seed=1, min_ess=200).diagnostics() for data in (first, second))
    kinds = ("rank", "score")
    other = other.rename({f"{k}[{new}]": f"{k}[{old[new]}]" for k in kinds for new in old})
    assert sorted(one.index) == sorted(other.index)
    # A rank that never moved has no error to go by.
    allowed = 5 * np.hypot(one["mcse"], other["mcse"].loc[one.index]).fillna(0) + 0.01
    assert ((one["mean"] - other["mean"].loc[one.index]).abs() <= allowed).all()


@pytest.mark.parametrize("kind", KINDS)
@few
@given(tables(least=4), st.sampled_from(DISTANCES), st.integers(0, 99))
def test_every_latent_ranking_agrees_with_its_data(kind, table, distance, seed):
    data = revealed(table, kind, seed)
    fit = pf.Mallows(distance, alpha_rate=0.5).fit(data, seed=seed, min_ess=20)
    for answers in (fit, fit.predict(data)):
        for who in answers.assessors:
            ranks = answers.rank_sample(who).ranks
            assert (np.sort(ranks) == np.arange(1, data.n_items + 1)).all()
            for better, worse in preferences(data, who):
                assert (ranks[:, better] < ranks[:, worse]).all()
            if kind == "gaps":
                stated = data.to_table().loc[who].dropna()
                assert (ranks[:, stated.index] == stated.to_numpy()).all()


@settings(max_examples=25)
@given(
    tables(least=4),
    st.sampled_from(KINDS),
    st.sampled_from([pf.Mallows(alpha_rate=0.5), pf.HierarchicalBradleyTerry(), *SCORE_MODELS[:2]]),
    st.lists(labels, min_size=11, max_size=11, unique=True),
)
def test_saving_and_loading_is_the_identity(tmp_path_factory, table, kind, model, names):
    table = table.set_axis(names[: len(table)]).set_axis(names[-table.shape[1] :], axis=1)
    fit = model.fit(revealed(table, kind, 1), seed=1, min_ess=20)
    path = tmp_path_factory.mktemp("saved") / "fit"
    fit.save(path)
    loaded = pf.load(path)
    assert (loaded.model, loaded.summary()) == (model, fit.summary())
    assert loaded.data.assessors.equals(fit.data.assessors)
    assert loaded.draws.keys() == fit.draws.keys()
    assert all(np.array_equal(loaded.draws[name], fit.draws[name]) for name in fit.draws)
    pd.testing.assert_frame_equal(loaded.consensus(), fit.consensus())
    if model not in SCORE_MODELS:
        pd.testing.assert_frame_equal(loaded.recommend(2), fit.recommend(2))
