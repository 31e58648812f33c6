"""Writing a whole file, and bringing the pages of a large one up to date for Cypher.

LadybugDB takes longer to load vectors and edges than clustering them does, and writes whole tables again
after a small change. So a large file gets those, and its later commits, into its pages only for a query.
"""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from ..schema import CHAINED, Patch, encode_meta, revision_in, schema_in
from ..state import State
from . import snapshot, tables
from .engine import Engine
from .files import seal
from .files.access import check_room
from .files.seal import Seal
from .snapshot import Snapshot

LARGE = 1 << 27  # bytes of tables from which a file is a chain
MOST_BYTES, MOST_PARTS = 1 << 25, 200  # of commits behind a snapshot, which every opening replays


def is_large(state: State) -> bool:
    return _size(state) >= LARGE and len(state) > 0


def is_long(commits: Sequence[Seal]) -> bool:
    """Whether these parts of a chain cost more to replay than a new snapshot would to write."""
    return len(commits) > MOST_PARTS or sum(part.size for part in commits) > MOST_BYTES


def write(state: State, revision: str, path: Path) -> None:
    """A new file with this state."""
    check_room(path, _size(state))
    if not is_large(state):
        return _write_pages(state, tables.all_tables(state), {"revision": revision}, path)
    frames = dict(tables.all_tables(state, bulk=False))
    _write_pages(state, frames.items(), {"revision": revision, "format": CHAINED, "unloaded": True}, path)
    seal.apply(path, chained=True)
    frames["Meta"] = _with(frames["Meta"], {"revision": revision})
    seal.append(path, snapshot.encode(state, frames))


def catch_up(stored: Snapshot, commits: Sequence[Patch], revision: str, name: Path, pages: Path) -> None:
    """Give a copy of a chain's pages all that it lacks of the latest revision."""
    state = stored.state(commits)
    with closing(Engine(pages, name)) as engine:
        meta = engine.meta()
    if meta["unloaded"]:
        pages.unlink()
        check_room(pages, _size(state))
        return _write_pages(
            state,
            tables.all_tables(state),
            {"revision": revision, "format": CHAINED, "unloaded": False},
            pages,
        )
    starts = [revision_in(patch["Meta"][0]) for patch in commits]
    with closing(Engine(pages, name, room=_size(state))) as engine:
        for patch in commits[starts.index(meta["revision"]) :]:
            engine.apply(schema_in(meta), patch)
        engine.checkpoint()


def _write_pages(state: State, frames: Iterable[tuple[str, pl.DataFrame]], meta: dict, path: Path) -> None:
    stamped = ((name, _with(frame, meta) if name == "Meta" else frame) for name, frame in frames)
    with closing(Engine(path, room=_size(state))) as engine:
        engine.create(tables.schema_of(state, bulk=not meta.get("unloaded")), stamped)


def _with(meta: pl.DataFrame, values: dict) -> pl.DataFrame:
    return meta.filter(~pl.col("key").is_in(list(values))).vstack(encode_meta(values))


def _size(state: State) -> int:
    """About the bytes of a state's tables, for which its geometry need not be read."""
    arcs = len(state) * (state.run.settings.get("k") or 0) if state.edges is None else 2 * len(state.edges)
    size = state.items.estimated_size() + (0 if state.edges is None else 2 * state.edges.estimated_size())
    return (
        int(size)
        + 4 * len(state) * (state.facts.dim or 0)
        + 40 * arcs * (1 + (state.facts.linked is not None))
    )
