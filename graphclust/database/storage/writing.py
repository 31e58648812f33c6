"""Writing a whole file, and bringing the pages of a large one up to date for Cypher.

LadybugDB takes a microsecond to load an edge, and writes whole tables again after a small change. So a large
file gets its neighbour edges and its later commits into the pages only when a query needs them.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from ..schema import CHAINED, GRAPHS, Patch, encode_meta, revision_in, schema_in
from ..state import State
from . import snapshot, tables
from .engine import Engine
from .files import seal
from .files.access import check_room
from .files.seal import Seal
from .snapshot import Snapshot

LARGE = 1 << 27  # bytes of tables from which a file is a chain
MOST_BYTES, MOST_PARTS = 1 << 26, 200  # of commits behind a snapshot, which every opening replays


def is_large(state: State) -> bool:
    return _size(state) >= LARGE and len(state) > 0


def is_long(commits: Sequence[Seal]) -> bool:
    """Whether these parts of a chain cost more to replay than a new snapshot would to write."""
    return len(commits) > MOST_PARTS or sum(part.size for part in commits) > MOST_BYTES


def write(state: State, revision: str, path: Path) -> None:
    """A new file with this state."""
    check_room(path, size := _size(state))
    large = is_large(state)
    frames = dict(tables.all_tables(state, graphs=not large))
    frames["Meta"] = own = frames["Meta"].vstack(encode_meta({"revision": revision}))
    if large:
        own = own.filter(pl.col("key") != "format").vstack(encode_meta({"format": CHAINED, "unloaded": True}))
    with closing(Engine(path, room=size)) as engine:
        engine.create(tables.schema_of(state), (frames | {"Meta": own}).items())
    if large:
        seal.apply(path, chained=True)
        seal.append(path, snapshot.encode(state, frames))


def catch_up(stored: Snapshot, commits: Sequence[Patch], name: Path, pages: Path) -> None:
    """Give a copy of a chain's pages the edges and the commits that it lacks."""
    first = stored.state([])
    with closing(Engine(pages, name, room=_size(first))) as engine:
        meta = engine.meta()
        schema = schema_in(meta)
        if meta["unloaded"]:
            engine.fill(schema, ((graph, tables.table(first, graph)) for graph in GRAPHS))
            engine.apply(
                schema, {"Meta": (encode_meta({"unloaded": True}), encode_meta({"unloaded": False}))}
            )
        starts = [*(revision_in(patch["Meta"][0]) for patch in commits), meta["revision"]]
        for patch in commits[starts.index(meta["revision"]) :]:
            engine.apply(schema, patch)
        engine.checkpoint()


def _size(state: State) -> int:
    """About the bytes of a state's tables, for which its geometry need not be read."""
    arcs = len(state) * (state.run.settings.get("k") or 0) if state.edges is None else 2 * len(state.edges)
    size = state.items.estimated_size() + (0 if state.edges is None else 2 * state.edges.estimated_size())
    return (
        int(size)
        + 4 * len(state) * (state.facts.dim or 0)
        + 40 * arcs * (1 + (state.facts.linked is not None))
    )
