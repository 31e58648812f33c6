"""The torch paths against the processor's: on CPU tensors everywhere, and on a GPU where there is one."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import graphclust
from graphclust.core.points import Points
from graphclust.core.space import Space
from graphclust.danet import DANet
from graphclust.metrics import quality
from graphclust.neighbors import tensor
from graphclust_plugins.auto import Auto, network
from graphclust_plugins.auto.levels.choice import hierarchy
from graphclust_plugins.auto.levels.features import Candidates
from graphclust_plugins.auto.levels.view import views
from graphclust_plugins.auto.tensor import TensorNetwork

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])


@devices
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("budget", [1 << 28, 1 << 20])
@pytest.mark.parametrize("shape", ["people", "too tight for float16", "one far outlier", "flat"])
def test_the_search_is_exact(people, device, metric, budget, shape):
    x = people([47] * 45, 9 if shape == "flat" else 37, 0.02 if shape.startswith("too") else 0.5)[0]
    if shape == "one far outlier":
        x[-1] *= 1e6
    lists = tensor.search(Points.of(x, Space(metric)), 12, device, budget)[0]
    far = cdist(x[:-1], x, metric)
    np.fill_diagonal(far, np.inf)
    np.testing.assert_allclose(np.take_along_axis(far, lists[:-1], 1), np.sort(far)[:, :12], 1e-3, 1e-7)


@devices
@pytest.mark.parametrize("width", [5, 700, 30_001])
def test_the_top_of_wide_rows_is_torchs(device, width):
    scores = torch.randn(7, width, generator=torch.Generator().manual_seed(width)).to(device)
    top, columns = tensor._top(scores, 6)
    assert torch.equal(top.sort()[0], scores.topk(min(6, width))[0].sort()[0])
    assert torch.equal(scores.gather(1, columns), top)


@devices
def test_auto_scores_alike_through_torch(people, device):
    graph = graphclust.knn_graph(people([30] * 40 + [1] * 100, noise=1.0)[0], center=True)
    data, model = Auto().calibrate(graph)["data"], network.load()
    moved = {name: TensorNetwork(net, device) for name, net in model.items()}
    ours, theirs = (hierarchy(Candidates.of(views(graph, data, nets)), nets) for nets in (model, moved))
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    np.testing.assert_allclose(ours.confidence, theirs.confidence, atol=1e-3)


@gpu
@pytest.mark.parametrize("method", ["auto", "threshold", "danet"])
@pytest.mark.parametrize("n", [1, 3, 1500])
def test_a_run_on_the_gpu_gives_the_processors_clusters(people, method, n):
    x = people([25] * 60)[0][:n]
    labels = [graphclust.cluster(x, method, device=device).labels for device in ("cpu", "cuda")]
    assert quality(*labels) > 99


@gpu
def test_a_model_trained_on_the_gpu_refines_alike_on_the_processor(people, tmp_path):
    x, y = people([20] * 40, noise=1.0)
    trained = DANet(device="cuda", epochs=2).fit(x, y, tmp_path / "checkpoint")
    trained.save(tmp_path / "model.safetensors")
    loaded = DANet.load(tmp_path / "model.safetensors", device="cpu")
    np.testing.assert_allclose(trained.transform(x), loaded.transform(x), atol=2e-3)


def precision_settings():
    cuda = torch.backends.cuda.matmul
    return (
        cuda.fp32_precision,
        torch.backends.mkldnn.matmul.fp32_precision,
        cuda.allow_fp16_reduced_precision_reduction,
        cuda.allow_fp16_accumulation,
    )


@pytest.fixture(params=["set_float32_matmul_precision", "allow_tf32", "fp32_precision"])
def low_precision(request):
    """Each of torch's ways to turn TF32 on, with float16 sums and autocast."""
    cuda = torch.backends.cuda.matmul
    with tensor.full_precision(), torch.autocast("cpu"):
        cuda.allow_fp16_reduced_precision_reduction = cuda.allow_fp16_accumulation = True
        if request.param == "set_float32_matmul_precision":
            torch.set_float32_matmul_precision("medium")
        else:
            setattr(cuda, request.param, True if request.param == "allow_tf32" else "tf32")
        yield request.param
        cuda.allow_fp16_accumulation = False


@devices
def test_the_search_ignores_and_restores_a_callers_low_precision(people, device, low_precision, monkeypatch):
    before, during, top = precision_settings(), set(), tensor._top
    monkeypatch.setattr(tensor, "_top", lambda *given: during.add(precision_settings()) or top(*given))
    test_the_search_is_exact(people, device, "cosine", 1 << 28, "too tight for float16")
    assert during == {("ieee", "ieee", False, False)}
    with pytest.raises(ZeroDivisionError), tensor.full_precision():
        _ = 1 / 0
    assert precision_settings() == before and before[0] == "tf32"
    if low_precision != "fp32_precision":
        assert torch.backends.cuda.matmul.allow_tf32
