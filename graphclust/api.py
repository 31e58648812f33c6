"""The top-level functions of the Python API."""

from dataclasses import asdict, fields
from typing import Any

from . import readers
from ._utils.signature import is_database
from .core.errors import InputError
from .core.graph import Graph
from .methods import pipeline, registry
from .methods.result import Result
from .neighbors import Search

_READING = [field.name for field in fields(readers.Reading)]


def cluster(
    source: Any,
    method: Any = None,
    *,
    kind: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    engine: str = "auto",
    device: str = "auto",
    scheduler: str | None = None,
    seed: int = 0,
    **parameters: Any,
) -> Result:
    """Cluster vectors, a matrix or a graph, given as an object or a path.

    Other keywords say how to read the source (`ids`, `id_column` and the rest of `readers.Reading`),
    or are the method's parameters. The path of a database makes a new run on it, which is stored.
    The method is a name, a class or an instance; by default `auto`, or the database's own.
    """
    options = {name: parameters.pop(name) for name in _READING if name in parameters}
    search = Search(metric, k, engine, device, scheduler, seed)
    return run(source, method, parameters, search, options | {"kind": kind})


def run(
    source: Any,
    method: Any,
    parameters: dict[str, Any],
    search: Search,
    reading: dict[str, Any],
    dry_run: bool = False,
) -> Result:
    """`cluster`, with its keywords in groups."""
    if is_stored(source, reading):
        from .database import Database

        if method is not None:
            method, parameters = registry.create(method, parameters, search.seed), {}
        options = {"method": method, "dry_run": dry_run} | asdict(search)
        if taken := options.keys() & parameters:
            raise InputError(
                f"{min(taken)} is an option of the run; to set it as a parameter, name the method"
            )
        with Database(source, read_only=dry_run) as db:
            return db.cluster(**options, **parameters)
    chosen = registry.create(method, parameters, search.seed)
    return pipeline.run(readers.read(source, **reading), chosen, search)


def is_stored(source: Any, reading: dict[str, Any]) -> bool:
    """Whether the source is a database, which takes no reading options."""
    if not is_database(source):
        return False
    readers.Reading(**reading).refuse("a database", *_READING)
    return True


def knn_graph(
    source: Any,
    k: int = 32,
    *,
    kind: str | None = None,
    metric: str | None = None,
    engine: str = "auto",
    device: str = "auto",
    scheduler: str | None = None,
    seed: int = 0,
    center: bool = False,
    **reading: Any,
) -> Graph:
    """Each item's k nearest neighbours, in input order. `center=True` ranks by centred cosine."""
    search = Search(metric, k, engine, device, scheduler, seed)
    prepared = pipeline.prepare(readers.read(source, kind, **reading), search, center=center)
    return prepared.nodes.with_copies(prepared.graph, k)
