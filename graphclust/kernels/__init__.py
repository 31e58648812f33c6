"""In: labels, and graphs as plain CSR arrays.

Out: groups, components, sums of edges between clusters and Leiden communities, for the core and for plugins.
"""

from .communities import degrees, leiden, local_moving, modularity, volumes
from .dense import mlp_logits, prefetch_row, random_pair_sqdistances
from .edges import aggregate, edges_between, symmetrize
from .grouping import best_per_group, components, connect, groups, nearby_order, root

__all__ = [
    "aggregate",
    "best_per_group",
    "components",
    "connect",
    "degrees",
    "edges_between",
    "groups",
    "leiden",
    "local_moving",
    "mlp_logits",
    "modularity",
    "nearby_order",
    "prefetch_row",
    "random_pair_sqdistances",
    "root",
    "symmetrize",
    "volumes",
]
