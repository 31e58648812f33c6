"""The commands `cluster`, `methods` and `demo`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .groups import AsJson, Overwrite, searches
from .reading import reads

app = typer.Typer()


@app.command()
@reads
@searches
def cluster(
    source: Annotated[
        Path, Argument(help="Photos, texts, vectors, a matrix, a graph, neo4j://HOST, or a database.")
    ],
    method: Annotated[
        str | None, Option("-m", "--method", help="See `methods`. Default: auto, or a database's own.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter of the method.")
    ] = None,
    level: Annotated[int | None, Option(help="This level of the hierarchy; 0 is the finest.")] = None,
    clusters: Annotated[int | None, Option(min=1, help="Exactly this many clusters.")] = None,
    min_size: Annotated[int | None, Option(min=1, help="Label the members of smaller clusters -1.")] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", help="Labels (.csv .tsv .parquet), .graphml, .gexf, .png, .svg or .html."),
    ] = None,
    db: Annotated[Path | None, Option(help="Store items, graph and clusters in this database.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Leave the database as it is.")] = False,
    write: Annotated[
        str | None, Option(metavar="PROPERTY", help="Store the clusters on the Neo4j nodes that were read.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    search: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Cluster SOURCE. Without -o, --db or --write, the labels go to stdout."""
    from .. import api, export
    from ..methods import registry

    if output is not None:
        export.check_target(output, source, db)
    options: dict[str, Any] = {"level": level, "n_clusters": clusters, "min_size": min_size, "db": db}
    options |= {"dry_run": dry_run, "write": write, "overwrite": overwrite}
    result = api.run(source, method, registry.assignments(settings or []), options | search | reading)
    if output is not None or (db is None and (write is None or dry_run)):
        export.write_labels(result, output)
    typer.echo(result.summary(), err=True)


@app.command()
def methods(as_json: AsJson = False) -> None:
    """List the installed clusterers and their parameters."""
    from ..methods import registry

    usable, problems = registry.catalogue()
    if as_json:
        typer.echo(json.dumps(usable, indent=2))
    else:
        typer.echo("\n\n".join(_describe(about, about["name"] == registry.DEFAULT) for about in usable))
    for problem in problems:
        typer.echo(f"graphclust: warning: {problem}", err=True)


def _describe(about: dict[str, Any], default: bool) -> str:
    origin = "the default" if default else "" if about["package"] == "graphclust" else about["package"]
    lines = [line for line in about["description"].splitlines() if line]
    lines += [f"--set {p['name']}={p['default']}  ({p['type']})" for p in about["parameters"]]
    return (
        about["name"] + (f" ({origin})" if origin else "") + "\n" + textwrap.indent("\n".join(lines), "    ")
    )


@app.command()
def demo(folder: Annotated[Path, Argument(help="Where the files go.")] = Path("graphclust-demo")) -> None:
    """Cluster scikit-learn's handwritten digits into a database, a GraphML file and a report."""
    import numpy as np
    import polars as pl
    from PIL import Image, ImageOps
    from sklearn.datasets import load_digits

    from .. import api, metrics

    pixels, digits = load_digits(return_X_y=True)
    paths = [f"digit-images/{row}.png" for row in range(len(digits))]
    (folder / "digit-images").mkdir(parents=True, exist_ok=True)
    images = np.pad(pixels.reshape(-1, 8, 8) * 255 / 16, ((0, 0), (2, 2), (2, 2))).astype(np.uint8)
    for path, image in zip(paths, images, strict=True):
        ImageOps.colorize(Image.fromarray(image).resize((72, 72)), "#e8edf5", "#1b2a4a").save(folder / path)
    table = pl.DataFrame({"vector": pixels, "digit": digits, "path": paths})
    result = api.cluster(table, db=folder / "digits.gcdb")
    files = {"digits.csv": "the labels", "digits.graphml": "for Gephi", "digits.html": "for a browser"}
    for name in files:
        result.export(folder / name)
    scores = metrics.evaluate(digits, result.labels)
    typer.echo(result.summary())
    typer.echo(f"Against the ten true digits, in percent: Q {scores['q']:.1f}, NMI {scores['nmi']:.1f}\n")
    for name, use in ({"digits.gcdb": "the database"} | files).items():
        typer.echo(f"{folder / name}: {use}")
    typer.echo(f"\nNext, with the extra `app`: graphclust serve {folder / 'digits.gcdb'}")
