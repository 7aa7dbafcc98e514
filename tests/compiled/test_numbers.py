import numpy as np
import pytest
from scipy import stats

from preflearn.compiled import kernel, maths, random


@kernel
def words(stream, count):
    return [random.bits(stream) for _ in range(count)]


@kernel
def noise(stream, out, logistic):
    random.fill_noise(stream, out, len(out), logistic)


@kernel
def exp_and_log(x):
    return [(maths.exp(value), maths.log(abs(value))) for value in x]


def test_a_stream_is_numpys_sfc64():
    expected = np.random.SFC64(np.random.SeedSequence(7).spawn(3)[2]).random_raw(50)
    assert words(random.new_stream(7, 2), 50) == expected.tolist()


@pytest.mark.parametrize(("logistic", "law"), [(False, "expon"), (True, "logistic")])
def test_vector_noise_has_its_distribution(logistic, law):
    out = np.empty(2**19, dtype=np.float32)
    noise(random.new_stream(1), out, logistic)
    assert stats.kstest(out, law).pvalue > 0.001
    assert abs(np.corrcoef(out[1:], out[:-1])[0, 1]) < 4 / np.sqrt(len(out))


def test_exp_and_log_match_numpy():
    x = np.random.default_rng(0).normal(size=2000) * np.logspace(-8, 2, 2000)
    exps, logs = np.array(exp_and_log(x)).T
    np.testing.assert_allclose(exps, np.exp(x), rtol=1e-12)
    np.testing.assert_allclose(logs, np.log(abs(x)), atol=1e-12)
