"""Labelled items, and what is read off their labels: the bounds, the clique size and the score."""

from dataclasses import dataclass, replace

import numpy as np

from .. import progress
from ..core.graph import Graph
from ..neighbors import Search
from .linking import best_threshold, cosine_graph
from .network import Network
from .settings import Settings
from .structure import Reach, Structure, density, first_denser, nearest_denser

SAMPLE = 20_000  # items on which choices are compared, in whole identities
CLIQUE_SIZES = (6, 10, 16, 24, 32)
# Each bound is the similarity at which this share of the pairs is of one identity. A stranger in a
# clique is averaged away; one on a chain brings all of its own chain along.
CLIQUE_PURITY, CHAIN_PURITY, STRICT_PURITY = 0.1, 0.3, 0.8


@dataclass(frozen=True, eq=False)
class Labelled:
    """Features with their neighbours and identities."""

    features: np.ndarray  # (n, d) unit vectors
    graph: Graph
    truth: np.ndarray  # (n,) identities, numbered from 0 without gaps
    settings: Settings
    search: Search

    def only(self, chosen: np.ndarray) -> "Labelled":
        """The identities that the mask keeps, with neighbours among themselves."""
        if chosen.all():
            return self
        rows = chosen[self.truth]
        features, truth = self.features[rows], (np.cumsum(chosen) - 1)[self.truth[rows]]
        graph = cosine_graph(features, self.settings.listed, self.search)
        return replace(self, features=features, graph=graph, truth=truth)

    def draw(self, share: float) -> np.ndarray:
        """A mask of about this share of the identities, in up to SAMPLE items where two identities fit."""
        sizes = np.bincount(self.truth)
        order = np.random.default_rng(self.search.seed).permutation(len(sizes))
        chosen = np.zeros(len(sizes), bool)
        for group in (order[sizes[order] > 1], order[sizes[order] == 1]):
            fitting = np.searchsorted(sizes[group].cumsum(), SAMPLE * sizes[group].sum() / sizes.sum())
            count = len(group) if share == 1 else min(round(share * len(group)), len(group) - 2)
            chosen[group[: max(min(count, fitting + 1), 2)]] = True
        return chosen

    def structure(self, reach: Reach) -> Structure:
        return Structure.of(self.features, self.graph, reach, self.settings.neighbors)

    def score(self, network: Network, structure: Structure) -> tuple[float, float]:
        """The threshold for the network's output on these items, and its Q."""
        refined = network.refine(structure)
        return best_threshold(cosine_graph(refined, self.settings.links, self.search), self.truth)

    def reach(self, network: Network) -> Reach:
        """The settings' own clique size and bounds; where they give none, those that suit the labels."""
        settings, graph = self.settings, self.graph
        same = self.truth[graph.indices] == self.truth[graph.sources()]
        chain_bound = self._chain_bound(same) if settings.chain_bound is None else settings.chain_bound

        def with_size(size: int) -> Reach:
            if settings.clique_bound is not None:
                return Reach(size, settings.clique_bound, chain_bound)
            arcs = np.flatnonzero(graph.ranks()[: 1 << 21] < size)
            return Reach(size, bound(graph.weights[arcs], same[arcs], CLIQUE_PURITY), chain_bound)

        if settings.clique_size or not settings.gcn_layers:
            return with_size(settings.clique_size or 1)
        sample, scores = self.only(self.draw(1)), {}
        with progress.step("Choosing the clique size", len(CLIQUE_SIZES)) as advance:
            for size in sorted({min(size, settings.listed) for size in CLIQUE_SIZES}):
                reach = with_size(size)
                scores[reach] = sample.score(network, sample.structure(reach))[1]
                advance(1)
                if not max(scores.values()) - 1 < scores[reach] < 99.9:
                    break
        return next(reach for reach, score in scores.items() if score >= max(scores.values()) - 0.1)

    def _chain_bound(self, same: np.ndarray) -> float:
        """Loose where biased attention on the cliques' outputs can ignore strangers, and else strict.

        The strict bound also counts the steps that leave the neighbour list, which are mostly wrong.
        """
        rho = density(self.graph, self.settings.neighbors)
        if self.settings.gcn_layers and not self.settings.strict_chains:
            steps = first_denser(self.graph, rho)
            return bound(self.graph.weights[steps], same[steps], CHAIN_PURITY)
        denser = nearest_denser(self.features, self.graph, rho, -1)
        items = np.flatnonzero(denser >= 0)
        similarities = np.einsum("ij,ij->i", self.features[items], self.features[denser[items]])
        return bound(similarities, self.truth[items] == self.truth[denser[items]], STRICT_PURITY)


def bound(similarities: np.ndarray, same: np.ndarray, purity: float) -> float:
    """The similarity above which admitting pairs pays, if a true pair is worth 1 and each costs `purity`."""
    order = np.argsort(-similarities, kind="stable")
    admitted = int(np.concatenate([[0], np.cumsum(same[order] - purity)]).argmax())
    ladder = np.concatenate([[1], similarities[order], [similarities.min(initial=1) - 0.02]])
    return float(ladder[admitted : admitted + 2].mean())
