"""The commands that show a database's levels, clusters and items."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .groups import AsJson
from .stored import DB, IDS, Cluster, open_database, print_table

if TYPE_CHECKING:
    pass

app = typer.Typer()


@app.command()
def levels(db: DB, as_json: AsJson = False) -> None:
    """The levels of the hierarchy, finest first. `cluster DB --level N` moves to one."""
    with open_database(db) as opened:
        print_table(opened.levels(), as_json)


@app.command("list")
def list_clusters(
    db: DB,
    level: Annotated[int | None, Option(help="Look at another level.")] = None,
    hidden: Annotated[bool, Option("--hidden", help="Include the hidden clusters.")] = False,
    as_json: AsJson = False,
) -> None:
    """The clusters, the largest first."""
    with open_database(db) as opened:
        print_table(opened.list(level, hidden=hidden), as_json)


@app.command()
def show(db: DB, cluster: Cluster, as_json: AsJson = False) -> None:
    """A cluster's members, the most typical first."""
    with open_database(db) as opened:
        print_table(opened.show(cluster), as_json)


@app.command(context_settings=IDS)
def similar(
    db: DB,
    item: Annotated[str, Argument(help="An item id.")],
    n: Annotated[int, Option("-n", help="How many.")] = 10,
    as_json: AsJson = False,
) -> None:
    """The items that are most like one, the closest first."""
    with open_database(db) as opened:
        print_table(opened.similar(item, n), as_json)
