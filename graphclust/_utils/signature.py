"""Telling a database from other files, without loading the code that opens one."""

import os

_MAGIC = b"LBUG"


def is_database(path: object) -> bool:
    """Whether this is the path of a database file, judged by its first bytes."""
    if not (isinstance(path, str | os.PathLike) and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC
