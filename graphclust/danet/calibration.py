"""Labelled items, and what is read off their labels: the bounds, the clique size and the score."""

from dataclasses import dataclass, replace

import numpy as np

from .. import progress
from ..core.graph import Graph
from ..neighbors import Search
from .edges import EdgeNetwork, Neighborhoods, cross_fit
from .linking import TOLERANCE, best_threshold, cosine_graph
from .network import Network
from .settings import Settings
from .structure import Reach, Structure, bound, density, first_denser, nearest_denser

SAMPLE = 20_000  # items on which choices are compared, in whole identities
CLIQUE_SIZES = (6, 10, 16, 24, 32)
# Each bound is the similarity at which this share of the pairs is of one identity. A wrong item in a
# clique is averaged away; one on a chain brings all of its own chain along.
CLIQUE_PURITY, CHAIN_PURITY, STRICT_PURITY = 0.1, 0.3, 0.8
# The edge network also trains on these shares of the items, or it would expect identities of one size.
THINNED = (0.5, 0.25)
MAX_STRIDE = 8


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
        return self._threshold(network.refine(structure))

    def thinned(self, share: float) -> "Labelled":
        """The first items, which are a random sample, with neighbours among themselves."""
        count = max(round(share * len(self.truth)), 2)
        graph = cosine_graph(self.features[:count], self.settings.listed, self.search)
        return replace(self, features=self.features[:count], graph=graph, truth=self.truth[:count])

    def edge_networks(self, network: Network, reach: Reach, rounds: int) -> tuple[list[EdgeNetwork], float]:
        """An edge network for each round that clearly raises the cross-validated Q, and the threshold."""
        refined = [network.refine(self.structure(reach))]
        threshold, score = self._threshold(refined[0])
        if not rounds or score >= 100 - TOLERANCE:
            return [], threshold
        sets, networks, links = [self, *map(self.thinned, THINNED)], [], self.settings.links
        refined += [network.refine(data.structure(reach)) for data in sets[1:]]

        def trial(stride: int) -> tuple[float, float, EdgeNetwork, list[np.ndarray]]:
            views = [
                Neighborhoods.of(data.features, data.graph, vectors, links, stride, self.search)
                for data, vectors in zip(sets, refined, strict=True)
            ]
            fitted, weights = cross_fit(views, self.truth, self.search.seed)
            averaged = [view.averaged(w) for view, w in zip(views, weights, strict=True)]
            return *self._threshold(averaged[0]), fitted, averaged

        # Edges that all stay within a large identity teach nothing, so a longer stride is tried too.
        typical = np.median(np.bincount(self.truth)[self.truth])
        strides = sorted({1, int(min(np.ceil(1.5 * typical / links), MAX_STRIDE))})
        for _ in range(rounds):
            best = max(map(trial, strides), key=lambda found: found[1])
            if best[1] < score + TOLERANCE:
                break
            threshold, score, fitted, refined = best
            networks.append(fitted)
        return networks, threshold

    def _threshold(self, refined: np.ndarray) -> tuple[float, float]:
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
        """Loose where biased attention on the cliques' outputs can ignore wrong steps, and else strict.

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
