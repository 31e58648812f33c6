"""The tables of a database, and of its dump, in each format. Later releases must go on reading them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ..core.errors import DatabaseError

FORMAT = 2  # of the tables
CHAINED = 3  # what the pages of a large file say, which are not whole without the parts behind them


@dataclass(frozen=True)
class Table:
    """A node table, whose first column is its key, or an edge table, which starts with `from` and `to`."""

    name: str
    columns: Mapping[str, str]  # Cypher types by property
    ends: tuple[str, str] | None = None
    mutable: tuple[str, ...] = ()  # what a patch may change in a node; an edge is deleted and made again

    @property
    def key(self) -> str:
        return next(iter(self.columns))

    @property
    def identity(self) -> list[str]:
        """The columns that tell rows apart."""
        return (
            [name for name in ("from", "to", "number") if name in self.columns] if self.ends else [self.key]
        )

    def definition(self) -> str:
        properties = [f"`{name}` {kind}" for name, kind in self.columns.items()]
        if self.ends is None:
            return f"CREATE NODE TABLE {self.name}({', '.join(properties)}, PRIMARY KEY({self.key}))"
        ends = "FROM {} TO {}".format(*self.ends)
        return f"CREATE REL TABLE {self.name}({', '.join([ends, *properties[2:]])})"


Schema = dict[str, Table]
Patch = dict[str, tuple[pl.DataFrame, pl.DataFrame]]  # for each table, the rows that go and those that come
KEYS = {"Item": "seq", "Cluster": "id", "Branch": "id"}
META = Table("Meta", {"key": "STRING", "value": "STRING"}, mutable=("value",))
ITEM = {
    "seq": "INT64",
    "id": "STRING",
    "source": "STRING",
    "anchor": "STRING",
    "tagged": "BOOL",
    "layout_x": "DOUBLE",
    "layout_y": "DOUBLE",
}
EDGE = {"from": "INT64", "to": "INT64", "number": "INT64", "weight": "DOUBLE"}
RUN = {"id": "INT64"} | dict.fromkeys(
    ["command", "method", "parameters", "files", "state", "settings", "version", "time"], "STRING"
)
BRANCH = dict.fromkeys(["id", "first_level", "last_level", "size"], "INT64")
GRAPHS = ("NEAR", "LINKED")
TREE = ("Branch", "IN_BRANCH", "PART_OF")


def schema(
    dim: int | None, item_columns: Mapping[str, str], edge_columns: Mapping[str, str], version: int = FORMAT
) -> Schema:
    """Every table, node tables first, given the Cypher types of the user's own properties."""
    ends = {"from": "INT64", "to": "INT64"}
    arcs = ends | {"weight": "FLOAT", "strength": "FLOAT"}
    member = ends | {"confidence": "FLOAT", "found": "INT64", "representative": "INT64"}
    item = ITEM | dict(item_columns) | ({"vector": f"FLOAT[{dim}]"} if dim else {})
    cluster = {"id": "INT64", "name": "STRING", "size": "INT64"} | ({"hidden": "BOOL"} if version > 1 else {})
    items = "Item", "Item"
    tables = [
        META,
        Table("Run", RUN),
        Table("Item", item, mutable=("anchor", "tagged")),
        Table("Cluster", cluster, mutable=tuple(cluster)[1:]),
        Table("Branch", BRANCH, mutable=("last_level", "size")),
        Table("IN_CLUSTER", member | ({"provisional": "BOOL"} if version > 1 else {}), ("Item", "Cluster")),
        Table("IN_BRANCH", ends, ("Item", "Branch")),
        Table("PART_OF", ends, ("Branch", "Branch")),
        Table("NEAR", arcs, items),
        Table("LINKED", arcs, items),
        Table("EDGE", EDGE | dict(edge_columns), items),
        Table("SAME", ends | {"number": "INT64"}, items),
        Table("DIFFERENT", ends | {"number": "INT64"}, items),
    ]
    return {table.name: table for table in tables if version > 1 or table.name not in TREE}


def schema_in(meta: dict) -> Schema:
    """The schema that a Meta table describes."""
    return schema(meta["dim"], meta["item_types"], meta["edge_types"], meta["format"])


def revision_in(rows: pl.DataFrame) -> str:
    """The revision that these rows of the Meta table name."""
    return json.loads(rows.filter(key="revision")["value"].item())


def encode_meta(values: Mapping[str, object]) -> pl.DataFrame:
    return pl.DataFrame({"key": list(values), "value": [json.dumps(value) for value in values.values()]})


def decode_meta(rows: pl.DataFrame, where: object) -> dict:
    """The Meta table's values, if this release reads their format."""
    values = dict(rows.select("key", "value").iter_rows())
    if values.get("application") != '"graphclust"' or not str(values.get("format")).isdigit():
        raise DatabaseError(f"{where} is not a graphclust database")
    if int(values["format"]) > CHAINED:
        raise DatabaseError(
            f"{where} has format {values['format']}, which is newer than the format {CHAINED} that this "
            "release reads; upgrade graphclust"
        )
    return {key: json.loads(value) for key, value in values.items()}
