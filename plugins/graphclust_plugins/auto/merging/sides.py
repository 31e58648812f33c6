"""What one cluster's arcs say of another, beside its other partners: a part of a pair's features."""

import numpy as np

from graphclust.parallel import kernel

from ..lists import K, squashed
from .clusters import BEST, CLOSE, COUNT, FAR, LAST, MASS, PARTNERS

SIDE = 16  # features
TINY = np.float32(1e-9)
_LOG_PLACE = np.log1p(np.arange(PARTNERS + 1, dtype=np.float32))


@kernel
def side(pairs: tuple, links: tuple, clusters: tuple, has_vectors: np.float32, out: np.ndarray) -> None:
    """Fills a line of `out` for each feature, and in it an entry for each pair, as a's arcs see b."""
    (ours, theirs, across, cosine), (partners, to_partner, inside, outside, means) = pairs, links
    sizes, width, inner, partner_across, partner_cosines = clusters
    zero, half, fifth = np.float32(0), np.float32(0.5), np.float32(0.2)
    for at in range(np.uint64(len(ours))):
        a, b, place = np.uint64(ours[at]), np.uint64(theirs[at]), np.uint64(PARTNERS)
        for rank in range(PARTNERS):
            place = np.uint64(rank) if partners[a, rank] == b else place
        listed = place < PARTNERS
        count = mass = best = far = close = zero
        if listed:
            count, mass, best = (
                to_partner[a, place, COUNT],
                to_partner[a, place, MASS],
                to_partner[a, place, BEST],
            )
            far, close = to_partner[a, place, FAR] / (count + TINY), to_partner[a, place, CLOSE]
        nearest, likest = np.float32(np.inf), np.float32(-np.inf)  # among the other partners that are tried
        for rank in range(partner_across.shape[1]):
            nearest = min(nearest, np.float32(1) if rank == place else partner_across[a, rank])
            likest = max(likest, zero if rank == place else partner_cosines[a, rank])
        possible, leaving = sizes[a] * min(sizes[b], np.float32(K)), outside[a, MASS]
        features = (
            _LOG_PLACE[place],
            np.sqrt(count / possible),
            np.sqrt(mass / possible),
            np.log(mass / (inside[a, MASS] + leaving + TINY) + np.float32(1e-3)) * half,
            mass / (leaving + TINY),
            count / (outside[a, COUNT] + TINY),
            mass / (count + TINY),
            mass / (mass + to_partner[a, np.uint64(place == 0), MASS] + TINY),
            best,
            np.sqrt(close / sizes[a]),
            squashed(far - inner[a], np.float32(0.3)) * np.float32(listed),
            squashed(far - means[a, LAST], fifth) * np.float32(listed),
            squashed(across[at] - width[a], half) * has_vectors,
            squashed(across[at] - nearest, fifth) * has_vectors,
            (cosine[at] - likest) * has_vectors,
            squashed(across[at] - np.float32(2) * means[a, LAST], half) * has_vectors,
        )
        for line in range(SIDE):
            out[line, at] = features[line]


@kernel
def as_lines(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` with `table[rows].T`."""
    for first in range(0, len(rows), 16):
        for line in range(table.shape[1]):
            for at in range(np.uint64(first), np.uint64(min(first + 16, len(rows)))):
                out[line, at] = table[np.uint64(rows[at]), line]
