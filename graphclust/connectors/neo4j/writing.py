"""Clusters as properties of the user's own nodes. A property that graphclust did not write is left alone."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ...core.clustering import Clustering
from ...core.errors import InputError
from ...export.tables import labels_table
from ...readers import Reading
from ...readers.options import listed
from .reading import SUFFIXES, chosen_data, counted, id_property, located
from .server import OWN, Server, checked_name, connected, quoted

# Of the properties `$names`, those that the node or relationship `e` has from somebody else.
FOREIGN = f"[k IN $names WHERE e[k] IS NOT NULL AND NOT k IN coalesce(e.{OWN}, [])]"
# Set them to `row.values`, where a null removes one, and record which are now graphclust's.
ASSIGN = f"""SET e += row.values
    SET e.{OWN} = [k IN coalesce(e.{OWN}, []) WHERE NOT k IN $names] + [k IN $names WHERE e[k] IS NOT NULL]"""
NODE = "MATCH (e) WHERE elementId(e) = row.element"


def check_writable(address: Any, name: str, reading: Reading, overwrite: bool) -> None:
    """Refuse, before the work of clustering, what `annotate` would refuse after it."""
    names = [checked_name(name) + suffix for suffix in SUFFIXES[:3]]
    with connected(address) as server:
        vector = chosen_data(server, counted(server, reading.label)[0], reading)[0]
        if vector in names:
            raise InputError(f"the property {vector!r} holds the vectors; write to another")
        _checked(server, reading.label, reading.id_column, names, overwrite)


def annotate(
    clustering: Clustering,
    address: Any,
    name: str,
    *,
    label: str | None = None,
    id_column: str | None = None,
    overwrite: bool = False,
) -> str:
    """Set the property `name` and its companions on the nodes that have the items' ids. Returns a note."""
    values = properties(clustering, checked_name(name))
    with connected(address) as server:
        if not clustering.names:  # the property is only written to take back the names of an earlier run
            nodes = f"MATCH (e:{quoted(counted(server, label)[0])}) WHERE $name IN e.{OWN} RETURN 1 LIMIT 1"
            values = values if server.rows(nodes, name=values.columns[-1]) else values[:, :-1]
        label, key = _checked(server, label, id_column, values.columns, overwrite)
        rows = pl.DataFrame({"id": clustering.items.ids, "values": values.to_struct()})
        found = rows.join(located(server, label, key), "id", maintain_order="left").drop("id")
        if not len(found):
            raise InputError(f"no {label!r} node has the id of an item, such as {listed(rows['id'][:3])}")
        done = update(server, "nodes", f"{NODE} AND e:{quoted(label)}", found, overwrite)
    skipped = f"; {len(rows) - done:,} items have no node any more" * (done < len(rows))
    return f"wrote {listed(values.columns)} to {done:,} {label!r} nodes in Neo4j{skipped}"


def properties(clustering: Clustering, name: str) -> pl.DataFrame:
    """Each item's cluster, confidence, list of levels and cluster's name."""
    table = labels_table(clustering)
    parts = (
        table["cluster"],
        table["confidence"].cast(pl.Float64).round(4),
        pl.select(pl.concat_list(map(pl.Series, clustering.levels))).to_series(),
        table.get_column("name", default=pl.repeat(None, len(table), dtype=pl.String, eager=True)),
    )
    return pl.DataFrame({name + suffix: part for suffix, part in zip(SUFFIXES, parts, strict=True)})


def update(server: Server, what: str, match: str, rows: pl.DataFrame, overwrite: bool) -> int:
    """Give the `e` that `match` finds for each row its `values`, and return how many were found."""
    names = rows["values"].struct.fields
    statement = f"""{match} WITH e, row, $overwrite OR {FOREIGN} = [] AS free
        FOREACH (_ IN CASE WHEN free THEN [1] ELSE [] END | {ASSIGN}) RETURN collect(free) AS list"""
    free = server.write(what, statement, rows.select("element", "values"), names=names, overwrite=overwrite)
    if not all(free):
        server.written[what] = sum(free), len(rows)
        raise InputError(
            f"meanwhile, somebody else set one of {listed(names)} on {free.count(False):,} {what}"
        )
    return len(free)


def refuse_foreign(server: Server, what: str, match: str, names: Sequence[str], **parameters: Any) -> None:
    """Refuse to write `names` if any `e` that `match` finds has one of them from somebody else."""
    statement = f"{match} UNWIND {FOREIGN} AS k RETURN k, count(*) ORDER BY k LIMIT 1"
    for name, count in server.rows(statement, names=list(names), **parameters):
        raise InputError(
            f"{count:,} {what} have a property {name!r} that graphclust did not write; "
            "--overwrite replaces it"
        )


def _checked(
    server: Server, label: str | None, id_column: str | None, names: Sequence[str], overwrite: bool
) -> tuple[str, str | None]:
    """The label and the id property of nodes to which `names` may be written."""
    label = counted(server, label)[0]
    key = id_property(server, label, id_column)
    if taken := {key, OWN}.intersection(names):
        raise InputError(
            f"the property {taken.pop()!r} holds the ids or graphclust's record; write to another"
        )
    if not overwrite:
        refuse_foreign(server, f"{label!r} nodes", f"MATCH (e:{quoted(label)})", names)
    return label, key
