"""A clustering as a graph in Neo4j. A second export brings the first copy up to date, in place."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from ...core.clustering import Clustering
from ...core.errors import InputError
from ...export import edges as exported_edges
from ...export.tables import beside, flat, user_columns
from .reading import SUFFIXES
from .server import OWN, Server, checked_name, connected, quoted
from .writing import ASSIGN, NODE, properties, refuse_foreign, update

COPY = "graphclust_copy"  # on each node of a copy: "title/label", which tells it from all other nodes
RELATIONSHIP = "MATCH ()-[e]->() WHERE elementId(e) = row.element"


@dataclass
class _Part:
    """The nodes of one label, or the relationships of one type, as they should be."""

    name: str  # the label or type
    what: str  # for messages
    match: str  # finds, as `e`, those that an earlier export wrote
    values: pl.DataFrame


def export(
    clustering: Clustering,
    address: Any,
    *,
    label: str | None = None,
    edges: str | None = None,
    title: str | None = None,
    overwrite: bool = False,
) -> str:
    """Copy the items, the clusters and the edges that `edges` selects. Returns a note on what was written."""
    label = "Item" if label is None else checked_name(label)
    if label == "Cluster":
        raise InputError("the label 'Cluster' is that of the clusters; choose another for the items")
    items, copy = clustering.items, f"{title or 'graphclust'}/{label}"
    own = pl.DataFrame([items.ids.alias("id"), *properties(clustering, "cluster")])
    own = own if clustering.names else own.drop("cluster_name")
    if items.vectors is not None:
        own = own.with_columns(vector=pl.Series(items.vectors))
    members = beside(
        own,
        map(_storable, user_columns(clustering.items, bool(clustering.names))),
        (OWN, COPY, "cluster_name"),
    )
    clusters = pl.DataFrame({"id": clustering.labels}).group_by("id").len("size")
    clusters = clusters.filter(pl.col("id") >= 0).sort("id")
    if clustering.names:
        clusters = clusters.with_columns(name=pl.col("id").replace_strict(clustering.names, default=None))
    links = exported_edges.select(clustering, edges)[0]
    data = pl.DataFrame([_storable(column) for column in links.drop("source", "target")])
    data = beside(pl.DataFrame(), data, (OWN,))
    kind = "NEAR" if items.edges is None else "EDGE"

    def nodes(name: str, what: str, values: pl.DataFrame) -> _Part:
        return _Part(name, what, f"MATCH (e:{quoted(name)}) WHERE e.{COPY} = $copy", values)

    def relationships(name: str, values: pl.DataFrame) -> _Part:
        match = f"MATCH (a:{quoted(label)})-[e:{name}]->(b) WHERE a.{COPY} = $copy AND e.{OWN} IS NOT NULL"
        return _Part(name, f"{name} relationships", match, values)

    listed = pl.Series(clustering.labels >= 0)
    parts = [
        nodes(label, "items", members),
        nodes("Cluster", "clusters", clusters),
        relationships("IN_CLUSTER", own.filter(listed).select(confidence="cluster_confidence")),
        relationships(kind, data),
        relationships("EDGE" if kind == "NEAR" else "NEAR", data.clear()),  # of a library of the same title
    ]
    with connected(address) as server:
        for part in parts:
            earlier = server.rows(f"{part.match} UNWIND e.{OWN} AS k RETURN DISTINCT k", copy=copy)
            gone = {name for (name,) in earlier} - set(part.values.columns)
            runs = [
                name.removesuffix("_levels") for name in gone if name.endswith("_levels")
            ]  # of `annotate`
            gone -= {name + suffix for name in runs for suffix in SUFFIXES}
            part.values = part.values.hstack(
                [pl.Series(name, [None] * len(part.values)) for name in sorted(gone)]
            )
            if not overwrite:
                refuse_foreign(server, part.what, part.match, part.values.columns, copy=copy)
        (member, old_members), (cluster, old_clusters) = (
            _write_nodes(server, part, copy, overwrite) for part in parts[:2]
        )
        home = own["cluster"].filter(listed).replace_strict(clusters["id"], cluster, return_dtype=pl.String)
        ends = member.gather(links["source"]), member.gather(links["target"])
        for part, (a, b) in zip(
            parts[2:], [(member.filter(listed), home), ends, (member[:0], member[:0])], strict=True
        ):
            _write_relationships(server, part, copy, overwrite, a, b)
        kept = _remove(server, pl.concat([old_members, old_clusters]))
    note = f"copied {len(members):,} {label!r} nodes, {len(clusters):,} 'Cluster' nodes "
    note += f"and {len(data):,} {kind} relationships to Neo4j"
    return note + f"; {kept:,} nodes that left the library stay, for what others added to them" * bool(kept)


def _write_nodes(server: Server, part: _Part, copy: str, overwrite: bool) -> tuple[pl.Series, pl.Series]:
    """The element id of each row's node, and those of the copy's nodes that have no row."""
    found = _table(server, f"{part.match} RETURN toString(e.id), elementId(e)", ["id", "element"], copy)
    wanted = pl.DataFrame({"id": part.values["id"].cast(pl.String), "values": part.values.to_struct()})
    create = f"CREATE (e:{quoted(part.name)} {{{COPY}: $copy}})"
    return _merged(server, part.what, wanted, found, NODE, create, copy, overwrite)


def _write_relationships(
    server: Server, part: _Part, copy: str, overwrite: bool, a: pl.Series, b: pl.Series
) -> None:
    statement = f"{part.match} RETURN elementId(a), elementId(b), elementId(e) ORDER BY elementId(e)"
    found = _table(server, statement, ["a", "b", "element"], copy)
    wanted = pl.DataFrame({"a": a, "b": b, "values": part.values.to_struct()})
    create = f"""MATCH (a) WHERE elementId(a) = row.a MATCH (b) WHERE elementId(b) = row.b
        CREATE (a)-[e:{part.name}]->(b)"""
    old = _merged(server, part.what, wanted, found, RELATIONSHIP, create, copy, overwrite)[1]
    server.write(
        f"removals of {part.what}", f"{RELATIONSHIP} DELETE e RETURN [count(*)] AS list", old.to_frame()
    )


def _merged(
    server: Server,
    what: str,
    wanted: pl.DataFrame,
    found: pl.DataFrame,
    match: str,
    create: str,
    copy: str,
    overwrite: bool,
) -> tuple[pl.Series, pl.Series]:
    """Update the rows that were found, and create the others. Rows with equal keys pair off in order."""
    keys = found.columns[:-1]
    number = pl.int_range(pl.len()).over(keys).alias("number")
    rows = wanted.with_columns(number).join(
        found.with_columns(number), [*keys, "number"], "left", maintain_order="left"
    )
    new, names = rows["element"].is_null(), rows["values"].struct.fields
    update(server, f"changed {what}", match, rows.filter(~new), overwrite)
    statement = f"{create} {ASSIGN} RETURN collect([row.at, elementId(e)]) AS list"
    fresh = rows.with_row_index("at").filter(new).drop("number", "element")
    made = dict(server.write(f"new {what}", statement, fresh, names=names, copy=copy))
    elements = rows["element"].scatter(list(made), pl.Series(list(made.values()), dtype=pl.String))
    return elements, found["element"].filter(~found["element"].is_in(elements.implode()))


def _remove(server: Server, elements: pl.Series) -> int:
    """Delete nodes. Those to which others have added anything keep that and their id, and are counted."""
    statement = f"""{NODE} WITH e, size(labels(e)) > 1 OR EXISTS {{ (e)--() }}
            OR any(k IN keys(e) WHERE NOT k IN coalesce(e.{OWN}, []) + ['{OWN}', '{COPY}']) AS kept
        WITH e, kept, elementId(e) AS element, e.{OWN} AS names
        FOREACH (_ IN CASE WHEN kept THEN [] ELSE [1] END | DELETE e)
        RETURN collect(CASE WHEN kept THEN [element, names] END) AS list"""
    kept = server.write("removals of nodes", statement, elements.to_frame())
    rows = pl.DataFrame(kept, {"element": pl.String, "names": pl.List(pl.String)}, orient="row")
    for (names,), group in rows.group_by("names"):
        if cleared := {name: pl.Series([None] * len(group)) for name in names or () if name != "id"}:
            update(
                server,
                "cleared nodes",
                NODE,
                group.with_columns(values=pl.DataFrame(cleared).to_struct()),
                False,
            )
    return len(kept)


def _table(server: Server, statement: str, names: list[str], copy: str) -> pl.DataFrame:
    schema = dict.fromkeys(names, pl.String)
    parts = [
        pl.DataFrame(list(map(tuple, batch)), schema, orient="row")
        for batch in server.batches(statement, copy=copy)
    ]
    return pl.concat([pl.DataFrame(schema=schema), *parts])


def _storable(column: pl.Series) -> pl.Series:
    """The column in a type that a property can have; as text where there is none."""
    column = column.alias(column.name.replace("\0", "\ufffd"))
    nested = isinstance(column.dtype, pl.List | pl.Array)
    values = column.explode(empty_as_null=False, keep_nulls=False) if nested else column
    if values.dtype.is_integer():
        fits = values.cast(pl.Int64, strict=False).null_count() == values.null_count()
    else:
        fits = values.dtype.is_float() or values.dtype in (
            pl.Boolean,
            pl.String,
            pl.Date,
            pl.Datetime,
            pl.Time,
        )
    return column if fits and not (nested and values.has_nulls()) else flat(column).cast(pl.String)
