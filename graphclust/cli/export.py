"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .._utils.signature import is_neo4j
from .groups import Overwrite

app = typer.Typer()


@app.command()
def export(
    db: Annotated[Path, Argument(metavar="DB", help="A database.")],
    out: Annotated[
        Path,
        Argument(
            metavar="OUT", help=".graphml, .gexf, .png, .svg, .csv, .tsv, .parquet, .html or neo4j://HOST."
        ),
    ],
    view: Annotated[str, Option(help="What the nodes are: items or clusters.")] = "items",
    around: Annotated[
        list[str] | None,
        Option(
            metavar="CLUSTER", help="Draw only this cluster, by id or name, and its surroundings. Repeatable."
        ),
    ] = None,
    edges: Annotated[
        str | None,
        Option(
            help="strong, all, linked (what the method cut) or none. Default: a graph's own, else strong."
        ),
    ] = None,
    relayout: Annotated[bool, Option("--relayout", help="Ignore the positions saved with a graph.")] = False,
    images: Annotated[
        Path | None, Option(help="The folder that the report's image paths start from.")
    ] = None,
    label: Annotated[
        str | None, Option(help="The label of the items' nodes in Neo4j. Default: Item.")
    ] = None,
    write: Annotated[
        str | None,
        Option(
            metavar="PROPERTY",
            help="Make no copy in Neo4j, but store the clusters on the nodes that have --label.",
        ),
    ] = None,
    id_column: Annotated[
        str | None,
        Option(help="With --write: the property that holds the ids, if one was chosen to read them."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a drawing for Gephi, a picture, a table, an HTML report, or a copy in Neo4j."""
    from .. import export as files
    from ..core.errors import InputError
    from ..database import Database

    if id_column is not None and write is None:
        raise InputError("--id-column applies only to --write")
    if not is_neo4j(out):
        files.check_target(out, db)
        if label is not None or write is not None or overwrite:
            raise InputError("--label, --write and --overwrite apply only to neo4j://HOST")
    elif view != "items" or around or relayout or images or (edges and write is not None):
        raise InputError(
            "--view, --around, --relayout and --images apply only to files, and --edges not to --write"
        )
    with Database(db, read_only=True) as database:
        result = database.result()
    if is_neo4j(out):
        from ..connectors import neo4j

        if write is None:
            note = neo4j.export(result, out, label=label, edges=edges, title=db.stem, overwrite=overwrite)
        else:
            note = neo4j.annotate(result, out, write, label=label, id_column=id_column, overwrite=overwrite)
        return typer.echo(note, err=True)
    title = db.stem if out.suffix.lower() == ".html" else None
    files.write(
        result,
        out,
        view=view,
        around=around or (),
        edges=edges,
        relayout=relayout,
        images=images,
        title=title,
    )
