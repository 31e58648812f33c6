"""What the commands on a database share: arguments, opening and printing."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import DatabaseError

if TYPE_CHECKING:
    import polars as pl

    from ..database import Changes, Database

DB = Annotated[Path, Argument(metavar="DB", help="The database file.")]
Source = Annotated[Path, Argument(help="Vectors, photos, texts or edges, as the database holds them.")]
Cluster = Annotated[str, Argument(help="A cluster's id or name.")]
DryRun = Annotated[bool, Option("--dry-run", help="Report the changes, and store nothing.")]
Output = Annotated[Path | None, Option("-o", "--output", help="A .csv, .tsv or .parquet file.")]
IDS = {"ignore_unknown_options": True}  # an id may be -5


def open_database(path: Path, read_only: bool = True, create: bool = False) -> "Database":
    from ..database import Database

    if not (create or path.exists()):
        raise DatabaseError(f"there is no database {path}")
    return Database(path, read_only and path.exists(), lazy=True)


def report(changes: "Changes") -> None:
    typer.echo(repr(changes), err=True)


def check_output(output: Path | None, *inputs: Path) -> None:
    from ..export.targets import TABLES, check_target

    if output is not None:
        check_target(output, *inputs, suffixes=TABLES)


def write_table(table: "pl.DataFrame", output: Path | None) -> None:
    from .. import export

    export.write_table(table, output)


def print_table(table: "pl.DataFrame", as_json: bool) -> None:
    import polars as pl

    if as_json:
        return typer.echo(
            json.dumps(
                json.loads(table.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_json()), indent=2
            )
        )
    write_table(table, None)
