"""Loading needs no sampler, and older formats come through whole."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from saved.make import FOLDER

import preflearn as pf
from preflearn.inference import Target
from preflearn.io import archive, migrations

FILES = sorted(FOLDER.glob("*/*.fit"))
FIRST = FOLDER / "0.1.0"
ANSWERS = """
import sys, preflearn as pf
for path in sys.argv[1:]:
    result = pf.load(path)
    if isinstance(result, pf.Fit):
        result.consensus(), result.rank_probabilities(), result.top_k(2), result.converged
        if "0.1.0" not in path:
            result.diagnostics()
            # A study's summary is not from the saved draws alone: it draws each person's utilities.
            if not getattr(result, "is_study", False):
                result.summary()
"""


def test_loading_and_answering_from_draws_compiles_nothing(tmp_path):
    changes = {"PREFLEARN_CACHE": str(tmp_path), "PYTHONPATH": str(Path(pf.__file__).parents[1])}
    command = [sys.executable, "-c", ANSWERS, *map(str, FILES)]
    done = subprocess.run(command, env=os.environ | changes, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_summary_builds_no_sampler(path, monkeypatch):
    monkeypatch.setattr(Target, "sampler", property(lambda _: pytest.fail("a sampler was built")))
    result = pf.load(path)
    assert result.title[:20] in result.summary()


def test_every_result_of_format_1_gets_a_tag():
    tags = {path.stem: archive.read_archive(path)["result"] for path in FIRST.glob("*.fit")}
    for name, tag in tags.items():
        estimate = name.endswith("-mle") or name in ("borda", "kemeny")
        usual = "estimate" if estimate else "posterior"
        assert tag == ("factorization" if name.startswith("factorization") else usual)


def test_every_earlier_format_has_a_step():
    assert sorted(migrations._STEPS) == list(range(1, migrations.FORMAT_VERSION))


def test_a_stopped_fit_of_format_1_stays_unconverged():
    fit = pf.load(FIRST / "mallows-stopped.fit")
    assert not fit.converged
    assert not fit.diagnostics()["converged"].any()


def test_resuming_never_leaves_an_old_fit_with_worse_draws(tmp_path):
    old = pf.load(FIRST / "mallows-top-k.fit")
    with pytest.raises(pf.NotConverged) as stopped:
        old.resume(min_ess=100_000, max_seconds=0)
    stopped.value.fit.save(tmp_path / "a.fit")
    again = pf.load(tmp_path / "a.fit")
    np.testing.assert_equal(dict(again.draws), dict(old.draws))
    assert again.resume(min_ess=300, max_seconds=60).converged
