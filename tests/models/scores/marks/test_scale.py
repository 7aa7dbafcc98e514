import numpy as np
import pytest

from preflearn.models.scores.marks.scale import Scale, strays


@pytest.mark.parametrize(
    ("marks", "ends", "step"),
    [
        ([61, 72, 72, 88], (0, 100), 1),
        ([55, 60, 75, 80, 95], (0, 100), 5),
        ([2, 3, 3, 4], (1, 5), 1),
        ([0, 1, 1, 0], (0, 1), 1),
        ([6.5, 7, 9], (0, 10), 0.5),
        ([9, 12, 13, 12.9, 11, 10] + [14] * 6, (0, 14), 1),
        ([-2] * 5 + [-1, 0, 1] + [2] * 5, (-2, 2), 1),
        ([61, 72, 88] + [95] * 6, (0, 100), 1),
        ([104, 71, 93], (0, 200), 1),
    ],
)
def test_the_scale_follows_from_the_marks(marks, ends, step):
    marks = np.array(marks, dtype=float)
    scale = Scale.guessed(marks)
    assert (scale, scale.step_of(marks)) == (ends, step)


@pytest.mark.parametrize("given", ["0-100", "0 to 100", "0,100", (0, 100), [0.0, 100]])
def test_a_scale_as_it_is_typed(given):
    assert Scale.given(given) == (0, 100)


@pytest.mark.parametrize("given", ["15", "100-0", (1, 1), (0, np.inf), 100, (0, 1, 2), "a-b"])
def test_bad_scales(given):
    with pytest.raises(ValueError, match="scale is the lowest"):
        Scale.given(given)


def test_typos_and_codes_are_strays_and_a_zero_is_not():
    marks = np.append(np.linspace(60, 90, 100), [850, -99, 0, 100])
    assert marks[strays(marks)].tolist() == [850, -99]
