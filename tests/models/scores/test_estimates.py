import itertools

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.models.scores.mle import maximize

BT, PL = pf.BradleyTerry, pf.PlackettLuce
WITH_MLE = [BT, PL, pf.Thurstone, pf.MallowsBradleyTerry]


def games(*rows, **columns):
    winners, losers, counts = zip(*rows, strict=True)
    return pf.Comparisons({"winner": winners, "loser": losers, "count": counts, **columns})


def orders(rows, unranked=None, **options):
    return pf.Rankings.from_orderings(map(list, rows.split()), unranked=unranked, **options)


@pytest.mark.parametrize(
    ("model", "gap", "error"),
    [
        (BT, 1.0986, 0.8165),
        (PL, 1.0986, 0.8165),
        (pf.MallowsBradleyTerry, 1.0986, 0.8165),
        (pf.Thurstone, 0.6745, 0.4818),
    ],
)
def test_two_items(model, gap, error):
    for data in games(("A", "B", 6), ("B", "A", 2)), orders("AB BA", counts=[6, 2]):
        found = model().mle(data)
        assert found.difference("A", "B").estimate == pytest.approx(gap, abs=1e-4)
        assert found.difference("A", "B").sd == pytest.approx(error, abs=1e-4)
        assert found.win_probability("A", "B") == pytest.approx(0.75, abs=1e-4)


def test_huge_counts():
    found = BT().mle(games(("A", "B", 10**12), ("B", "A", 1), ("B", "C", 1), ("C", "B", 1)))
    assert found.difference("A", "B")[:2] == pytest.approx((np.log(1e12), 1), abs=1e-3)
    mixed = games(("A", "B", 10**9), ("B", "A", 10**9), ("B", "C", 1), ("C", "B", 1))
    assert BT().mle(mixed).difference("B", "C").sd == pytest.approx(2**0.5, abs=1e-3)


def test_errors_need_no_reference_item():
    found = BT().mle(games(*[(a, b, 2) for a, b in ["AB", "BA", "BC", "CB"]]))
    assert found.standard_errors.tolist() == pytest.approx([0.7454, 0.4714, 0.7454], abs=1e-4)
    assert found.difference("A", "C").sd == pytest.approx(2**0.5)
    assert found.consensus()["rank"].tolist() == [1, 1, 1]
    assert "centred" in found.title


def test_numbers_are_labels():
    found = BT().mle(games((20, 30, 3), (30, 20, 1), (30, 10, 3), (10, 30, 1)))
    assert found.consensus().index.tolist() == [20, 30, 10]
    assert found.scores.tolist() == pytest.approx([-np.log(3), np.log(3), 0], abs=1e-9)
    assert found.elo().loc[20, "elo"] == pytest.approx(1000 + 400 * np.log10(3))
    assert found.win_probabilities().loc[10, 20] == pytest.approx(0.1)


def test_top_k_or_subset():
    rows, counts = "AB BA AC CA BC CB", [3, 3, 1, 1, 1, 1]
    for unranked, shares in [("unseen", [1 / 3] * 3), ("below", [0.4156, 0.4156, 0.1689])]:
        worths = np.exp(PL().mle(orders(rows, unranked, counts=counts)).scores)
        assert (worths / worths.sum()).tolist() == pytest.approx(shares, abs=1e-4)


def test_counts_weigh_the_errors():
    found = PL().mle(orders("ABC BCA CAB", counts=[4, 4, 4]))
    assert found.difference("B", "A").sd == pytest.approx((2 / 7) ** 0.5)


def test_a_tie_of_three_and_none_of_two():
    found = PL().mle(pf.Rankings.from_orderings([*map(list, ["ABC", "BCA", "CAB"]), [set("ABC")]]))
    assert (found.tie_2, found.tie_3) == pytest.approx((0, 1))
    assert found.log_likelihood == pytest.approx(-7.6246, abs=1e-4)


@pytest.mark.parametrize("model", WITH_MLE)
def test_top_k_lists_equal_rankings_that_end_in_a_tie(model):
    lists = pf.simulate.plackett_luce(5, 60, top=2, seed=1)
    written_out = pf.Rankings(lists.to_table().fillna(3))
    assert model().mle(written_out).scores.tolist() == pytest.approx(
        model().mle(lists).scores.tolist()
    )


def test_a_single_gap_is_filled_and_several_are_reported():
    full = [[1, 2, 3, 4], [4, 3, 2, 1], [2, 1, 4, 3]]
    one = PL().mle(pf.Rankings([*full, [3, None, 1, 4]], "gaps"))
    assert one.log_likelihood == pytest.approx(
        PL().mle(pf.Rankings([*full, [3, 2, 1, 4]])).log_likelihood
    )
    assert (
        "1 ranking with several empty places"
        in PL().mle(pf.Rankings([*full, [3, None, 1, None]], "gaps")).notes[0]
    )


def test_pairs_from_one_ranking_are_not_independent():
    data = pf.Rankings.from_orderings(itertools.permutations("ABC"))
    assert PL().mle(data).difference("B", "A").sd == pytest.approx((4 / 7) ** 0.5)
    for model, split in [(BT, data), (BT, data.to_comparisons()), (PL, data.to_comparisons())]:
        assert model().mle(split).difference("B", "A").sd == pytest.approx((16 / 27) ** 0.5)
    counted = pf.Rankings.from_orderings(itertools.permutations("ABC"), counts=[4] * 6)
    assert BT().mle(counted).difference("B", "A").sd == pytest.approx((4 / 27) ** 0.5)
    assert BT().mle(orders("ABC CBA")).standard_errors["B"] > 0.5


@pytest.mark.parametrize("model", [BT(), pf.Thurstone(), PL()])
def test_clustering_undoes_copied_rows(model):
    table = pf.simulate.bradley_terry(4, 3000, tie=0.4, seed=1).to_table()
    once = model.mle(pf.Comparisons(table, range(4)))
    copies = pf.Comparisons(pd.concat([table.assign(prompt=table.index)] * 4), range(4))
    assert model.mle(copies).standard_errors.tolist() == pytest.approx(once.standard_errors / 2)
    clustered = model.mle(copies, cluster="prompt")
    assert clustered.standard_errors.tolist() == pytest.approx(once.standard_errors, rel=0.05)
    assert clustered.parameters().to_numpy() == pytest.approx(once.parameters(), rel=0.05)
    with pytest.raises(pf.DataError, match="Did you mean 'prompt'"):
        model.mle(copies, cluster="promt")
    with pytest.raises(pf.DataError, match="assessor column"):
        model.mle(copies, cluster="assessor")


def test_rankings_cluster_by_assessor():
    table = pf.simulate.plackett_luce(4, 600, seed=1).to_table().rename_axis("who")
    clustered = PL().mle(pf.Rankings(pd.concat([table] * 3)), cluster="assessor")
    once = PL().mle(pf.Rankings(table))
    assert clustered.standard_errors.tolist() == pytest.approx(once.standard_errors, rel=0.1)


@pytest.mark.parametrize("model", WITH_MLE)
def test_a_missing_estimate_names_the_groups(model):
    data = games(("A", "B", 2), ("B", "C", 1), ("C", "B", 1), ("D", "E", 1), ("E", "D", 1))
    with pytest.raises(pf.DataError, match=r"\{'A'\}, \{'B', 'C'\}, \{'D', 'E'\}.*fit\(\)"):
        model().mle(data)
    assert (
        "prior alone. The groups are {'A', 'B', 'C'}, {'D', 'E'}"
        in model().fit(data, seed=1).notes[0]
    )
    with pytest.raises(pf.DataError, match=r"\{'A', 'B', 'C'\}, \{'D'\}"):
        model().mle(orders("AB BC CA", "below", items=list("ABCD")))


@pytest.mark.parametrize("model", [BT, pf.Thurstone])
@pytest.mark.parametrize(
    ("data", "name"),
    [
        (games(("A", "B", 3), ("B", "C", 3), tie=[True, True]), "tie"),
        (games(("A", "B", 3), ("A", "B", 3), tie=[True, False]), "tie"),
        (games(("A", "B", 3), ("B", "A", 2), first=["A", "B"]), "order_effect"),
        (games(("A", "B", 3), ("B", "A", 2), first=["A", "A"]), "order_effect"),
        (games(("A", "B", 10**9), ("B", "A", 10**8), first=["A", "A"]), "order_effect"),
    ],
)
def test_a_parameter_without_an_estimate_is_named(model, data, name):
    with pytest.raises(pf.DataError, match=f"pin down '{name}'"):
        model().mle(data)


def test_effects_are_recovered():
    found = BT().mle(pf.simulate.bradley_terry(6, 20_000, tie=0.7, order_effect=0.4, seed=1))
    table = found.parameters().loc[["tie", "order_effect"]]
    assert (abs(table["estimate"] - [0.7, 0.4]) < 3.5 * table["standard_error"]).all()
    assert (abs(found.scores - np.linspace(1.5, -1.5, 6)) < 3.5 * found.standard_errors).all()


def test_the_three_ways_to_give_a_covariate_agree():
    random = np.random.default_rng(1)
    left, right = random.normal(500, 100, (2, 4000))
    won = 0.5 + 0.01 * (left - right) > random.logistic(size=4000)
    sides = {"winner": np.where(won, "A", "B"), "loser": np.where(won, "B", "A")}
    high, low = np.where(won, left, right), np.where(won, right, left)
    ways = [
        {"winner_length": high, "loser_length": low},
        {"length": high - low},
        {"first": "A", "first_length": left, "second_length": right},
    ]
    model = BT(covariates=["length"], order_effect=False)
    found = [model.mle(pf.Comparisons(sides | way)).parameters().iloc[0] for way in ways]
    assert found[0].tolist() == pytest.approx(found[1].tolist()) == found[2].tolist()
    assert abs(found[0]["estimate"] - 0.01) < 3 * found[0]["standard_error"]
    posterior = model.fit(pf.Comparisons(sides | ways[0]), seed=1).parameters().iloc[0]
    assert posterior.tolist() == pytest.approx(found[0].tolist(), rel=0.12)
    with pytest.raises(pf.DataError, match="never changes sign"):
        model.mle(pf.Comparisons(sides | {"length": high}))
    with pytest.raises(pf.DataError, match="Row 3, column 'length'"):
        model.mle(pf.Comparisons(sides | {"length": np.where(np.arange(4000) == 2, np.nan, 1)}))


@pytest.mark.parametrize("model", [BT, PL])
def test_item_covariates_score_an_item_that_was_never_compared(model):
    table = pd.DataFrame({"dose": [0, 10, 20, 30, 5, 25, 40], "kind": list("xyxyyxx")})
    truth = 0.05 * table["dose"] - 0.8 * (table["kind"] == "y")
    pairs = pf.simulate.bradley_terry(truth[:6], 5000, seed=1).to_table()
    data = pf.Comparisons(pairs, range(7))
    found = model(item_covariates=table).mle(data)
    effects = found.parameters().loc[["effect[dose]", "effect[kind=y]"]]
    assert (abs(effects["estimate"] - [0.05, -0.8]) < 3.5 * effects["standard_error"]).all()
    assert found.consensus().index[0] == 6
    assert model(item_covariates=table).fit(data, seed=1).scores[6] > 0.7
    with pytest.raises(pf.DataError, match="no row for 6"):
        model(item_covariates=table[:6]).mle(data)
    with pytest.raises(pf.DataError, match=r"pin down 'effect\[dose\]', 'effect\[twice\]'"):
        model(item_covariates=table.assign(twice=2 * table["dose"])).mle(data)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (BT(), pf.simulate.bradley_terry(300, 9000, tie=0.5, order_effect=0.2, seed=1)),
        (PL(), pf.simulate.plackett_luce(300, 1500, subset=4, seed=1)),
    ],
)
def test_the_search_without_a_matrix_agrees(model, data, monkeypatch):
    exact = model.mle(data)
    monkeypatch.setattr(maximize, "MOST_FOR_COVARIANCE", 10)
    large = model.mle(data)
    assert "covariance" not in large.values
    assert large.scores.tolist() == pytest.approx(exact.scores, abs=1e-4)
    assert large.standard_errors.tolist() == pytest.approx(exact.standard_errors, rel=0.12)
    assert (large.standard_errors / exact.standard_errors).mean() == pytest.approx(1, abs=0.01)


def test_parts_with_their_own_items_are_joined():
    left, right = games(("A", "B", 3), ("B", "A", 1)), orders("CB BC", counts=[1, 2])
    found = PL().mle([left, right])
    assert found.difference("A", "C").estimate == pytest.approx(np.log(6))


def test_agreement_with_choix():
    choix = pytest.importorskip("choix")
    data = pf.simulate.plackett_luce(20, 200, subset=5, seed=1)
    theirs = choix.ilsr_rankings(20, data.entries.reshape(-1, 5).tolist())
    assert PL().mle(data).scores.tolist() == pytest.approx(theirs, abs=1e-6)


def test_agreement_with_evalica():
    evalica = pytest.importorskip("evalica")
    table = pf.simulate.bradley_terry(12, 900, tie=0.5, seed=1).to_table()
    outcomes = [evalica.Winner.Draw if tie else evalica.Winner.X for tie in table["tie"]]
    theirs = np.log(
        evalica.bradley_terry(
            table.winner, table.loser, outcomes, tolerance=1e-12, limit=9999
        ).scores
    )
    ours = BT(ties="half").mle(pf.Comparisons(table)).scores
    assert ours.tolist() == pytest.approx((theirs - theirs.mean())[ours.index].tolist(), abs=1e-6)


def test_nascar(shared):
    table = pd.read_csv(shared / "data/rankings/nascar_2002.csv")
    found = PL().mle(pf.Rankings(table.iloc[:, :83], "unseen"))
    assert found.log_likelihood == pytest.approx(-4191.0973, abs=1e-4)
    best = (found.scores - found.scores["Austin Cameron"]).nlargest(3).to_dict()
    assert best == pytest.approx(
        {"PJ Jones": 4.1477, "Scott Pruett": 3.6162, "Mike Bliss": 2.2310}, abs=1e-4
    )
    with pytest.raises(pf.DataError, match=r"Hillenburg.*Bradberry.*Hedlesky.*Renfrow"):
        PL().mle(pf.Rankings(table, "unseen"))
    assert PL().fit(pf.Rankings(table, "unseen"), seed=1).consensus().index[0] == "Mark Martin"


def test_arena(shared):
    data = pf.read(shared / "data/pairwise/chatbot_arena_counts.csv")
    found = BT(ties="half").mle(data)
    assert found.scores.nlargest(3).tolist() == pytest.approx([1.17392, 1.07758, 1.00509], abs=1e-5)
    fit = BT(ties="half").fit(data, seed=1)
    shrunk = found.scores - found.covariance @ found.scores / found.scores.var()
    assert (abs(fit.scores - shrunk) < 0.25 * found.standard_errors).all()


@pytest.mark.parametrize("model", [BT, PL])
def test_davidsons_puddings(shared, model):
    found = model().mle(pf.read(shared / "data/pairwise/pudding.csv"))
    worths = np.exp(found.scores.sort_index())
    assert (worths / worths.sum()).tolist() == pytest.approx(
        [0.139, 0.173, 0.162, 0.165, 0.159, 0.202], abs=5e-4
    )
    assert found.parameters()["estimate"].tolist() == pytest.approx([0.747], abs=5e-4)


def test_football(shared):
    fit = BT().fit(pf.read(shared / "data/pairwise/international_football.csv.gz"), seed=1)
    assert len(fit.consensus()) == 337
    assert fit.consensus().index[0] == "Brazil"
    assert fit.parameters().loc["order_effect", "low"] > 0.5
    assert "Mapuche" in fit.notes[-1]
