"""The options that say how to read SOURCE. They are the keywords of `readers.read`."""

from typing import Annotated

from typer import Option

from .groups import option_group


def _reading(
    kind: Annotated[str | None, Option(help="vectors, distance, affinity or graph.")] = None,
    id_column: Annotated[str | None, Option(help="The column of item ids, or none.")] = None,
    vector_column: Annotated[
        str | None,
        Option(help="A list column or array's key; or coordinates, as a,b,c or first:last or 'f*'."),
    ] = None,
    source_column: Annotated[
        str | None, Option(help="The column of each item's photo, whose items stay apart; or none.")
    ] = None,
    name_column: Annotated[
        str | None, Option(help="The column of existing name tags, if there is one.")
    ] = None,
    text_column: Annotated[
        str | None, Option(help="The column of texts, which give keywords, and vectors if there are none.")
    ] = None,
    model: Annotated[
        str | None, Option(help="What embeds texts or faces, by hub name or path; or what made the vectors.")
    ] = None,
    weight_column: Annotated[str | None, Option(help="The edge attribute to weigh by, or none.")] = None,
    directed: Annotated[
        bool | None, Option("--directed/--undirected", help="Whether edges have a direction.")
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a text file's first row holds names.")
    ] = None,
    decimal: Annotated[
        str | None, Option(help="point or comma: the decimal mark, if the other one marks thousands.")
    ] = None,
    dim: Annotated[int | None, Option(help="Numbers per row of a raw float32 .bin file.")] = None,
    label: Annotated[str | None, Option(help="The label of the nodes to read from neo4j://HOST.")] = None,
    relationship: Annotated[
        str | None, Option(help="The type of the Neo4j relationships to cluster those nodes by.")
    ] = None,
) -> None: ...


reads = option_group("reading", _reading)
reads_vectors = option_group("reading", _reading, without=("text_column", "model"))
