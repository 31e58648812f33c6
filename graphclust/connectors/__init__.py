"""In: what other programs hold, such as a Neo4j server, an AnnData, texts or photos. Each needs an extra.
Out: `Items`, or a clustering written back to where the items came from."""

from .sources import read

__all__ = ["read"]
