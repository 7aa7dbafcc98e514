import numpy as np
import pandas as pd
import pytest
from grading import CLASSES, scores
from scipy import stats

import preflearn as pf


def marks_of(data, **options):
    return pf.Marks(**options).fit(data, seed=1, min_ess=50).marks()


def truth_of(data):
    return data.to_table().groupby("item")["deserved"].first()


def error_of(marks, data):
    return ((marks["mark"] - truth_of(data)) ** 2).mean() ** 0.5


@pytest.fixture(scope="module")
def data():
    return pf.simulate.peer_marks(60, seed=1)


@pytest.mark.parametrize(
    ("name", "gain"),
    [
        ("Biased", 0.1),
        ("Mixed", 0.1),
        ("Mixed, marks from 1 to 5", 0.1),
        ("Biased, a fifth mark at random", 0.1),
        ("Mixed, 10 too high; 40 staff marks", 0.4),
    ],
)
def test_it_beats_the_mean_and_keeps_up_with_the_others_with_intervals_that_cover(name, gain):
    found = np.array([scores(*CLASSES[name], seed) for seed in range(100, 105)])
    ours, mean, _, _, covered = found.mean(axis=0)
    leads = found[:, 1:4] - found[:, :1]
    assert (leads.mean(axis=0) > -2 * stats.sem(leads)).all()
    assert ours < (1 - gain) * mean
    assert 0.92 < covered < 0.985


def test_judges_finds_the_harsh_and_the_lazy_and_three_marks_condemn_nobody():
    table = pf.simulate.peer_marks(80, 8, bias=3, noise=4, seed=1).to_table()
    table.loc[table.assessor == "student 1", "rating"] -= 20
    table.loc[table.assessor == "student 2", "rating"] = 100
    few = table[table.assessor == "student 3"].index
    table.loc[few[:3], "rating"] = table.deserved.round() + pd.Series([8, -8, 8], few[:3])
    judges = pf.Marks().fit(pf.Ratings(table.drop(few[3:])), seed=1).judges()
    assert judges["bias"].idxmin() == "student 1"
    assert judges.loc["student 1", "bias_low"] < -20 < judges.loc["student 1", "bias_high"] < -10
    assert judges.index[0] == "student 2"
    assert judges["lazy"].gt(0.5).sum() == 1
    assert judges.loc["student 3", "reliability"] > 0.6


def test_the_careful_set_the_level_even_if_most_give_full_marks():
    data = pf.simulate.peer_marks(150, 5, lazy=0.6, seed=0)
    assert (marks_of(data)["mark"] - truth_of(data)).mean() == pytest.approx(0, abs=3)


def test_a_blank_submission_is_not_blamed_on_its_graders():
    table = pf.simulate.peer_marks(100, 3, mean=80, sd=5, bias=2, noise=3, seed=1).to_table()
    table.loc[table.item == "student 1", "rating"] = [12, 20, 15]
    assert marks_of(pf.Ratings(table)).loc["student 1", "mark"] == pytest.approx(16, abs=5)


@pytest.mark.parametrize("mark", [0, 5, 7, 100])
def test_everybody_gives_the_same_mark(data, mark):
    marks = marks_of(pf.Ratings(data.to_table().assign(rating=mark)))
    assert marks["mark"].to_numpy() == pytest.approx(mark, abs=0.02)


def test_marks_that_nobody_can_contradict_are_not_called_lazy():
    evenly = np.linspace(40, 95, 120).round()
    rows = {"assessor": np.arange(120) % 3, "item": np.arange(120), "rating": evenly}
    fit = pf.Marks().fit(pf.Ratings(rows), seed=1)
    assert fit.judges()["lazy"].max() < 1e-6
    assert np.corrcoef(fit.marks()["mark"].sort_index(), evenly)[0, 1] > 0.99


@pytest.mark.parametrize("by", ["label", "author"])
def test_self_marks_are_left_out(data, by):
    table = data.to_table().drop(columns="deserved")
    own = pd.DataFrame({"assessor": data.items, "item": data.items, "rating": 100})
    both = pd.concat([table, own], ignore_index=True)
    if by == "author":
        both = both.assign(author=both["item"], item="essay of " + both["item"])
    fit = pf.Marks().fit(pf.Ratings(both), seed=1)
    assert "Left out 60 marks" in fit.summary()
    assert fit.marks().to_numpy() == pytest.approx(marks_of(data).to_numpy())
    counted = marks_of(pf.Ratings(both), self_marks=True)
    assert counted["mark"].mean() > fit.marks()["mark"].mean() + 1


def test_graders_and_submissions_that_are_only_numbered_alike_are_not_self_marks():
    graders, items = np.divmod(np.arange(36), 6)
    fit = pf.Marks().fit(pf.Ratings({"assessor": graders, "item": items, "rating": items}), seed=1)
    assert fit.judges()["marks"].sum() == 36


def test_a_second_look_by_ranking_helps_and_an_echo_of_the_marks_adds_nothing():
    data = pf.simulate.peer_marks(150, 3, seed=1)
    table = data.to_table()
    again = table["deserved"] + np.random.default_rng(1).normal(0, 6, len(table))
    alone = marks_of(data)
    joined = marks_of([data, pf.Ratings(table.assign(rating=again)).to_rankings()])
    assert error_of(joined, data) < error_of(alone, data)
    pd.testing.assert_frame_equal(marks_of([data, data.to_rankings()]), alone)


def test_submissions_that_were_only_ranked_get_marks():
    data = pf.simulate.peer_marks(120, 6, noise=4, seed=1)
    table = data.to_table()
    unmarked = data.items[:30]
    marked = pf.Ratings(table[~table["item"].isin(unmarked)])
    marks = marks_of([marked, data.to_rankings()]).loc[unmarked]
    truth = truth_of(data)[unmarked]
    assert error_of(marks, data) < 0.5 * truth.std()
    assert truth.between(marks["mark_low"], marks["mark_high"]).mean() > 0.85


def test_weights_have_no_scale_and_none_leaves_a_grader_out(data):
    table = data.to_table()
    counts = table.assessor != "student 1"
    without = marks_of(pf.Ratings(table[counts]))
    weighted = marks_of(pf.Ratings(table.assign(weight=7.5 * counts)))
    assert weighted.to_numpy() == pytest.approx(without.to_numpy())


def test_a_later_mark_by_the_same_grader_replaces_hers(data):
    table = data.to_table()
    table.loc[0, "rating"] -= 10
    updated = pf.Marks().fit(data, seed=1).update(pf.Ratings(table.head(1)))
    assert updated.marks().to_numpy() == pytest.approx(marks_of(pf.Ratings(table)).to_numpy())


def test_staff_marks_are_final_and_several_are_averaged(data):
    anchors = pd.Series([40, 44, np.nan], ["student 1", "student 1", "nobody"])
    assert marks_of(data, anchors=anchors).loc["student 1"].tolist() == [42, 42, 42]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchors": {"student 1": 50, "studnet 2": 60}}, "Row 2.*'studnet 2'.*Did you mean"),
        ({"anchors": {"student 1": 50, "student 2": 101}}, "Row 2.*101.*off the scale, 0 to 100"),
        ({"anchors": {"student 1": -1}}, "Row 1.*off the scale"),
        ({"anchors": {"student 1": "good"}}, "Row 1.*'good'"),
        ({"anchors": [50]}, "Series or a dict"),
        ({"scale": (0, 20)}, "Row 1: the mark .* off the scale, 0 to 20"),
        ({"self_marks": "no"}, "True or False"),
    ],
)
def test_bad_options(data, options, message):
    with pytest.raises(ValueError, match=message):
        marks_of(data, **options)


def test_bad_data(data):
    table = data.to_table()
    table.loc[6, "rating"] = 850
    with pytest.raises(pf.DataError, match="Row 7: the mark 850 is far from"):
        marks_of(pf.Ratings(table))
    with pytest.raises(pf.DataError, match="use PlackettLuce"):
        marks_of(data.to_rankings())


def test_it_stops_saves_and_resumes_like_any_fit(data, tmp_path):
    model = pf.Marks(anchors={"student 1": 60})
    whole = model.fit(data, seed=1, threads=1)
    with pytest.raises(pf.NotConverged) as stop:
        model.fit(data, seed=1, max_seconds=0)
    stop.value.fit.save(tmp_path / "a.fit")
    resumed = pf.load(tmp_path / "a.fit").resume(max_seconds=60, threads=2)
    assert np.array_equal(resumed.draws["consensus"], whole.draws["consensus"])
    resumed.save(tmp_path / "a.fit")
    loaded = pf.load(tmp_path / "a.fit")
    assert loaded.summary() == whole.summary()
    pd.testing.assert_frame_equal(loaded.judges(), whole.judges())
    assert loaded.posterior._sampler is None
    assert "deserved" not in loaded.data.parts[0].further_columns
    loaded.report(tmp_path / "a.html")
    pd.testing.assert_frame_equal(model.fit(data, seed=2).marks(), whole.marks())
