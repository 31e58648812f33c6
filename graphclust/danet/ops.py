"""The three graph operations that the network is written in, from DGL or from torch alone."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from types import ModuleType

import torch
from torch import Tensor

from .. import devices
from ..core.errors import InputError, check_choice
from ..parallel import threads

BACKENDS = ("auto", "dgl", "torch")


class Edges:
    """A bipartite graph: target t receives from the next `degrees[t]` ≥ 1 entries of `sources`."""

    def __init__(self, sources: Tensor, degrees: Tensor, n_sources: int) -> None:
        self.sources, self.degrees, self.n_sources = sources, degrees, n_sources
        self.offsets = torch.cat([degrees.new_zeros(1), degrees.cumsum(0)])

    def sum(self, weights: Tensor, features: Tensor) -> Tensor:
        """For each target, its sources' features times the edges' weights, summed."""
        return torch.nn.functional.embedding_bag(
            self.sources, features, self.offsets[:-1], mode="sum", per_sample_weights=weights
        )

    def dot(self, of_sources: Tensor, of_targets: Tensor) -> Tensor:
        """For each edge, the inner product of its two ends' features."""
        return (of_sources.index_select(0, self.sources) * self._spread(of_targets)).sum(1)

    def softmax(self, scores: Tensor) -> Tensor:
        """The edges' scores, normalised within each target."""
        top = torch.segment_reduce(scores.detach(), "max", offsets=self.offsets)
        raised = (scores - self._spread(top)).exp()
        return raised / self._spread(torch.segment_reduce(raised, "sum", offsets=self.offsets))

    def _spread(self, of_targets: Tensor) -> Tensor:
        return of_targets.repeat_interleave(self.degrees, 0, output_size=len(self.sources))


class DGLEdges(Edges):
    """The same operations on a DGL block."""

    # DGL multiplies six times as fast when it need not broadcast the weights, so they are repeated
    # over this many columns, which still fit the cache, and the features go through in such slices.
    SLICE = 32

    def __init__(self, sources: Tensor, degrees: Tensor, n_sources: int) -> None:
        super().__init__(sources, degrees, n_sources)
        lists = self.offsets, sources, torch.arange(len(sources))
        self.block = _dgl().create_block(("csc", lists), num_src_nodes=n_sources, num_dst_nodes=len(degrees))

    def sum(self, weights: Tensor, features: Tensor) -> Tensor:
        repeated = weights[:, None].expand(-1, self.SLICE).contiguous()
        parts = [
            _dgl().ops.u_mul_e_sum(self.block, part.contiguous(), repeated[:, : part.shape[1]].contiguous())
            for part in features.split(self.SLICE, 1)
        ]
        return torch.cat(parts, 1)

    def dot(self, of_sources: Tensor, of_targets: Tensor) -> Tensor:
        return _dgl().ops.u_dot_v(self.block, of_sources.contiguous(), of_targets.contiguous())[:, 0]

    def softmax(self, scores: Tensor) -> Tensor:
        return _dgl().ops.edge_softmax(self.block, scores[:, None])[:, 0]


@dataclass(frozen=True)
class Backend:
    """Where the network runs, and whose graph operations it uses."""

    device: str
    edges: type[Edges]

    @classmethod
    def of(cls, device: str = "auto", name: str = "auto") -> "Backend":
        """`auto` is DGL wherever it is installed and can run: its wheels have no CUDA."""
        check_choice("backend", name, BACKENDS)
        device = devices.resolve(device)
        has_dgl = device == "cpu" and find_spec("dgl") is not None
        if name == "dgl" and not has_dgl:
            raise InputError("backend dgl needs the dgl package and device cpu; use backend auto or torch")
        if has_dgl and name != "torch":
            _dgl()
            return cls(device, DGLEdges)
        return cls(device, Edges)

    def block_size(self, floats_per_item: int) -> int:
        """Items per block: what stays near the CPU's cache, or fits a GPU's free memory on every thread."""
        floats = 1 << 22 if self.device == "cpu" else torch.cuda.mem_get_info()[0] // (64 * threads())
        return max(min(floats, 1 << 28) // floats_per_item, 1)


@cache
def _dgl() -> ModuleType:
    os.environ.setdefault("DGLBACKEND", "pytorch")  # or DGL asks, and writes its answer to ~/.dgl
    import dgl

    return dgl
