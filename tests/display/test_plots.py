import io
import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import preflearn as pf
from preflearn.display import charts

TRUTH = [1, 2, 3, 4, 5, 6]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def picture(figure, panel=0):
    return np.asarray(figure.axes[panel].images[0].get_array())


def row_labels(figure, panel=0):
    return [label.get_text() for label in figure.axes[panel].get_yticklabels()]


def test_the_heat_plot_shows_the_rank_probabilities_best_first(fit):
    figure = fit.plot.heatmap()
    order = fit.consensus().index
    np.testing.assert_allclose(picture(figure), fit.rank_probabilities().loc[order])
    np.testing.assert_allclose(picture(figure).sum(axis=0), 1)
    assert row_labels(figure) == [label.replace("\x1b", r"\x1b") for label in order]
    # Typeset as mathematics, one of the labels would raise an error here.
    figure.savefig(io.BytesIO())


def test_a_known_ranking_sets_the_order_and_gives_the_error(fit):
    figure = fit.plot.heatmap(truth=TRUTH[::-1])
    assert row_labels(figure)[0] == "007"
    assert f"mse {fit.mean_squared_error(TRUTH[::-1]):.3g}" in figure.axes[0].get_title()


def test_intervals_are_those_of_the_consensus(fit):
    ax, table = fit.plot.intervals().axes[0], fit.consensus()
    np.testing.assert_allclose(ax.lines[0].get_xdata(), table.mean_rank)
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    np.testing.assert_array_equal(ends, table[["low", "high"]])


def test_who_is_above_whom_matches_prefers(fit):
    first, second = fit.consensus().index[:2]
    values = picture(fit.plot.pairwise())
    assert values[0, 1] == fit.prefers(first, second)
    assert values[1, 0] == fit.prefers(second, first)


def test_traces_and_densities_show_every_draw(fit):
    figure = fit.plot.trace(fit.items[1])
    np.testing.assert_array_equal(
        [line.get_ydata() for line in figure.axes[0].lines], fit.draws["alpha"]
    )
    assert figure.axes[-1].get_title() == f"Rank of {fit.items[1]}"
    figure.savefig(io.BytesIO(), format="svg")
    assert [ax.get_title() for ax in fit.plot.density().axes] == list(fit.parameters().index)


def test_distances_from_the_truth_share_axes(fit):
    figure = fit.plot.distance(TRUTH, label="_right $")
    fit.plot.distance(TRUTH[::-1], label="wrong $x$", ax=figure.axes[0])
    near, far = (line.get_xdata() for line in figure.axes[0].lines)
    assert near.max() < far.min()
    assert [each.get_text() for each in figure.axes[0].get_legend().texts] == [
        "_right $",
        "wrong $x$",
    ]


def test_labels_do_not_overlap_with_200_long_ones(noisy_fit):
    labels = [
        f"an-organization/a-long-model-name-{i}-instruct-preview-2024-08-06" for i in range(200)
    ]
    figure = noisy_fit(labels, assessors=3, noise=0.2).plot.intervals()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(set(row_labels(figure))) == 200
    assert all(upper.y0 >= lower.y1 for upper, lower in itertools.pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0


def test_a_cut_list_says_so(fit):
    assert "best 2 of 6" in fit.plot.heatmap(top=2).axes[0].get_title()


def test_scores_of_an_estimate_have_normal_intervals():
    games = pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
    estimate = pf.BradleyTerry().mle(games)
    low, high = estimate.plot.scores().axes[0].collections[0].get_segments()[0][:, 0]
    assert [low, high] == pytest.approx(
        np.log(3) / 2 + np.array([-1, 1]) * 1.96 * 0.8165 / 2, abs=1e-3
    )
    with pytest.raises(ValueError, match="needs a posterior"):
        estimate.plot.heatmap()


def test_a_voting_rule_has_a_plot_of_its_ranks():
    ax = pf.Borda().fit(pf.Rankings([{"A": 2, "B": 1}])).plot.intervals().axes[0]
    assert (row_labels(ax.figure), list(ax.lines[0].get_xdata())) == (["B", "A"], [1, 2])


def test_the_elbow_has_a_box_for_each_count():
    marked = charts.elbow({1: np.arange(9.0)}, "Distance", unsettled=[1]).axes[0]
    assert marked.get_xticklabels()[0].get_text() == "1*"
    assert "* not converged" in marked.get_xlabel()
    ax = charts.elbow({1: np.arange(9.0), 3: np.arange(5.0)}, "Distance", chosen=3).axes[0]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "3"]
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), [4, 2])


def test_curves_have_t_intervals_and_pairs_a_diagonal():
    runs = pd.DataFrame({"pairs": [1, 1, 2, 2], "mse": [1.0, 3, 0, 0], "model": "a", "other": 1})
    bars = pf.plot_curves(runs, "pairs", "mse", "model").axes[0].collections[0].get_segments()
    assert bars[0][:, 1] == pytest.approx([2 - 12.706, 2 + 12.706], abs=1e-3)
    ax = pf.plot_paired(runs, "mse", "other").axes[0]
    assert ax.get_xlim() == ax.get_ylim()
    with pytest.raises(ValueError, match="Did you mean 'mse'"):
        pf.plot_curves(runs, "pairs", "msee")


@pytest.mark.parametrize("kind", ["heatmap", "intervals", "pairwise"])
def test_small_axes_name_only_the_rows_that_there_is_room_for(kind):
    fit = pf.PlackettLuce().fit(pf.simulate.plackett_luce(100, 30, seed=1), seed=1, min_ess=20)
    figure, ax = pyplot.subplots(figsize=(2.5, 2.5))
    getattr(fit.plot, kind)(ax=ax)
    figure.draw_without_rendering()
    for labels in (ax.get_yticklabels(), ax.get_xticklabels()):
        boxes = [label.get_window_extent().padded(-0.5) for label in labels]
        assert len(boxes) > 2
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    best = fit.consensus().index[ax.get_yticks().astype(int)]
    assert [label.split()[-1] for label in row_labels(figure)] == list(map(str, best))


def test_one_label_need_not_be_in_a_list_but_axes_must_be_axes():
    fit = pf.Mallows().fit(pf.simulate.mallows(5, 4, seed=1), seed=1, min_ess=20)
    assert picture(fit.plot.top_k(2, 3)).shape == (4, 2)
    assert fit.plot.trace(3).axes[-1].get_title() == "Rank of 3"
    with pytest.raises(ValueError, match="Matplotlib axes, not Figure"):
        fit.plot.heatmap(ax=pyplot.figure())
