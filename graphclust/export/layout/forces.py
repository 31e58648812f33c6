"""A force-directed layout: springs along edges, repulsion between all nodes, and a pull to each community.

Repulsion falls as 1/d and the pulls are linear, so nodes come to rest at an even density: the stiffness of
what holds them, over π. A community is thus a compact patch, and clear space lies between communities.
Edges between communities move them as wholes, and draw a single node no further than to the rim of its own.
"""

from typing import TYPE_CHECKING

import numpy as np

from ... import progress
from ...parallel import kernel, map_blocks

if TYPE_CHECKING:
    import scipy.sparse as sp

GRAVITY = 0.5  # stiffness towards the middle of the map, per unit of mass
COHESION = 0.7  # towards the middle of a node's own community
CONTACT = 60.0  # between nodes that overlap
MOMENTUM = 0.8
LEAF = 16  # the most nodes in a leaf of the Barnes-Hut tree


def relax(
    start: np.ndarray,
    springs: "sp.csr_array",
    masses: np.ndarray,
    radii: np.ndarray,
    communities: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Move the nodes towards the balance of the forces.

    Parameters
    ----------
    start : ndarray of shape (n, 2)
        Distinct positions.
    springs : scipy.sparse.csr_array of shape (n, n)
        Symmetric stiffnesses.
    masses, radii : ndarray of shape (n,)
        The area that each node claims, and the radius within which it tolerates no other.
    communities : ndarray of shape (n,)
        Numbers from 0, without gaps.
    steps : int

    Returns
    -------
    ndarray of shape (n, 2)
        The same at any number of threads.

    Examples
    --------
    >>> import numpy as np, scipy.sparse as sp
    >>> from graphclust.export.layout.forces import relax
    >>> a, b = relax(np.eye(2), sp.csr_array((2, 2)), np.ones(2), np.zeros(2), np.arange(2), 100)
    >>> round(float(np.sum((a - b) ** 2)), 1)  # 2 / GRAVITY
    4.0
    """
    import scipy.sparse as sp
    from scipy.spatial import KDTree

    n, totals, links = len(masses), np.bincount(communities, masses), springs.tocoo()
    mean = sp.csr_array((masses / totals[communities], (communities, np.arange(n))))
    crossing = communities[links.row] != communities[links.col]
    inner, outer = (
        sp.csr_array((links.data[part] / masses[links.row[part]], (links.row[part], links.col[part])), (n, n))
        for part in (~crossing, crossing)
    )
    inner, outer = (part - sp.diags_array(part.sum(1)) for part in (inner, outer))  # positions to pulls
    held = GRAVITY + COHESION * (1 - masses / totals[communities]) - inner.diagonal() - outer.diagonal()
    rim = totals[communities] / np.pi  # squared
    positions, velocity = start - np.average(start, 0, masses), np.zeros_like(start)
    with progress.step("Laying out", steps) as advance:
        for step in range(steps):
            if step % 8 == 0:
                order = KDTree(positions, LEAF // 2).indices
            push = np.empty((n, 3))
            push[order] = _repulsion(np.vstack([*positions.T, masses, radii])[:, order])
            pull = outer @ positions
            shared = (mean @ pull)[communities]
            pull = (pull - shared) / np.sqrt(1 + np.square(pull - shared).sum(1) / rim)[:, None]
            force = push[:, :2] + inner @ positions + shared + pull - GRAVITY * positions
            force += COHESION * ((mean @ positions)[communities] - positions)
            heat = min(1, 4 * (1 - step / steps))  # the last quarter of the steps comes to rest
            velocity = heat * (MOMENTUM * velocity + 0.8 * force / (held + push[:, 2])[:, None])
            positions = positions + velocity
            advance(1)
    return positions


def _repulsion(nodes: np.ndarray) -> np.ndarray:
    """(n, 3): the force per unit of mass on each node, and how fast it changes with the node's position.

    `nodes` has the rows x, y, mass and radius. Halving its columns again and again must give compact cells.
    """
    n = nodes.shape[1]
    leaves = 1 << (max(n - 1, 0) // LEAF).bit_length()
    nodes, starts = np.ascontiguousarray(nodes, np.float32), np.arange(leaves + 1) * n // leaves
    cells, out = _cells(nodes, starts), np.empty((n, 3))
    map_blocks(lambda a, b: _barnes_hut(nodes, starts, cells, a, b, out), leaves, 256)
    return out


@kernel
def _cells(nodes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A binary heap over the leaves: each cell's centre of mass, its mass, and a radius that holds it."""
    leaves = len(starts) - 1
    cells = np.zeros((2 * leaves, 4), np.float32)
    for cell in range(1, 2 * leaves):
        first, last = cell, cell + 1
        while first < leaves:
            first, last = 2 * first, 2 * last
        x = y = mass = reach = radius = 0.0
        for i in range(starts[first - leaves], starts[last - leaves]):
            x, y, mass = x + nodes[0, i] * nodes[2, i], y + nodes[1, i] * nodes[2, i], mass + nodes[2, i]
        x, y = x / mass, y / mass
        for i in range(starts[first - leaves], starts[last - leaves]):
            reach = max(reach, (nodes[0, i] - x) ** 2 + (nodes[1, i] - y) ** 2)
            radius = max(radius, nodes[3, i])
        cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3] = x, y, mass, reach**0.5 + radius
    return cells


@kernel
def _barnes_hut(
    nodes: np.ndarray, starts: np.ndarray, cells: np.ndarray, first: int, last: int, out: np.ndarray
) -> None:
    """For each leaf, list the near nodes and the far cells, which act as one node each; then sum."""
    leaves, tiny, contact = len(starts) - 1, np.float32(1e-6), np.float32(CONTACT)
    stack, listed = np.empty(64, np.int64), np.empty_like(nodes)
    xs, ys, masses, radii = listed[0], listed[1], listed[2], listed[3]
    for leaf in range(first, last):
        own, count, depth, stack[0] = leaves + leaf, 0, 1, 1
        while depth:
            depth -= 1
            cell = stack[depth]
            apart = (cells[cell, 0] - cells[own, 0]) ** 2 + (cells[cell, 1] - cells[own, 1]) ** 2
            if apart > (1.5 * cells[cell, 3] + cells[own, 3]) ** 2:
                xs[count], ys[count], masses[count] = cells[cell, 0], cells[cell, 1], cells[cell, 2]
                radii[count] = 0
                count += 1
            elif cell < leaves:
                stack[depth], stack[depth + 1] = 2 * cell, 2 * cell + 1
                depth += 2
            else:
                for j in range(starts[cell - leaves], starts[cell - leaves + 1]):
                    xs[count], ys[count], masses[count], radii[count] = nodes[:, j]
                    count += 1
        for i in range(starts[leaf], starts[leaf + 1]):
            x, y, mass, radius = nodes[:, i]
            fx = fy = stiffness = np.float32(0)
            for j in range(count):
                dx, dy = x - xs[j], y - ys[j]
                distance = np.sqrt(dx * dx + dy * dy)
                inverse = np.float32(distance > tiny) / (distance + tiny)
                repulsion, overlap = masses[j] * inverse * inverse, radius + radii[j] - distance
                touch = np.float32(min(overlap, distance) > tiny) * contact * masses[j] / (mass + masses[j])
                scale = repulsion + touch * overlap * inverse
                fx, fy, stiffness = fx + scale * dx, fy + scale * dy, stiffness + repulsion + touch
            out[i, 0], out[i, 1], out[i, 2] = fx, fy, stiffness
