"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()


@app.command()
def export(
    db: Annotated[Path, Argument(metavar="DB", help="A database.")],
    out: Annotated[
        Path, Argument(metavar="OUT", help=".graphml, .gexf, .png, .svg, .csv, .tsv, .parquet or .html.")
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
) -> None:
    """Write a drawing for Gephi, a picture, a table, or an HTML report."""
    from ..database import Database
    from ..export import check_target, write

    check_target(out, db)
    with Database(db, read_only=True) as database:
        result = database.result()
    title = db.stem if out.suffix.lower() == ".html" else None
    write(
        result,
        out,
        view=view,
        around=around or (),
        edges=edges,
        relayout=relayout,
        images=images,
        title=title,
    )
