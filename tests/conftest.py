"""Fixtures that the tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from graphclust import cli

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("repeatable")


def checked(done, code):
    assert done.returncode == code, f"exit code {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """`run("cluster", path, code=0)` runs the command in this process, in `tmp_path`.

    It checks the exit code, and returns an object with `stdout` and `stderr`.
    """
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["graphclust", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        done = subprocess.CompletedProcess(sys.argv, stopped.value.code or 0, *capfd.readouterr())
        return checked(done, code)

    return command


@pytest.fixture
def run_process(tmp_path):
    """As `run`, in a process of its own, which is slower. `env` adds environment variables."""

    def command(*arguments, code=0, env=None):
        line = [sys.executable, "-m", "graphclust", *map(str, arguments)]
        options = {"cwd": tmp_path, "env": os.environ | (env or {}), "capture_output": True, "text": True}
        return checked(subprocess.run(line, **options), code)

    return command


@pytest.fixture(scope="session")
def shared_data():
    """The folder of labelled sets: GRAPHCLUST_DATA, or ../shared/data. Skips the test without it."""
    folder = Path(os.environ.get("GRAPHCLUST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the labelled sets; set GRAPHCLUST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def people():
    """`people([5, 20, 1])` gives float32 vectors and true classes of those sizes, well apart, shuffled."""

    def make(sizes, d=64, noise=0.5, seed=0):
        rng = np.random.default_rng(seed)
        truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        vectors = rng.standard_normal((len(sizes), d))[truth] + noise * rng.standard_normal((len(truth), d))
        return vectors.astype(np.float32), truth

    return make
