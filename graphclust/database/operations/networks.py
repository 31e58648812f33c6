"""Adding edges and nodes to a stored network."""

from dataclasses import replace

import numpy as np
import polars as pl

from ... import neighbors
from ...core.errors import InputError
from ...core.items import Edges, Items
from ...core.nodes import Nodes
from ...export.summary import counted
from ..geometry import Lists
from ..state import State
from . import recluster
from .growth import RENEW, MakeMethod
from .intake import appended, subset, with_edges


def add(state: State, items: Items, make: MakeMethod, copies: bool) -> tuple[State, list[str], np.ndarray]:
    """As `growth.add`. Stored nodes keep their columns, and a stored edge is added again only as a copy."""
    directed, before = state.graph.directed, len(state)
    if items.vectors is not None or (items.edges is not None and items.edges.directed != directed):
        raise InputError(f"the database holds {'a ' if directed else 'an un'}directed network; add the like")
    rows = state.find(items.ids).copy()
    unknown = np.flatnonzero(rows < 0)
    rows[unknown] = before + np.arange(len(unknown))
    new = appended(state, replace(subset(items, unknown), edges=None)) if len(unknown) else state
    ends, notes = np.zeros((2, 0), np.int64), []
    if (given := items.edges) is not None:
        fresh = np.arange(len(given.weights)) if copies else _not_stored(state, given, rows)
        own = None if given.columns is None else given.columns[fresh]
        edges = Edges(given.sources[fresh], given.targets[fresh], given.weights[fresh], directed, own)
        new = with_edges(new, edges, new.seq[rows]) if len(fresh) else new
        ends, notes = rows[[edges.sources, edges.targets]], [f"{counted(len(fresh), 'edge')} added"]
        if skipped := len(given.weights) - len(fresh):
            notes.append(
                f"{counted(skipped, 'edge')} skipped, being stored already; --copies adds them again"
            )
    if new is state:
        return state, notes, rows
    everything = new.bare_items().edges
    assert everything is not None
    graph = replace(neighbors.from_edges(len(new), everything), space=state.graph.space)
    share = max(len(unknown) / len(new), ends.shape[1] / max(len(everything.weights), 1))
    new = new.with_geometry(nodes=Nodes.identity(len(new)), near=Lists.of(graph))
    new = new.with_facts(drift=state.facts.drift + int(np.ceil(share * len(new))))
    if new.facts.drift > RENEW * new.facts.fitted:
        return recluster.run_again(new, make(), "add"), notes, rows
    arcs = np.concatenate([ends, ends[::-1]], axis=1)
    sources, targets = arcs[:, arcs[0] < before]
    return recluster.insert(new, make(), np.arange(before, len(new)), (sources, targets)), notes, rows


def _not_stored(state: State, given: Edges, rows: np.ndarray) -> np.ndarray:
    """The given edges, less one for each stored edge of the same ends and weight."""

    def numbered(edges: Edges, rows: np.ndarray) -> pl.DataFrame:
        ends = rows[[edges.sources, edges.targets]]
        a, b = ends if edges.directed else np.sort(ends, axis=0)
        table = pl.DataFrame({"a": a, "b": b, "weight": edges.weights.astype(float)})
        return table.with_columns(copy=pl.int_range(pl.len()).over(table.columns))

    stored = state.bare_items().edges
    assert stored is not None
    mine, theirs = numbered(stored, np.arange(len(state))), numbered(given, rows)
    return theirs.with_row_index().join(mine, mine.columns, "anti", maintain_order="left")["index"].to_numpy()
