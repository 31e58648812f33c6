"""Writing clusters onto the user's own NetworkX or igraph graph, or handing them to a connector."""

from typing import Any

from .._utils.signature import is_neo4j
from ..core.clustering import Clustering
from ..core.errors import InputError
from ..readers.sources import is_a


def annotate(clustering: Clustering, target: Any, attribute: str, **options: Any) -> None:
    """See `Result.annotate`."""
    if is_neo4j(target):
        from ..connectors import neo4j

        neo4j.annotate(clustering, target, attribute, **options)
    elif options:
        raise InputError(f"{min(options)} applies only to neo4j://HOST")
    elif is_a(target, "anndata", "AnnData"):
        from ..connectors import anndata

        anndata.annotate(clustering, target, attribute)
    else:
        _annotate_graph(clustering, target, attribute)


def _annotate_graph(clustering: Clustering, graph: Any, attribute: str) -> None:
    """Set each item's cluster on its node, found by the item's own node object, or else by its id."""
    if is_a(graph, "networkx", "Graph"):
        nodes = dict(graph.nodes(data=True))
    elif is_a(graph, "igraph", "Graph"):
        named = "name" in graph.vs.attributes() and clustering.items.has_ids
        nodes = dict(zip(graph.vs["name"] if named else range(graph.vcount()), graph.vs, strict=True))
    else:
        raise InputError(
            f"graph must be a NetworkX or igraph graph, AnnData or neo4j://HOST; got {type(graph).__name__}"
        )
    keys = clustering.items.keys
    if keys is None or not all(key in nodes for key in keys):
        keys, nodes = clustering.items.ids.to_list(), {str(key): node for key, node in nodes.items()}
    if missing := [key for key in keys if key not in nodes]:
        raise InputError(f"the graph lacks {len(missing):,} of the clustered items, such as {missing[0]!r}")
    for key, label in zip(keys, clustering.labels.tolist(), strict=True):
        nodes[key][attribute] = label
