"""The search for modes, on a landscape whose peaks are known."""

import numpy as np

from preflearn.compiled.random import generator, new_stream
from preflearn.inference.mode_search import Landscape, Modes, Search, best_modes, find_best


class Staircase(Landscape):
    """Each whole number up to 9 is a mode, 10 higher than the one before. Searches start at 0."""

    size, tolerance, patience, restarts = 1, 0.1, 20, 2

    def fresh(self, stream):
        return np.zeros(1)

    def disturbed(self, stream, point):
        return point + generator(stream).choice([-1.2, 1.2])

    def climb(self, stream, point, to_beat):
        point[:] = np.clip(point.round(), 0, 9)
        return 10 * point[0]

    def same(self, point, other):
        return point[0] == other[0]


def test_disturbances_reach_the_best_mode_and_its_rivals_are_kept():
    modes = find_best(Staircase(), seed=1, threads=2)
    assert modes.heights.tolist() == [90, 80, 70]
    assert modes.points.ravel().tolist() == [9, 8, 7]


def test_a_revisit_only_climbs_from_the_earlier_modes():
    search = Search.new(Staircase())
    search.revisit(Modes(np.zeros(2), np.array([[2.9], [4.2]])))
    for _ in range(2):
        assert not search.finished
        search.step(Staircase(), new_stream(1))
    assert search.finished
    assert search.modes.points.ravel().tolist() == [4, 3]


def test_a_point_that_was_never_climbed_is_kept_until_one_is():
    unclimbed = Modes(np.array([-np.inf]), np.array([[5.0]]))
    climbed = Modes(np.array([10.0]), np.array([[1.0]]))
    assert best_modes([unclimbed], Staircase()).points.tolist() == [[5]]
    assert best_modes([unclimbed, climbed], Staircase()).points.tolist() == [[1]]
