"""The commands `evaluate` and `compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .groups import AsJson, TruthColumn, searches
from .reading import reads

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
    from ..methods.comparison import true_classes

    if is_database(labels):
        with database.Database(labels, read_only=True) as db:
            stored = db.result()
        found = readers.Labels(stored.items.ids, stored.labels)
    else:
        found = readers.read_labels(labels)
    ids = row_ids(len(found.values)) if found.ids is None else found.ids
    (rows, classes), notes = true_classes(truth, truth_column, ids, found.ids is not None)
    _note(notes)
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
        Option("-m", "--method", help="A method, hdbscan, kmeans, or a sweep: 'leiden:resolution=0.1,1'."),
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
    from .. import api, export
    from ..export.targets import GRAPHS, TABLES

    if output is not None:
        export.check_target(output, source, truth, suffixes=(*TABLES, *GRAPHS))
    done = api.compare(
        source, sweeps, truth=truth, truth_column=truth_column, seeds=seeds, **search, **reading
    )
    if done.rows:
        if output is not None:
            done.export(output)
        typer.echo(json.dumps(done.rows, indent=2, default=str) if as_json else _table(done.rows))
        _note(done.notes)
    if not done.rows or (sweeps and done.failures):
        raise InputError("\n".join(done.failures))
    for failure in done.failures:
        typer.echo(f"graphclust: warning: {failure}", err=True)


def _note(notes: list[str]) -> None:
    for note in notes:
        typer.echo(f"note: {note}", err=True)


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
