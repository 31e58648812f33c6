"""The commands `evaluate` and `compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .groups import AsJson, TruthColumn, searches
from .reading import reads

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

app = typer.Typer()

_TRUTH = "True classes: an .npz with y, an .npy, a table or a graph."
_COLUMNS = {"clusters": ".0f", "seconds": ".2f", "stability": ".1f", "agreement": ".1f", "modularity": ".3f"}
_COLUMNS |= dict.fromkeys(("q", "pairwise_f", "bcubed_f", "nmi", "ari"), ".1f")


@app.command()
def evaluate(
    labels: Annotated[Path, Argument(help="A labels file or a database.")],
    truth: Annotated[Path, Option(help=_TRUTH)],
    truth_column: TruthColumn = None,
    as_json: AsJson = False,
) -> None:
    """Score LABELS against true classes, in percent."""
    from .. import database, metrics, readers
    from .._utils.signature import is_database
    from ..core.items import row_ids

    if is_database(labels):
        with database.Database(labels, read_only=True) as db:
            stored = db.result()
        found = readers.Labels(stored.items.ids, stored.labels)
    else:
        found = readers.read_labels(labels)
    ids = row_ids(len(found.values)) if found.ids is None else found.ids
    rows, classes = _truth(truth, truth_column, ids, found.ids is not None)
    scores = metrics.evaluate(classes, found.values[rows]) | {"coverage": 100 * len(rows) / len(ids)}
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
        return
    typer.echo(f"{'':10}{'precision':>10}{'recall':>10}{'F':>10}")
    for family in ("pairwise", "BCubed"):
        parts = (scores[f"{family.lower()}_{part}"] for part in ("precision", "recall", "f"))
        typer.echo(f"{family:10}" + "".join(f"{value:10.2f}" for value in parts))
    typer.echo(f"Q {scores['q']:.2f}, NMI {scores['nmi']:.2f}, ARI {scores['ari']:.2f}")
    typer.echo(
        f"{scores['clusters']:,} clusters found, {scores['true_clusters']:,} true, in {len(rows):,} items"
    )


@app.command()
@reads
@searches
def compare(
    source: Annotated[Path, Argument(help="Vectors, a matrix, a graph or a database.")],
    sweeps: Annotated[
        list[str] | None,
        Option("-m", "--method", help="A method, or a sweep: 'leiden:resolution=0.1,1'. Default: all."),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Runs of each method that takes a seed.")] = 3,
    truth: Annotated[Path | None, Option(help=_TRUTH)] = None,
    truth_column: TruthColumn = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="A table, .graphml or .gexf, with a column per setting.")
    ] = None,
    as_json: AsJson = False,
    *,
    search: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run several methods and parameter values on one neighbour search. A database is not changed."""
    from .. import api, database, export, readers
    from ..export.targets import GRAPHS, TABLES
    from ..methods import compare as comparing
    from ..methods import pipeline
    from ..neighbors import Search

    options = Search(**search)
    each = range(options.seed, options.seed + seeds)
    settings, broken = (comparing.expand(sweeps, each), []) if sweeps else comparing.everything(each)
    methods = [setting.runs[0] for setting in settings]
    if output is not None:
        export.check_target(output, source, truth, suffixes=(*TABLES, *GRAPHS))
    prepared = None
    if api.is_stored(source, reading):
        with database.Database(source, read_only=True) as db:
            prepared = db.prepared(options, methods)
    items = readers.read(source, **reading) if prepared is None else prepared.items
    classes = None if truth is None else _truth(truth, truth_column, items.ids, items.has_ids)
    done = comparing.compare(
        prepared or pipeline.prepare(items, options, methods), settings, options, classes
    )
    if done.first is not None:
        if output is not None:
            export.write_columns(done.first, output, done.labels)
        typer.echo(json.dumps(done.rows, indent=2, default=str) if as_json else _table(done.rows))
        for note in done.first.notes:
            typer.echo(f"note: {note}", err=True)
    if done.first is None or (sweeps and done.failures):
        raise InputError("\n".join(done.failures))
    for failure in broken + done.failures:
        typer.echo(f"graphclust: warning: {failure}", err=True)


def _truth(
    path: Path, column: str | None, ids: "pl.Series", has_ids: bool
) -> tuple["np.ndarray", "np.ndarray"]:
    from .. import readers

    known = readers.read_labels(path, column)
    rows, classes = readers.align(known, ids, has_ids)
    if len(rows) < max(len(ids), len(known.values)):
        covered = f"{len(rows):,} of the {len(ids):,} items ({len(rows) / len(ids):.1%})"
        typer.echo(f"note: the truth has {len(known.values):,} labels, and covers {covered}", err=True)
    return rows, classes


def _table(rows: list[dict[str, Any]]) -> str:
    names = [name for name in _COLUMNS if name in rows[0]]
    lines = [["setting", *names]]
    for row in rows:
        lines.append(
            [row["setting"], *("-" if row[n] is None else format(row[n], _COLUMNS[n]) for n in names)]
        )
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([title.ljust(first), *map(str.rjust, cells, widths)]) for title, *cells in lines
    )
