"""Telling a database or a server's address from other paths, without loading the code that opens one."""

import os
import re

_MAGIC = b"LBUG"
NEO4J_SCHEME = r"((?:neo4j|bolt)[a-z+]*):[/\\]+"  # `pathlib` makes one slash of the two


def is_database(path: object) -> bool:
    """Whether this is the path of a database file, going by its first bytes."""
    if not (isinstance(path, str | os.PathLike) and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def is_neo4j(path: object) -> bool:
    """Whether this is the address of a Neo4j server, as text or as a `Path` made of it."""
    return isinstance(path, str | os.PathLike) and bool(re.match(NEO4J_SCHEME, str(path), re.IGNORECASE))
