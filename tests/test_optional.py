"""graphclust without torch, without Numba's private members, and without a cache folder."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest

from graphclust import GraphclustError, devices

WITHOUT_TORCH = """
import sys

class Absent:
    def find_spec(self, name, path=None, target=None):
        if name in ("torch", "dgl"):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
import numpy as np
import graphclust
from graphclust.core.points import Points
from graphclust.core.space import Space
from graphclust.neighbors import codes
from graphclust.neighbors.ivf import index

many = Points(np.ones((1, 256), np.float32), np.zeros(10**5, int), Space("cosine"))
index.fast_type = lambda points: codes.fast_type(many)
print(graphclust.cluster("x.npy", engine="partitioned").n_clusters)
"""
KERNEL = """
from graphclust.parallel import kernel

@kernel
def double(x):
    return 2 * x
"""
CALL = "import doubling; print(doubling.double(21), sum(doubling.double.stats.cache_hits.values()))"


def python(code, folder, **env):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def test_the_default_run_needs_no_torch_at_any_size(people, tmp_path):
    np.save(tmp_path / "x.npy", people([20] * 10)[0])
    assert python(WITHOUT_TORCH, tmp_path) == "10"


@pytest.mark.parametrize(
    "command",
    [
        "cluster x.npz -m danet",
        "cluster x.npz --device cuda",
        "train x.npz --truth x.npz -o m.safetensors",
        "embed x.npz -o refined.npy",
    ],
)
def test_what_needs_torch_names_the_extra(run, people, no_torch, command):
    x, y = people([5] * 6)
    np.savez("x.npz", x=x, y=y)
    assert 'pip install ".[danet]"' in run(*command.split(), code=2).stderr


def test_danet_is_listed_without_torch(run, no_torch):
    assert "DA-Net" in run("methods").stdout


def test_a_driver_without_torch_means_the_processor(no_torch, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    monkeypatch.setattr(devices, "_has_cuda", devices._has_cuda.__wrapped__)
    assert devices.resolve("auto") == "cpu"
    with pytest.raises(GraphclustError, match="danet"):
        devices.resolve("cuda")


RENAMED_LOADER = """
from numba.core.caching import Cache
load = Cache._load_overload
del Cache._load_overload
Cache.load_overload = lambda self, signature, context: context.refresh() or load(self, signature, context)
"""
RENAMED_CACHE = """
from numba.core.dispatcher import Dispatcher
import sys
def get(self):
    if sys._getframe(1).f_globals["__name__"].startswith("graphclust"):
        raise AttributeError("_cache")
    return self.renamed
Dispatcher._cache = property(get, lambda self, value: setattr(self, "renamed", value))
"""
MOVED_RUNTIME = """
from graphclust._utils import caching
caching.import_module = lambda name: __import__(name + "_moved")
"""


@pytest.mark.parametrize(
    "change", [RENAMED_LOADER, RENAMED_CACHE, MOVED_RUNTIME], ids=["loader", "cache", "runtime"]
)
def test_kernels_run_and_stay_cached_without_numbas_private_members(tmp_path, change):
    (tmp_path / "doubling.py").write_text(KERNEL)
    reload = "; import importlib; importlib.reload(doubling); "
    assert python(change + CALL + reload + CALL, tmp_path) == "42 0\n42 1"


def test_kernels_run_where_no_cache_folder_can_be_made(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # not even root can make a folder below a file
    blocked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__" / "x")
    )
    assert python(CALL, tmp_path, **blocked) == "42 0"


def test_kernels_run_where_the_cache_fails_later(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)
    spoil = "import doubling, shutil; shutil.rmtree('cache'); open('cache', 'w').close(); "
    assert python(spoil + CALL, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "42 0"
