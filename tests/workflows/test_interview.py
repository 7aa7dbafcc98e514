import numpy as np

from preflearn.cli.ask import SURE
from preflearn.io.answers import AnswerFile
from preflearn.workflows.interview import Interview


def interviewed(path, n, top=None, slips=(), skip=False):
    items = [str(each) for each in np.random.default_rng(0).permutation(n)]
    interview = Interview(items, AnswerFile(path), top, SURE, 1)
    while pair := interview.next_pair():
        wrong = len(interview.answers) in slips
        interview.record(*sorted(pair, key=int, reverse=wrong), skipped=skip)
    return [int(item) for item in interview.result().consensus().index], len(interview.answers)


def test_an_interview_recovers_from_a_slip_and_ends(tmp_path):
    order, count = interviewed(tmp_path / "a.csv", 10, slips=[1])
    assert order == list(range(10))
    assert count < 45
    order, fewer = interviewed(tmp_path / "b.csv", 10, top=2)
    assert set(order[:2]) == {0, 1}
    assert fewer < count
    assert interviewed(tmp_path / "c.csv", 4, skip=True)[1] <= 6
