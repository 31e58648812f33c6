"""A drawing as GraphML or GEXF 1.3. Each line of the file is one row of a Polars expression."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import polars as pl

from .. import progress
from .._utils.escapes import to_xml
from .tables import flat
from .views import Drawing

ROWS = 1 << 18  # written at a time
Piece = str | pl.Expr


def write_graphml(drawing: Drawing, path: Path) -> None:
    """Write a GraphML file.

    Parameters
    ----------
    drawing : Drawing
    path : Path

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from pathlib import Path
    >>> from graphclust.export import gephi, views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> gephi.write_graphml(views.items(result), Path("out.graphml"))
    >>> len(nx.read_graphml("out.graphml"))
    8
    """
    ids, nodes, edges = _prepared(drawing)
    nodes = nodes.hstack(_style(drawing))
    # Gephi knows the drawing's attributes by their ids. Other ids avoid d3 and d7, which it takes for labels.
    node_keys = {
        name: name if name in drawing.style.columns else f"n{i}" for i, name in enumerate(nodes.columns)
    }
    edge_keys = {name: name if name == "weight" else f"e{i}" for i, name in enumerate(edges.columns)}

    def keys(part: str, table: pl.DataFrame, named: dict[str, str]) -> str:
        return "".join(
            f'<key id="{named[name]}" for="{part}" attr.name="{_text(name)}"'
            f' attr.type="{_type(dtype, "int")}"/>\n'
            for name, dtype in table.schema.items()
        )

    def data(table: pl.DataFrame, named: dict[str, str]) -> list[Piece]:
        return [f'<data key="{named[column.name]}">' + _value(column) + "</data>" for column in table]

    with open(path, "wb") as file:
        _put(
            file,
            '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n',
        )
        _put(file, keys("node", nodes, node_keys) + keys("edge", edges, edge_keys))
        _put(file, f'<graph edgedefault="{_direction(drawing)}">\n')
        _lines(
            file, nodes, {"id": ids}, ['<node id="', pl.col("id"), '">', *data(nodes, node_keys), "</node>"]
        )
        _edge_lines(file, drawing, ids, edges, [">", *data(edges, edge_keys), "</edge>"])
        _put(file, "</graph>\n</graphml>\n")


def write_gexf(drawing: Drawing, path: Path) -> None:
    """Write a GEXF 1.3 file.

    Parameters
    ----------
    drawing : Drawing
    path : Path

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from pathlib import Path
    >>> from graphclust.export import gephi, views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> gephi.write_gexf(views.items(result), Path("out.gexf"))
    >>> len(nx.read_gexf("out.gexf"))
    8
    """
    ids, nodes, edges = _prepared(drawing)
    edge_data = edges.drop("weight", "label", strict=False)

    def attributes(part: str, table: pl.DataFrame) -> str:
        # With ids that are numbers, every parser names an attribute by its title.
        declared = "".join(
            f'<attribute id="{i}" title="{_text(name)}" type="{_type(dtype, "integer")}"/>\n'
            for i, (name, dtype) in enumerate(table.schema.items())
        )
        return f'<attributes class="{part}">\n{declared}</attributes>\n' if declared else ""

    def data(table: pl.DataFrame) -> list[Piece]:
        values = [f'<attvalue for="{i}" value="' + _value(column) + '"/>' for i, column in enumerate(table)]
        return ["<attvalues>", *values, "</attvalues>"] if values else []

    def tag(name: str, **sources: str) -> list[Piece]:
        return [
            f"<viz:{name}",
            *(f' {key}="' + _value(style[source]) + '"' for key, source in sources.items()),
            "/>",
        ]

    style = _style(drawing)
    node: list[Piece] = ['<node id="', pl.col("id"), '" label="', _value(style["label"]), '">', *data(nodes)]
    node += [*tag("color", r="r", g="g", b="b"), *tag("position", x="x", y="y"), *tag("size", value="size")]
    edge: list[Piece] = [' id="', pl.col("id"), '"']
    edge += [
        f' {name}="' + _value(edges[name]) + '"' for name in ("weight", "label") if name in edges.columns
    ]
    edge += [">", *data(edge_data), "</edge>"] if edge_data.width else ["/>"]
    with open(path, "wb") as file:
        _put(file, '<?xml version="1.0" encoding="UTF-8"?>\n')
        _put(file, '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">\n')
        _put(
            file,
            f'<meta><creator>graphclust</creator></meta>\n<graph defaultedgetype="{_direction(drawing)}">\n',
        )
        _put(file, attributes("node", nodes) + attributes("edge", edge_data) + "<nodes>\n")
        _lines(file, nodes.hstack(style), {"id": ids}, [*node, "</node>"])
        _put(file, "</nodes>\n<edges>\n")
        _edge_lines(file, drawing, ids, edges, edge)
        _put(file, "</edges>\n</graph>\n</gexf>\n")


def _prepared(drawing: Drawing) -> tuple[pl.Series, pl.DataFrame, pl.DataFrame]:
    """The ids, and the data of nodes and of edges, ready to be spelled."""
    nodes = _escaped(drawing.nodes)
    return nodes["id"], nodes.drop("id"), _escaped(drawing.edges.drop("source", "target"))


def _style(drawing: Drawing) -> pl.DataFrame:
    """The style, with sizes that are nearly equal made equal.

    Gephi's import magnifies a drawing until its sizes span 4 to 100, which would leave such nodes as specks.
    """
    size = pl.col("size")
    even = pl.when(size.min() > 0.8 * size.max()).then(size.min()).otherwise(size)
    return _escaped(drawing.style.with_columns(size=even))


def _escaped(table: pl.DataFrame) -> pl.DataFrame:
    """Text escaped, NaN missing, and whatever XML has no type for as text."""
    made = {}
    for column in map(flat, table):
        if column.dtype.is_float():
            column = column.fill_nan(None)
        elif column.dtype.is_integer() and column.cast(pl.Int64, strict=False).count() < column.count():
            column = column.cast(pl.String)
        elif column.dtype == pl.String:
            column = pl.select(to_xml(pl.lit(column))).to_series().alias(column.name)
        made[column.name] = column
    return pl.DataFrame(made)


def _value(column: pl.Series) -> pl.Expr:
    """The column as Java reads it. Where it is null, so is any text that it is added to."""
    value = pl.col(_key(column.name)).cast(pl.String)
    return (
        value.str.replace("inf", "Infinity")
        if column.dtype.is_float() and column.is_infinite().any()
        else value
    )


def _key(name: str) -> str:
    """A data column's name in expressions, where it cannot clash with `id`, `source` or `target`."""
    return f"data {name}"


def _type(dtype: pl.DataType, small: str) -> str:
    if dtype.is_integer():
        return small if dtype == pl.UInt8 else "long"
    return "double" if dtype.is_float() else "boolean" if dtype == pl.Boolean else "string"


def _edge_lines(
    file: IO[bytes], drawing: Drawing, ids: pl.Series, edges: pl.DataFrame, rest: list[Piece]
) -> None:
    ends = {end: drawing.edges[end] for end in ("source", "target")}
    source, target = (pl.lit(ids).gather(pl.col(end)) for end in ends)
    numbered = ends | {"id": pl.int_range(len(edges), eager=True)}
    _lines(file, edges, numbered, ['<edge source="', source, '" target="', target, '"', *rest])


def _lines(file: IO[bytes], table: pl.DataFrame, own: dict[str, pl.Series], pieces: Sequence[Piece]) -> None:
    table = pl.DataFrame({_key(column.name): column for column in table} | own)
    line = pl.concat_str(
        [pl.lit(piece) if isinstance(piece, str) else piece for piece in pieces], ignore_nulls=True
    )
    with progress.step("Writing", len(table)) as advance:
        for part in table.iter_slices(ROWS):
            part.select(line).write_csv(file, include_header=False, quote_style="never")
            advance(len(part))


def _put(file: IO[bytes], text: str) -> None:
    file.write(text.encode())
    file.flush()


def _text(text: str) -> str:
    return pl.select(to_xml(pl.lit(text))).item()


def _direction(drawing: Drawing) -> str:
    return "directed" if drawing.directed else "undirected"
