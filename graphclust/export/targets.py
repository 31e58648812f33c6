"""Output paths: refused before the work if they are wrong, and never left half written."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._utils.signature import is_database, is_neo4j
from ..core.errors import InputError
from ..core.extras import require

TABLES = (".csv", ".tsv", ".parquet")
GRAPHS = (".graphml", ".gexf")
PICTURES = (".png", ".svg")
SUFFIXES = (*TABLES, *GRAPHS, *PICTURES, ".html")

Target = str | os.PathLike[str]


def check_target(path: Target, *inputs: Any, suffixes: Collection[str] = SUFFIXES) -> None:
    """Refuse an output that cannot be written, or would replace a database or an input.

    Parameters
    ----------
    path : path
    *inputs
        What the command reads. Only paths count.
    suffixes : collection of str
        Those that are allowed.

    Examples
    --------
    >>> from graphclust.export import check_target
    >>> check_target("faces.csv", "faces.csv")
    Traceback (most recent call last):
    graphclust.core.errors.InputError: faces.csv is also an input; choose another output
    """
    if is_neo4j(path):
        raise InputError("this output must be a file; `export DB neo4j://HOST` and --write write to Neo4j")
    path = Path(path)
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            if path.resolve() == Path(given).resolve() or (
                path.exists() and os.path.exists(given) and path.samefile(given)
            ):
                raise InputError(f"{path} is also an input; choose another output")
            if Path(given).resolve() in path.resolve().parents:
                raise InputError(f"{path} is inside the input folder {given}; choose another output")
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if is_database(path):
        raise InputError(f"{path} is a database; choose another output")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the suffix must be one of {' '.join(suffixes)}")
    if path.suffix.lower() in PICTURES:
        require("matplotlib", "plot", "a picture")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder {path.parent} cannot be written to")


@contextmanager
def atomic(path: Target) -> Iterator[Path]:
    """Write a file whole or not at all, in a `with` block.

    Parameters
    ----------
    path : path

    Returns
    -------
    Path
        A temporary path with the same suffix, which replaces `path` if the block succeeds.

    Examples
    --------
    >>> from pathlib import Path
    >>> from graphclust.export import atomic
    >>> with atomic("note.txt") as temporary:
    ...     _ = temporary.write_text("done")
    >>> Path("note.txt").read_text()
    'done'
    """
    path = Path(path).resolve()
    temporary = path.with_name(f".graphclust-{secrets.token_hex(6)}{path.suffix}")
    try:
        temporary.touch(exist_ok=False)
        if path.exists():
            shutil.copymode(path, temporary)
        yield temporary
        with open(temporary, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
