"""The commands that work on a database."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import DatabaseError, InputError
from .groups import AsJson
from .reading import reads

if TYPE_CHECKING:
    import polars as pl

    from ..database import Changes, Database

app = typer.Typer()
corrections = typer.Typer(
    help="List, withdraw and apply corrections.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(corrections, name="corrections")

DB = Annotated[Path, Argument(metavar="DB", help="The database file.")]
Source = Annotated[Path, Argument(help="A file or folder of vectors, with any ids and other columns.")]
DryRun = Annotated[bool, Option("--dry-run", help="Report the changes, and store nothing.")]
Output = Annotated[Path | None, Option("-o", "--output", help="A .csv, .tsv or .parquet file.")]
IDS = {"ignore_unknown_options": True}  # an id may be -5


def _open(path: Path, read_only: bool = True, create: bool = False) -> "Database":
    from ..database import Database

    if not (create or path.exists()):
        raise DatabaseError(f"there is no database {path}")
    return Database(path, read_only and path.exists(), lazy=True)


def _report(changes: "Changes") -> None:
    typer.echo(repr(changes), err=True)


def _check(output: Path | None, *inputs: Path) -> None:
    from ..export.targets import TABLES, check_target

    if output is not None:
        check_target(output, *inputs, suffixes=TABLES)


def _write(table: "pl.DataFrame", output: Path | None) -> None:
    from ..export import write_table

    write_table(table, output)


def _show(table: "pl.DataFrame", as_json: bool) -> None:
    if as_json:
        return typer.echo(json.dumps(table.to_dicts(), indent=2, default=str))
    _write(table, None)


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

    _check(output, db, source)
    with _open(db, dry_run, create=True) as opened:
        changes = opened.add(source, copies=copies, dry_run=dry_run, **reading)
    if output is not None:
        _write(pl.DataFrame({"id": changes.ids, "cluster": changes.labels}), output)
    _report(changes)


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
    with _open(db, dry_run) as opened:
        changes = opened.update(source, metric=metric, dry_run=dry_run, **reading)
    _report(changes)


@app.command()
@reads
def predict(db: DB, source: Source, output: Output = None, *, reading: dict[str, Any]) -> None:
    """The cluster, confidence and name of new vectors, or -1 for a stranger. Nothing is stored."""
    _check(output, db, source)
    with _open(db) as opened:
        _write(opened.predict(source, **reading), output)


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
    with _open(db, dry_run) as opened:
        changes = opened.remove([*(items or []), *filter(None, lines)], dry_run=dry_run)
    _report(changes)


@app.command(context_settings=IDS)
def same(
    db: DB,
    items: Annotated[list[str], Argument(metavar="ITEM ITEM...", help="Two or more item ids.")],
    dry_run: DryRun = False,
) -> None:
    """These items belong together, and so do their clusters."""
    with _open(db, dry_run) as opened:
        changes = opened.same(items, dry_run=dry_run)
    _report(changes)


@app.command(context_settings=IDS)
def different(
    db: DB,
    items: Annotated[list[str], Argument(metavar="ITEM ITEM", help="Two item ids.")],
    dry_run: DryRun = False,
) -> None:
    """These two items never share a cluster."""
    with _open(db, dry_run) as opened:
        changes = opened.different(items, dry_run=dry_run)
    _report(changes)


@app.command()
def name(
    db: DB,
    cluster: Annotated[int, Argument(help="A cluster id.")],
    name: Annotated[str, Argument(help='The name, or "" to take it away.')],
    dry_run: DryRun = False,
) -> None:
    """Name a cluster. A name that another cluster has joins the two."""
    with _open(db, dry_run) as opened:
        changes = opened.name(cluster, name, dry_run=dry_run)
    _report(changes)


@corrections.command("list")
def list_corrections(db: DB, output: Output = None) -> None:
    """Each correction's number, kind and items."""
    _check(output, db)
    with _open(db) as opened:
        _write(opened.corrections(), output)


@corrections.command()
def withdraw(
    db: DB,
    numbers: Annotated[list[int], Argument(metavar="NUMBER...", help="As `corrections list` shows them.")],
    dry_run: DryRun = False,
) -> None:
    """Take corrections back."""
    with _open(db, dry_run) as opened:
        changes = opened.withdraw(numbers, dry_run=dry_run)
    _report(changes)


@corrections.command()
def apply(
    db: DB,
    file: Annotated[
        Path, Argument(help="A table with the columns answer, item and other, as review writes.")
    ],
    dry_run: DryRun = False,
) -> None:
    """Make all the corrections in a file, or none. An answer is same, different or empty."""
    with _open(db, dry_run) as opened:
        changes = opened.apply(file, dry_run=dry_run)
    _report(changes)


@app.command()
def review(
    db: DB,
    limit: Annotated[int, Option("-n", "--limit", help="How many questions.")] = 100,
    output: Output = None,
) -> None:
    """Clusters that may be one, and items that may not belong, the most useful first."""
    _check(output, db)
    with _open(db) as opened:
        _write(opened.review(limit), output)


@app.command()
def undo(db: DB, dry_run: DryRun = False) -> None:
    """Take back the latest command in `history`. Repeat it to go further back."""
    with _open(db, dry_run) as opened:
        changes = opened.undo(dry_run=dry_run)
    _report(changes)


@app.command()
def redo(db: DB, dry_run: DryRun = False) -> None:
    """Make the command that was undone last again."""
    with _open(db, dry_run) as opened:
        changes = opened.redo(dry_run=dry_run)
    _report(changes)


@app.command()
def history(db: DB, as_json: AsJson = False) -> None:
    """The commands that can be undone or redone, oldest first."""
    with _open(db) as opened:
        _show(opened.history(), as_json)


@app.command()
def levels(db: DB, as_json: AsJson = False) -> None:
    """The levels of the hierarchy, finest first. `cluster DB --level N` moves to one."""
    with _open(db) as opened:
        _show(opened.levels(), as_json)


@app.command()
def compact(db: DB, dry_run: DryRun = False) -> None:
    """Write the file anew, so that removed items are really gone. This cannot be undone."""
    with _open(db, dry_run) as opened:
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
        with _open(db) as opened:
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
    with _open(db, dry_run, create=True) as opened:
        changes = opened.restore(folder, dry_run=dry_run)
    _report(changes)


@app.command()
def query(db: DB, cypher: Annotated[str, Argument(help="One statement.")], output: Output = None) -> None:
    """Run read-only Cypher. The answer goes to stdout as CSV."""
    _check(output, db)
    with _open(db) as opened:
        _write(opened.query(cypher), output)


@app.command()
def info(db: DB, as_json: AsJson = False) -> None:
    """What a database holds, and the settings that new items get."""
    with _open(db) as opened:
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
