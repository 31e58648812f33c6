"""The commands that change a database's items, or concern its history and its file."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import DatabaseError, InputError
from .groups import AsJson
from .reading import reads
from .stored import (
    DB,
    IDS,
    DryRun,
    Output,
    Source,
    check_output,
    open_database,
    print_table,
    report,
    write_table,
)

if TYPE_CHECKING:
    pass

app = typer.Typer()


@app.command()
@reads
def add(
    db: DB,
    source: Source,
    output: Output = None,
    copies: Annotated[
        bool, Option("--copies", help="Add vectors without ids even if all are stored.")
    ] = False,
    dry_run: DryRun = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Add items, and recluster what they touch. A missing DB is created; -o gets the items' clusters."""
    import polars as pl

    check_output(output, db, source)
    with open_database(db, dry_run, create=True) as opened:
        changes = opened.add(source, copies=copies, dry_run=dry_run, **reading)
    if output is not None:
        write_table(pl.DataFrame({"id": changes.ids, "cluster": changes.labels}), output)
    report(changes)


@app.command()
@reads
def update(
    db: DB,
    source: Annotated[Path, Argument(help="New vectors or columns, for ids that the database has.")],
    metric: Annotated[str | None, Option(help="cosine or euclidean, if that changes too.")] = None,
    dry_run: DryRun = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Replace the columns or vectors of stored items. Names and corrections stay."""
    with open_database(db, dry_run) as opened:
        changes = opened.update(source, metric=metric, dry_run=dry_run, **reading)
    report(changes)


@app.command()
@reads
def predict(db: DB, source: Source, output: Output = None, *, reading: dict[str, Any]) -> None:
    """The cluster, confidence and name of new vectors, or -1 for a stranger. Nothing is stored."""
    check_output(output, db, source)
    with open_database(db) as opened:
        write_table(opened.predict(source, **reading), output)


@app.command(context_settings=IDS)
def remove(
    db: DB,
    items: Annotated[list[str] | None, Argument(metavar="ITEM...", help="Item ids.")] = None,
    listed: Annotated[Path | None, Option("--from", help="A text file with one id on each line.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Remove items. Their bytes stay on disk until `compact`."""
    lines = [] if listed is None else listed.read_text("utf-8-sig", "replace").splitlines()
    if not items and listed is None:
        raise InputError("name the items to remove, or a file of them with --from")
    with open_database(db, dry_run) as opened:
        changes = opened.remove([*(items or []), *filter(None, lines)], dry_run=dry_run)
    report(changes)


@app.command()
def undo(db: DB, dry_run: DryRun = False) -> None:
    """Take back the latest command in `history`. Repeat it to go further back."""
    with open_database(db, dry_run) as opened:
        changes = opened.undo(dry_run=dry_run)
    report(changes)


@app.command()
def redo(db: DB, dry_run: DryRun = False) -> None:
    """Make the command that was undone last again."""
    with open_database(db, dry_run) as opened:
        changes = opened.redo(dry_run=dry_run)
    report(changes)


@app.command()
def history(db: DB, as_json: AsJson = False) -> None:
    """The commands that can be undone or redone, oldest first."""
    with open_database(db) as opened:
        print_table(opened.history(), as_json)


@app.command()
def rebase(
    db: DB,
    old: Annotated[str, Argument(help="The folder as the stored paths spell it.")],
    new: Annotated[str, Argument(help="Where it is now.")],
    dry_run: DryRun = False,
) -> None:
    """Follow a folder of photos that has moved."""
    with open_database(db, dry_run) as opened:
        changes = opened.rebase(old, new, dry_run=dry_run)
    report(changes)


@app.command()
def compact(db: DB, dry_run: DryRun = False) -> None:
    """Write the file anew, so that removed items are really gone. This cannot be undone."""
    with open_database(db, dry_run) as opened:
        before = db.stat().st_size
        notes = opened.compact(dry_run=dry_run).notes
    done = "dry run, nothing stored" if dry_run else f"now {db.stat().st_size / 1e6:,.1f} MB"
    typer.echo(f"{db} had {before / 1e6:,.1f} MB; {done}", err=True)
    for note in notes:
        typer.echo(f"note: {note}", err=True)


@app.command()
def dump(db: DB, folder: Annotated[Path, Argument(help="A new folder.")]) -> None:
    """Write all of a database as Parquet files; of a damaged one, all that is intact."""
    from ..database import DamageError, Database

    try:
        with open_database(db) as opened:
            opened.dump(folder)
    except DamageError as error:
        typer.echo(f"graphclust: warning: {error.cause}", err=True)
        if missing := Database.salvage(db, folder):
            raise DatabaseError(f"wrote what is intact to {folder}; it lacks {'; '.join(missing)}") from None
    typer.echo(f"wrote {folder}", err=True)


@app.command()
def restore(
    db: DB, folder: Annotated[Path, Argument(help="What `dump` wrote.")], dry_run: DryRun = False
) -> None:
    """Make the new database DB from a dump. The two arguments may come in either order."""
    db, folder = (folder, db) if db.is_dir() and not folder.is_dir() else (db, folder)
    with open_database(db, dry_run, create=True) as opened:
        changes = opened.restore(folder, dry_run=dry_run)
    report(changes)


@app.command()
def query(db: DB, cypher: Annotated[str, Argument(help="One statement.")], output: Output = None) -> None:
    """Run read-only Cypher. The answer goes to stdout as CSV."""
    check_output(output, db)
    with open_database(db) as opened:
        write_table(opened.query(cypher), output)


@app.command()
def info(db: DB, as_json: AsJson = False) -> None:
    """What a database holds, and the settings that new items get."""
    with open_database(db) as opened:
        facts = opened.info()
    if as_json:
        return typer.echo(json.dumps(facts, indent=2))
    facts["columns"] = ", ".join(
        name if name == own else f"{name} (as {own})" for name, own in facts["columns"].items()
    )
    for key, value in facts.items():
        shown = (
            ", ".join(f"{a}={b}" for a, b in value.items() if b is not None)
            if isinstance(value, dict)
            else value
        )
        if shown not in (None, ""):
            typer.echo(f"{key.replace('_', ' '):12} {shown}")
