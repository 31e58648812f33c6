"""The commands that name and correct."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .stored import (
    DB,
    IDS,
    Cluster,
    DryRun,
    Output,
    check_output,
    open_database,
    report,
    write_table,
)

if TYPE_CHECKING:
    pass

app = typer.Typer()
corrections = typer.Typer(
    help="List, withdraw and apply corrections.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(corrections, name="corrections")


@app.command(context_settings=IDS)
def same(
    db: DB,
    items: Annotated[list[str], Argument(metavar="ITEM ITEM...", help="Two or more item ids.")],
    dry_run: DryRun = False,
) -> None:
    """These items belong together, and so do their clusters. To name the clusters, use `merge`."""
    with open_database(db, dry_run) as opened:
        changes = opened.same(items, dry_run=dry_run)
    report(changes)


@app.command(context_settings=IDS)
def different(
    db: DB,
    items: Annotated[list[str], Argument(metavar="ITEM ITEM", help="Two item ids.")],
    dry_run: DryRun = False,
) -> None:
    """These two items never share a cluster."""
    with open_database(db, dry_run) as opened:
        changes = opened.different(items, dry_run=dry_run)
    report(changes)


@app.command()
def name(
    db: DB,
    cluster: Cluster,
    name: Annotated[str, Argument(help='The name, or "" to take it away.')],
    dry_run: DryRun = False,
) -> None:
    """Name a cluster. A name that another cluster has joins the two."""
    with open_database(db, dry_run) as opened:
        changes = opened.name(cluster, name, dry_run=dry_run)
    report(changes)


@app.command()
def merge(
    db: DB,
    clusters: Annotated[list[str], Argument(metavar="CLUSTER CLUSTER...", help="Cluster ids or names.")],
    dry_run: DryRun = False,
) -> None:
    """Make several clusters one."""
    with open_database(db, dry_run) as opened:
        changes = opened.merge(clusters, dry_run=dry_run)
    report(changes)


@app.command(context_settings=IDS)
def move(
    db: DB,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="Item ids.")],
    to: Annotated[str, Option(metavar="CLUSTER", help="A cluster's id or name, or new.")],
    dry_run: DryRun = False,
) -> None:
    """Put exactly these items into another cluster."""
    with open_database(db, dry_run) as opened:
        changes = opened.move(items, to=to, dry_run=dry_run)
    report(changes)


@app.command()
def hide(
    db: DB,
    clusters: Annotated[list[str], Argument(metavar="CLUSTER...", help="Cluster ids or names.")],
    dry_run: DryRun = False,
) -> None:
    """Leave clusters out of `list`, `review` and the app."""
    with open_database(db, dry_run) as opened:
        changes = opened.hide(clusters, dry_run=dry_run)
    report(changes)


@app.command()
def unhide(
    db: DB,
    clusters: Annotated[list[str], Argument(metavar="CLUSTER...", help="Cluster ids or names.")],
    dry_run: DryRun = False,
) -> None:
    """Show hidden clusters again."""
    with open_database(db, dry_run) as opened:
        changes = opened.unhide(clusters, dry_run=dry_run)
    report(changes)


@corrections.command("list")
def list_corrections(db: DB, output: Output = None) -> None:
    """Each correction's number, kind and items."""
    check_output(output, db)
    with open_database(db) as opened:
        write_table(opened.corrections(), output)


@corrections.command()
def withdraw(
    db: DB,
    numbers: Annotated[list[int], Argument(metavar="NUMBER...", help="As `corrections list` shows them.")],
    dry_run: DryRun = False,
) -> None:
    """Take corrections back."""
    with open_database(db, dry_run) as opened:
        changes = opened.withdraw(numbers, dry_run=dry_run)
    report(changes)


@corrections.command()
def apply(
    db: DB,
    file: Annotated[
        Path, Argument(help="A table with the columns answer, item and other, as review writes.")
    ],
    dry_run: DryRun = False,
) -> None:
    """Make all the corrections in a file, or none. An answer is same, different or empty."""
    with open_database(db, dry_run) as opened:
        changes = opened.apply(file, dry_run=dry_run)
    report(changes)


@app.command()
def review(
    db: DB,
    limit: Annotated[int, Option("-n", "--limit", help="How many questions.")] = 100,
    output: Output = None,
) -> None:
    """Clusters that may be one, and items that may not belong, the most useful first."""
    check_output(output, db)
    with open_database(db) as opened:
        write_table(opened.review(limit), output)
