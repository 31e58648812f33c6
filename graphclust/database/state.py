"""All that a database holds, in memory. A command makes a new state, and only the difference is written."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from ..constraints.corrections import own_representatives
from ..core.clustering import Assignment
from ..core.errors import InputError
from ..core.graph import Graph
from ..core.hierarchy import Hierarchy
from ..core.items import Edges, Items, Kind, row_ids
from ..core.nodes import Nodes
from ..export.summary import counted
from ..methods.result import Result
from ..readers import respell
from ..readers.options import listed
from . import columns
from .geometry import Geometry, Lists, Vectors, no_arcs
from .runs import Run
from .schema import ITEM

T = TypeVar("T")
_DTYPES = {"INT64": pl.Int64, "STRING": pl.String, "BOOL": pl.Boolean, "DOUBLE": pl.Float64}
CORRECTIONS = {"kind": pl.String, "from": pl.Int64, "to": pl.Int64, "number": pl.Int64}


def no_rows(types: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame(schema={name: _DTYPES[kind] for name, kind in types.items()})


@dataclass(frozen=True)
class Facts:
    """What the Meta table says about the whole database."""

    kind: Kind = "vectors"
    has_ids: bool = False
    item_columns: dict[str, str] = field(default_factory=dict)  # property by the user's column name
    edge_columns: dict[str, str] = field(default_factory=dict)
    coordinates: list[str] = field(default_factory=list)  # see `Items`
    source_column: str | None = None  # see `Items`; "" until a choice is made, and None in format 1
    name_column: str | None = None
    text_column: str | None = None
    model: str | None = None
    photos: str = ""  # of all that were ever searched, so that `add` passes over them
    next_seq: int = 0
    next_cluster: int = 0
    next_correction: int = 1
    fitted: int = 0  # items when the space was last fitted
    drift: int = 0  # items added or removed since
    by_count: bool = False  # see `Clustering`
    # These describe a state's deferred parts, and are set with them.
    dim: int | None = None
    near: dict[str, Any] = field(default_factory=lambda: _described(no_arcs(0)))
    linked: dict[str, Any] | None = None
    levels: dict[str, Any] | None = None


class Deferred(Generic[T]):
    """A large part of a state, which is read from the file on first use."""

    def __init__(self, read: Callable[[], T]) -> None:
        self._read = read

    @classmethod
    def of(cls, value: T) -> "Deferred[T]":
        known = cls(lambda: value)
        known.value = value
        return known

    @property
    def is_read(self) -> bool:
        return "value" in vars(self)

    @cached_property
    def value(self) -> T:
        value = self._read()
        del self._read
        return value


@dataclass(frozen=True, eq=False)
class State(Assignment):
    """Arrays are per item, in order of arrival, which is the order of `seq`. A label of -1 is none yet."""

    facts: Facts = field(default_factory=Facts)
    items: pl.DataFrame = field(default_factory=lambda: no_rows(ITEM))  # the Item table, less the vectors
    edges: pl.DataFrame | None = None  # the EDGE table
    geometry: Deferred[Geometry] = field(default_factory=lambda: Deferred(Geometry))
    hierarchy: Deferred[Hierarchy | None] = field(default_factory=lambda: Deferred(lambda: None))
    found: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # labels before corrections
    provisional: np.ndarray = field(default_factory=lambda: np.zeros(0, np.bool_))  # see `assignment`
    corrections: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=CORRECTIONS))
    runs: tuple[Run, ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    @property
    def seq(self) -> np.ndarray:
        return self.items["seq"].to_numpy()

    @property
    def ids(self) -> pl.Series:
        return self.items["id"]

    @property
    def run(self) -> Run:
        """The run whose method and settings new items get."""
        return self.runs[-1] if self.runs else Run()

    @property
    def vectors(self) -> Vectors | None:
        return self.geometry.value.vectors

    @property
    def nodes(self) -> Nodes:
        return self.geometry.value.nodes

    @property
    def near(self) -> Lists:
        return self.geometry.value.near

    @property
    def linked(self) -> Lists | None:
        return self.geometry.value.linked

    @property
    def graph(self) -> Graph:
        """All the lists and vectors, which this reads into memory. `subgraph` reads a part."""
        return self.geometry.value.graph

    def subgraph(self, rows: np.ndarray) -> Graph:
        return self.geometry.value.subgraph(rows)

    @property
    def tree(self) -> Hierarchy | None:
        """The method's levels, of which `found` is the chosen one. Format 1 has none."""
        return self.hierarchy.value

    def read_all(self) -> "State":
        """The same state, with its deferred parts read now."""
        _ = self.graph, self.tree
        return self

    def with_facts(self, **facts: Any) -> "State":
        return replace(self, facts=replace(self.facts, **facts))

    def with_geometry(self, **parts: Any) -> "State":
        if all(getattr(self.geometry.value, name) is part for name, part in parts.items()):
            return self
        new = replace(self.geometry.value, **parts)
        return replace(self, geometry=Deferred.of(new)).with_facts(
            dim=None if new.vectors is None else new.vectors.base.shape[1],
            near=_described(new.near.base),
            linked=None if new.linked is None else _described(new.linked.base),
        )

    def with_tree(self, tree: Hierarchy | None) -> "State":
        levels = None if tree is None else {"chosen": tree.level, "support": list(tree.support)}
        return replace(self, hierarchy=Deferred.of(tree)).with_facts(levels=levels)

    def find(self, ids: pl.Series) -> np.ndarray:
        """The row of each id, or -1."""
        known = self.ids.is_in(ids.implode()).arg_true()
        rows = ids.replace_strict(self.ids.gather(known), known, default=-1, return_dtype=pl.Int64)
        return rows.to_numpy()

    def rows(self, ids: Iterable[Any]) -> np.ndarray:
        """The row of each id; an unknown one is refused."""
        wanted = (
            ids.cast(pl.String)
            if isinstance(ids, pl.Series)
            else pl.Series(list(map(str, ids)), dtype=pl.String)
        )
        rows = self.find(wanted)
        if (rows < 0).any():
            rows = self.find(respell(wanted, self.ids))
        if (rows < 0).any():
            raise InputError(f"the database has no item {listed(wanted.filter(rows < 0))}")
        return rows

    def cluster_id(self, cluster: Any) -> int:
        """The id of a cluster, given that id or its name. A number is a name only where it is no id."""
        if str(cluster).isdecimal() and (self.labels == int(cluster)).any():
            return int(cluster)
        if isinstance(cluster, str):
            spelled = self.spelled(cluster)
            for number, name in self.names.items():
                if name == spelled:
                    return number
        close = difflib.get_close_matches(str(cluster).title(), self.names.values())
        hint = f"; did you mean {listed(close)}?" if close else ""
        raise InputError(f"the database has no cluster {str(cluster)!r}{hint}")

    def spelled(self, name: str) -> str:
        """A name as it is in use already, where it differs only in what does not show."""
        return respell(pl.Series([name]), pl.Series(list(self.names.values()), dtype=pl.String)).item()

    def title(self, cluster: int) -> str:
        """A cluster as a message names it."""
        name = repr(self.names[cluster]) if cluster in self.names else f"cluster {cluster}"
        return f"{name} of {counted(int(np.count_nonzero(self.labels == cluster)), 'item')}"

    def pairs(self, kind: str) -> np.ndarray:
        """The rows (m, 2) that corrections of this kind link."""
        return np.searchsorted(self.seq, self.corrections.filter(kind=kind).select("from", "to").to_numpy())

    def bare_items(self) -> Items:
        """The items as a method is given them: without sources, tags or columns."""
        edges = matrix = None
        if self.edges is not None:
            ends = (
                np.searchsorted(self.seq, self.edges[end].to_numpy()).astype(np.int32)
                for end in ("from", "to")
            )
            own = columns.shown(self.edges, self.facts.edge_columns)
            edges = Edges(next(ends), next(ends), self.edges["weight"].to_numpy(), self.graph.directed, own)
        elif self.facts.kind != "vectors":
            matrix = replace(self.graph, weights=self.graph.values).to_scipy()
        has_ids = self.facts.has_ids or not self.ids.equals(row_ids(len(self)))
        vectors = None if self.vectors is None else self.vectors.whole
        return Items(self.facts.kind, self.ids, vectors, matrix, edges, has_ids)

    def full_items(self) -> Items:
        return self.described(self.bare_items())

    def described(self, items: Items) -> Items:
        """These items, which are all that the state holds, with their sources, tags and columns."""
        sources, tags = self.items["source"], self.items["anchor"].set(~self.items["tagged"], None)
        layout = self.items.select("layout_x", "layout_y")
        return replace(
            items,
            sources=sources if sources.count() else None,
            names=tags if tags.count() else None,
            columns=columns.shown(self.items, self.facts.item_columns),
            positions=layout.to_numpy() if layout["layout_x"].count() else None,
            text_column=self.facts.text_column,
            model=self.facts.model,
        )

    def result(self, notes: tuple[str, ...] = ()) -> Result:
        """A copy of the clustering, so that nothing done to it reaches the database."""
        run = self.run
        return Result(
            items=self.full_items(),
            labels=self.labels.copy(),
            confidence=self.confidence.copy(),
            nodes=self.nodes,
            node_graph=self.geometry.value.over_nodes[0],
            node_linked=self.geometry.value.over_nodes[1],
            representatives=own_representatives(self.labels, self.representatives),
            method=run.method,
            parameters=dict(run.parameters),
            state=run.state,
            settings=run.settings | {"metric": self.graph.metric},
            names=dict(self.names),
            notes=notes,
            hidden=self.hidden,
            same=self.pairs("same"),
            different=self.pairs("different"),
            tree=self.tree,
            by_count=self.facts.by_count,
        )


def _described(graph: Graph) -> dict[str, Any]:
    return {"space": graph.space.to_json(), "directed": bool(graph.directed)}
