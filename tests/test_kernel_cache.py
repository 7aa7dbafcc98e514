"""Kernels in fresh processes, with a cache that is empty, filled or out of reach."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import preflearn as pf
from preflearn.compiled import kernel, kernels

SCRIPT = "from preflearn.compiled.buffers import spaced; print(len(spaced(4)))"


def start(cache, temporary):
    source = str(Path(pf.__file__).parents[1])
    changes = {"PREFLEARN_CACHE": str(cache), "TMPDIR": str(temporary), "PYTHONPATH": source}
    command = [sys.executable, "-c", SCRIPT]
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
    kernels._cache_root.__wrapped__().chmod(0o777)
    assert kernels._cache_root.__wrapped__() is None


def test_a_kernel_shares_no_code_with_those_loaded_before_it(monkeypatch):
    monkeypatch.setattr(kernels, "_cache_root", lambda: None)

    @kernel
    def largest(values):
        return np.argsort(values)[-1]

    assert largest(np.array([1.0, 3.0, 2.0])) == 1
    functions = largest.overloads[largest.signatures[0]].library._final_module.functions
    linkages = {each.linkage.name for each in functions if each.name.startswith("_ZN")}
    assert linkages == {"external", "internal"}
