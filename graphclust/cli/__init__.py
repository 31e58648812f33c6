"""The command line: argument parsing and printing only. Commands import what they need when they run."""

import typer

from .. import progress
from ..errors import GraphclustError
from . import clustering, danet, database, export

app = typer.Typer(
    help="Cluster embeddings, similarity matrices and graphs without tuning a threshold.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (clustering, export, database, danet):
    app.add_typer(module.app)


def main() -> None:
    try:
        with progress.shown():
            app()
    except (GraphclustError, OSError) as error:
        typer.echo(f"graphclust: error: {error}", err=True)
        raise SystemExit(2) from None
