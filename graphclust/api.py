"""The top-level functions of the Python API."""

import os
from collections.abc import Iterable
from dataclasses import asdict, fields, replace
from typing import Any

from . import connectors, readers
from ._utils.signature import is_database, is_neo4j
from .connectors.embedding import journal
from .core.errors import GraphclustError, InputError
from .core.graph import Graph
from .core.items import Items
from .methods import comparison, pipeline, registry
from .methods.comparison import Comparison
from .methods.levels import Cut
from .methods.result import Result
from .neighbors import Search

_READING, _SEARCH, _CUT = (
    [field.name for field in fields(group)] for group in (readers.Reading, Search, Cut)
)
_OPTIONS = {*_READING, *_SEARCH, *_CUT, "db", "dry_run", "write", "overwrite"}


def cluster(
    source: Any,
    method: Any = None,
    *,
    level: int | None = None,
    n_clusters: int | None = None,
    min_size: int | None = None,
    kind: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    engine: str = "auto",
    device: str = "auto",
    scheduler: str | None = None,
    seed: int | None = None,
    db: str | os.PathLike | None = None,
    dry_run: bool = False,
    write: str | None = None,
    overwrite: bool = False,
    **parameters: Any,
) -> Result:
    """Cluster vectors, a similarity matrix or a network.

    Where the method has a parameter of the same name as a keyword, the method gets it.

    Parameters
    ----------
    source : path, array, tensor, table, sparse matrix or graph
        Graphs are NetworkX's, igraph's, or what `knn_graph` returns. The path of a database makes a new
        run on it, which is stored. "neo4j://HOST" reads the nodes that have `label=`, with their
        `vector_column=` or their `relationship=`.
    method : str, class or instance, optional
        By default `auto`, or the database's own.
    level, n_clusters, min_size : int, optional
        Another cut of the hierarchy than the method's choice: see `Result.at`.
    kind : {"vectors", "distance", "affinity", "graph"}, optional
        What the source is, where its shape does not tell.
    metric : {"cosine", "euclidean"}, optional
        By default chosen from the data.
    k : int, optional
        Neighbours per item: 32, or what the method asks for.
    engine : {"auto", "exact", "partitioned", "hnsw"}
    device : {"auto", "cpu", "cuda"}
    scheduler : str, optional
        The address of a Dask scheduler, or "local".
    seed : int, optional
        The seed of every random choice: 0, or the database's own.
    db : path, optional
        Store the items, the graph and the clusters in this database. It keeps the small clusters that
        `min_size` leaves out of the result.
    dry_run : bool
        Leave the database, and Neo4j, as they are.
    write : str, optional
        Store the clusters in this property of the Neo4j nodes that were read: see `Result.annotate`.
    overwrite : bool
        Let `write` replace a property that graphclust did not write.
    **parameters
        The method's parameters, and how to read the source: `ids`, `id_column`, `vector_column` and the
        other options of the command line.

    Returns
    -------
    Result

    Examples
    --------
    >>> import graphclust
    >>> from sklearn.datasets import make_blobs
    >>> vectors, _ = make_blobs(300, 32, centers=6, random_state=0)
    >>> graphclust.cluster(vectors).n_clusters
    6
    >>> graphclust.cluster(vectors, "leiden", n_clusters=2).n_clusters
    2
    """
    named: dict[str, Any] = {"level": level, "n_clusters": n_clusters, "min_size": min_size, "kind": kind}
    named |= {"metric": metric, "k": k, "engine": engine, "device": device, "scheduler": scheduler}
    named |= {"seed": seed, "db": db, "dry_run": dry_run, "write": write, "overwrite": overwrite}
    given = {name: value for name, value in named.items() if value != cluster.__kwdefaults__[name]}  # type: ignore[index]
    return run(source, method, *split_keywords(method, given | parameters, is_database(source)))


def split_keywords(
    method: Any, keywords: dict[str, Any], stored: bool = False
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The method's parameters, and the options of the run. A `stored` method is left to its database."""
    own = {} if stored and method is None else registry.parameters(registry.class_of(method))
    taken = {name for name, field in own.items() if not registry.follows_the_run(field)}
    taken |= {"model"} if stored else set()  # a database is not embedded, but its method may have a model
    options = {name: value for name, value in keywords.items() if name in _OPTIONS - taken}
    return {name: value for name, value in keywords.items() if name not in options}, options


def run(source: Any, method: Any, parameters: dict[str, Any], options: dict[str, Any]) -> Result:
    """`cluster`, with the method's parameters apart from the options. An option of None is left out."""
    name, overwrite = options.get("write"), options.get("overwrite", False)
    if name is None and not overwrite:
        return _run(source, method, parameters, options)
    if name is None or not is_neo4j(source):
        raise InputError(
            "--write and --overwrite apply to clustering neo4j://HOST, and --overwrite needs --write"
        )
    from .connectors import neo4j

    reading = readers.Reading(**_given(options, _READING))
    neo4j.check_writable(source, name, reading, overwrite)
    result = _run(source, method, parameters, options)
    note = "nothing was written to Neo4j, since this is a dry run"
    if not options.get("dry_run"):
        try:
            note = neo4j.annotate(
                result, source, name, label=reading.label, id_column=reading.id_column, overwrite=overwrite
            )
        except GraphclustError as error:
            raise type(error)(
                f"{error}. {options['db']} holds the run" if options.get("db") else str(error)
            ) from None
    return replace(result, notes=(*result.notes, note))


def _run(source: Any, method: Any, parameters: dict[str, Any], options: dict[str, Any]) -> Result:
    search, cut, reading = (
        Search(**_given(options, _SEARCH)),
        Cut(**_given(options, _CUT)),
        _given(options, _READING),
    )
    db, dry_run = options.get("db"), options.get("dry_run", False)
    if _is_stored(source, reading):
        if db is not None and not (os.path.exists(db) and os.path.samefile(db, source)):
            raise InputError(f"{source} is a database, which stores its own runs; leave out --db")
        asked = asdict(search) | {"seed": options.get("seed")} | _given(options, ("level", "n_clusters"))
        result = _run_again(source, method, parameters, asked | {"dry_run": dry_run})
        return result.at(min_size=cut.min_size) if cut.min_size else result
    chosen = registry.create(method, parameters, search.seed)
    items, graph = _read(source, reading, db)
    result = pipeline.finish(pipeline.prepare(items, search, [chosen], graph=graph), chosen)
    if db is not None and (os.path.exists(db) or not dry_run):
        from .database import Database

        with Database(db, read_only=dry_run) as opened:
            result = opened.store(result.at(**asdict(cut)), dry_run=dry_run)
        cut = Cut(min_size=cut.min_size)
    journal.discard(source)
    return result if cut == Cut() else result.at(**asdict(cut))


def _run_again(path: Any, method: Any, parameters: dict[str, Any], options: dict[str, Any]) -> Result:
    from .database import Database

    if taken := (options.keys() | {"method"}) & (parameters.keys() if method is None else set()):
        raise InputError(f"{min(taken)} is an option of the run; to set it as a parameter, name the method")
    with Database(path, read_only=options["dry_run"], lazy=True) as db:
        if method is not None:
            seed = db.info()["settings"].get("seed", 0) if options["seed"] is None else options["seed"]
            method, parameters = registry.create(method, parameters, seed), {}
        return db.cluster(method, **options, **parameters)


def compare(
    source: Any,
    methods: Any = None,
    *,
    truth: Any = None,
    truth_column: str | None = None,
    seeds: int = 3,
    **options: Any,
) -> Comparison:
    """Run several methods, parameter values and seeds on one neighbour search.

    Parameters
    ----------
    source : path or object
        Anything that `cluster` takes. A database is not changed.
    methods : str, class or instance, or a list of them, optional
        A string is a name or a sweep, such as "leiden:resolution=0.1,1". scikit-learn's "hdbscan" and
        "kmeans" serve as baselines. By default every installed method, and the baselines where they apply.
    truth : path, array or dict, optional
        True classes, which add Q and the other scores to each row.
    truth_column : str, optional
        The column or attribute of `truth` that holds them.
    seeds : int
        Runs of each method that takes a seed.
    **options
        `cluster`'s keywords for reading the source and for the neighbour search.

    Returns
    -------
    Comparison
        `rows` has each setting's scores, `labels` its clusters, and `failures` the errors of the others.

    Examples
    --------
    >>> import graphclust
    >>> from sklearn.datasets import make_blobs
    >>> vectors, classes = make_blobs(200, 32, centers=4, random_state=0)
    >>> found = graphclust.compare(vectors, ["auto", "kmeans:n_clusters=2,4"], truth=classes, seeds=1)
    >>> [(row["setting"], row["clusters"]) for row in found.rows]
    [('auto', 4), ('kmeans:n_clusters=2', 2), ('kmeans:n_clusters=4', 4)]
    """
    if unknown := options.keys() - {*_SEARCH, *_READING}:
        raise InputError(
            f"compare has no option {min(unknown)!r}; a method's parameter is written 'name:key=value'"
        )
    if not (isinstance(seeds, int) and seeds >= 1):
        raise InputError(f"seeds must be a whole number of at least 1; got {seeds!r}")
    search, reading = Search(**_given(options, _SEARCH)), _given(options, _READING)
    each = range(search.seed, search.seed + seeds)
    listed = list(methods) if isinstance(methods, list | tuple) else [] if methods is None else [methods]
    settings, broken = (comparison.expand(listed, each), []) if listed else comparison.everything(each)
    first_runs = [setting.runs[0] for setting in settings]
    prepared = graph = None
    if _is_stored(source, reading):
        from .database import Database

        with Database(source, read_only=True) as db:
            prepared = db.prepared(search, first_runs)
        items = prepared.items
    else:
        items, graph = _read(source, reading)
        journal.discard(source)
    classes, notes = (
        (None, [])
        if truth is None
        else comparison.true_classes(truth, truth_column, items.ids, items.has_ids)
    )
    if not listed:
        baselines, skipped = comparison.baselines_for(items, each)
        settings, notes = settings + baselines, notes + skipped
    prepared = prepared or pipeline.prepare(items, search, first_runs, graph=graph)
    done = comparison.compare(prepared, settings, search, classes)
    return replace(done, failures=broken + done.failures, notes=notes + done.notes)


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
    """Find each item's k nearest neighbours.

    Parameters
    ----------
    source : path or object
        Vectors or a matrix, in any form that `cluster` reads.
    k : int
    kind, metric, engine, device, scheduler, seed, **reading
        As for `cluster`.
    center : bool
        Rank by the cosine of the centred vectors, as `cluster` does.

    Returns
    -------
    Graph
        Its nodes are the input rows. `cluster` takes it as its source, and then does not search.

    Examples
    --------
    >>> import graphclust
    >>> graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1).indices.tolist()
    [1, 0, 1]
    """
    search = Search(metric, k, engine, device, scheduler, seed)
    prepared = pipeline.prepare(connectors.read(source, kind, **reading), search, center=center)
    journal.discard(source)
    return prepared.nodes.with_copies(prepared.graph, k)


def _given(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def _is_stored(source: Any, reading: dict[str, Any]) -> bool:
    """Whether the source is a database, which takes no reading options."""
    if not is_database(source):
        return False
    readers.Reading(**reading).refuse("a database", *_READING)
    return True


def _read(source: Any, reading: dict[str, Any], db: Any = None) -> tuple[Items, Graph | None]:
    """The items, read for the database `db` if any, and their neighbours if the source is a `Graph`."""
    graph = None
    if isinstance(source, Graph) and source.points is not None:
        source, reading, graph = source.vectors, {"kind": "vectors"} | reading, source
    elif isinstance(source, Graph):
        own = {"kind": source.metric} | ({"directed": source.directed} if source.metric == "graph" else {})
        source, reading = replace(source, weights=source.values).to_scipy(), own | reading
    if db is None:
        return connectors.read(source, **reading), graph
    from .database import read_for

    return read_for(db, source, reading), graph
