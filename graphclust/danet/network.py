"""The clique network and the chain network (eqs. 5 to 7).

Both start as plain weighted means of the input, so that training refines something that already works.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..parallel import map_blocks
from .ops import Backend, Edges
from .settings import Settings
from .structure import Structure


class NearIdentity(nn.Module):
    """The linear map I + UV, which starts as I."""

    def __init__(self, width: int, rank: int | None) -> None:
        super().__init__()
        rank = min(rank or width, width)
        self.u = nn.Parameter(torch.randn(width, rank) / math.sqrt(width))
        self.v = nn.Parameter(torch.zeros(rank, width))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(rows, rows @ self.u, self.v)


class CliqueNetwork(nn.Module):
    """A GCN inside each clique, on the clique's own affinities.

    It works on [x, -x], so that ReLU loses no negative coordinate, and folds the halves back at the end.
    """

    def __init__(self, dim: int, settings: Settings) -> None:
        super().__init__()
        self.alpha_logit = nn.Parameter(torch.tensor(-2.0))
        self.w = nn.ModuleList(NearIdentity(2 * dim, settings.rank) for _ in range(settings.gcn_layers))

    def forward(self, features: Tensor, members: Tensor, edges: type[Edges]) -> Tensor:
        """φ (cliques, d) of each clique's first member. `members` are rows of `features`, or -1."""
        present = members >= 0
        sizes, slots = present.sum(1), present.flatten().cumsum(0).view_as(members) - 1
        padded = features[members] * present[..., None]
        affinity = (padded @ padded.mT).clamp_(min=0)
        affinity /= affinity.sum(2, keepdim=True).clamp_(min=1e-12)  # D⁻¹A

        x, alpha = padded[present], self.alpha_logit.sigmoid()
        f = _both_signs(x)
        for layer, w in enumerate(self.w):
            if layer == len(self.w) - 1:  # only the first member's row is read
                graph = edges(slots[present], sizes, len(f))
                weights, own = affinity[:, 0][present], f[slots[:, 0]]
            else:
                if layer == 0:
                    pairs = present[:, :, None] & present[:, None, :]
                    sources = slots[:, None, :].masked_select(pairs)
                    graph = edges(sources, sizes.repeat_interleave(sizes), len(f))
                    weights = affinity.masked_select(pairs)
                own = f
            context = _both_signs(graph.sum(weights, x)) if layer == 0 else graph.sum(weights, f)
            f = torch.lerp(w(context), own, alpha).relu_()  # eq. 5
        positive, negative = f.chunk(2, 1)
        return normalize(positive - negative)


class ChainNetwork(nn.Module):
    """Attention over each chain, with an LSTM's last state as the query."""

    def __init__(self, dim: int, settings: Settings) -> None:
        super().__init__()
        width = settings.hidden
        self.lstm = nn.LSTM(dim, width, settings.lstm_layers)
        self.key = nn.Sequential(nn.Linear(dim, width, bias=False), nn.Linear(width, width, bias=False))
        nn.init.zeros_(self.key[1].weight)  # type: ignore[arg-type]
        self.value = NearIdentity(dim, settings.rank)
        self.biased = settings.attention_bias
        if self.biased:
            # The clique network leaves an identity's vectors about ten times closer than it finds them.
            self.log_sharpness = nn.Parameter(torch.tensor(2.3 if settings.gcn_layers else 0.0))
            self.step_cost = nn.Parameter(torch.tensor(0.0))

    def forward(self, phi: Tensor, chains: Tensor, edges: type[Edges]) -> Tensor:
        """ψ (chains, d) of each chain's first item. `chains` are rows of `phi`, or -1."""
        present = chains >= 0
        lengths = present.sum(1)
        order = nn.utils.rnn.pack_padded_sequence(chains, lengths.cpu(), True, enforce_sorted=False)
        query = self.lstm(order._replace(data=phi.index_select(0, order.data)))[1][0][-1]

        links = phi.index_select(0, chains[present])
        graph = edges(torch.arange(len(links), device=phi.device), lengths, len(links))
        scores = graph.dot(self.key(links), query) / math.sqrt(query.shape[1])
        if self.biased:
            gap = 1 - graph.dot(links, phi.index_select(0, chains[:, 0]))
            scores = scores - self.log_sharpness.exp() * gap - self.step_cost * present.nonzero()[:, 1]
        attention = graph.softmax(scores)  # eq. 6
        return normalize(self.value(graph.sum(attention, links)))  # eq. 7: the values are linear in φ


class Network(nn.Module):
    """DA-Net. A sub-network of no layers is left out."""

    def __init__(self, dim: int, settings: Settings, backend: Backend, seed: int = 0) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.clique = CliqueNetwork(dim, settings) if settings.gcn_layers else None
            self.chain = ChainNetwork(dim, settings) if settings.lstm_layers else None
        self.chain_length = settings.chain_length if settings.lstm_layers else 1
        self.backend = backend
        self.to(backend.device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.backend.device)

    def weights(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})

    def forward(self, features: Tensor, structure: Structure, items: np.ndarray) -> Tensor:
        """The embeddings of a mini-batch. `features` is `structure.features` on the device."""
        chains = structure.chains(items, self.chain_length)
        needed = np.unique(chains[chains >= 0])
        phi = self._local(features, structure, needed)
        return self._long_range(phi, np.where(chains >= 0, np.searchsorted(needed, chains), -1))

    def refine(self, structure: Structure) -> np.ndarray:
        """The embeddings (n, d) of all items. Each clique is computed once, whatever chains it lies on."""
        n, dim = structure.features.shape
        features, out = self.tensor(structure.features), np.empty((n, dim), np.float32)
        phi = torch.empty_like(features)
        order = np.argsort(structure.clique_sizes, kind="stable")  # little padding within a block
        widest = int(structure.clique_sizes.max(initial=1))

        @torch.no_grad()
        def cliques(a: int, b: int) -> None:
            phi[self.tensor(order[a:b])] = self._local(features, structure, order[a:b])

        @torch.no_grad()
        def chains(a: int, b: int) -> None:
            out[a:b] = self._long_range(phi, structure.chains(np.arange(a, b), self.chain_length)).cpu()

        map_blocks(cliques, n, self.backend.block_size(widest * (4 * dim + 32 * widest)), "Refining cliques")
        map_blocks(chains, n, self.backend.block_size(self.chain_length * (dim + 32)), "Following chains")
        return out

    def _local(self, features: Tensor, structure: Structure, items: np.ndarray) -> Tensor:
        if self.clique is None:
            return features[self.tensor(items)]
        return self.clique(features, self.tensor(structure.cliques(items)), self.backend.edges)

    def _long_range(self, phi: Tensor, chains: np.ndarray) -> Tensor:
        if self.chain is None:
            return phi.index_select(0, self.tensor(chains[:, 0]))
        return self.chain(phi, self.tensor(chains), self.backend.edges)


def _both_signs(x: Tensor) -> Tensor:
    return torch.cat([x, -x], 1)
