"""Kernels in fresh processes, with a cache that is empty, filled or out of reach."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import preflearn as pf
from preflearn.compiled import cache, helper, internals, kernel

SCRIPT = "from preflearn.compiled.buffers import spaced; print(len(spaced(4)))"


def start(folder, temporary, before=""):
    source = str(Path(pf.__file__).parents[1])
    changes = {"PREFLEARN_CACHE": str(folder), "TMPDIR": str(temporary), "PYTHONPATH": source}
    command = [sys.executable, "-c", before + SCRIPT]
    return subprocess.run(command, env=os.environ | changes, capture_output=True, text=True)


def test_an_unwritable_cache_gives_way_to_a_private_one(tmp_path):
    # Not even root can make a folder inside a file.
    (tmp_path / "file").touch()
    first, second = (start(tmp_path / "file" / "cache", tmp_path) for _ in range(2))
    assert float(first.stdout) == float(second.stdout) == 4
    assert "first use only" in first.stderr
    assert second.stderr == ""


def test_a_spare_cache_that_others_could_write_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PREFLEARN_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    cache.cache_root.__wrapped__().chmod(0o777)
    assert cache.cache_root.__wrapped__() is None


@pytest.mark.parametrize(("ending", "kept"), [("nbi", 0), ("nbc", 0.5)])
def test_a_damaged_cache_heals(tmp_path, ending, kept):
    start(tmp_path, tmp_path)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    healing, healed = (start(tmp_path, tmp_path) for _ in range(2))
    assert float(healing.stdout) == float(healed.stdout) == 4
    assert healed.stderr == ""


def test_a_cache_that_fills_up_costs_only_the_cache(tmp_path):
    small_files = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    )
    assert float(start(tmp_path, tmp_path, small_files).stdout) == 4
    assert not list(tmp_path.rglob("*.nbc"))
    assert float(start(tmp_path, tmp_path).stdout) == 4


def test_a_later_numba_runs_kernels_without_its_internals(tmp_path):
    later = (
        "import numba; numba.version_info = numba.version_info._replace(short=(9, 0)); "
        "from preflearn.compiled import internals; internals._compiler = None; "
        "internals._accepted = lambda **options: {}; "
        "import numpy; from preflearn.inference.diagnostics import diagnose; "
        "assert diagnose(numpy.arange(40).reshape(2, 20, 1))[2] > 2; "
    )
    assert float(start(tmp_path, tmp_path, later).stdout) == 4


@pytest.mark.skipif(numba.version_info.short >= internals._UNTRIED, reason="an untried Numba")
def test_a_kernel_shares_no_code_with_those_loaded_before_it(monkeypatch):
    monkeypatch.setattr(cache, "cache_root", lambda: None)

    @kernel
    def largest(values):
        return np.argsort(values)[-1]

    assert largest(np.array([1.0, 3.0, 2.0])) == 1
    functions = largest.overloads[largest.signatures[0]].library._final_module.functions
    linkages = {each.linkage.name for each in functions if each.name.startswith("_ZN")}
    assert linkages == {"external", "internal"}


@pytest.mark.skipif(numba.version_info.short >= internals._UNTRIED, reason="an untried Numba")
def test_other_code_can_use_what_was_compiled_only_for_a_kernel(monkeypatch):
    monkeypatch.setattr(cache, "cache_root", lambda: None)

    @numba.njit
    def doubled(value):
        return 2 * value

    @helper
    def checked(value):
        if value < 0:
            raise ValueError("negative")
        return doubled(value)

    ours = kernel(lambda value: checked(value) + 1)
    theirs = numba.njit(lambda value: checked(value) + 2)
    assert (ours(3), theirs(3), doubled(3)) == (7, 8, 6)
    with pytest.raises(ValueError, match="negative"):
        ours(-1)
