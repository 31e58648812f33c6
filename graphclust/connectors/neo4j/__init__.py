"""In: the nodes of one label on a Neo4j server, or a clustering.
Out: `Items`; or the clusters as properties of those nodes, or a copy of the whole graph on the server."""

from .copying import export
from .reading import read
from .server import parse
from .writing import annotate, check_writable

__all__ = ["annotate", "check_writable", "export", "parse", "read"]
