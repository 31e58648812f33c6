"""The command line: argument parsing and printing only. Commands import what they need when they run."""

import atexit
import gc
import re
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__, progress
from .._utils.signature import NEO4J_SCHEME
from ..core.errors import GraphclustError
from . import browsing, clustering, danet, database, editing, export, scoring, serve

app = typer.Typer(
    help="Cluster embeddings, similarity matrices and graphs without tuning a threshold.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (clustering, scoring, export, serve, browsing, editing, database, danet):
    app.add_typer(module.app)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"graphclust {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None: ...


def _refuse_credentials(arguments: list[str]) -> None:
    """Stop at an address that holds a password, which any message about its argument would repeat."""
    for argument in arguments:
        if found := re.match(rf"(?:-\w|--[\w-]+=)?({NEO4J_SCHEME}.*)", argument, re.IGNORECASE | re.DOTALL):
            from ..connectors.neo4j import parse

            parse(found[1])


def main() -> None:
    # The imports make so many objects that collecting them, then and at exit, is a fifth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"graphclust: warning: {message}\n"
    try:
        _refuse_credentials(sys.argv[1:])
        with progress.shown():
            app(prog_name="graphclust")
    except (GraphclustError, OSError, MemoryError) as error:
        cause = "out of memory. " if isinstance(error, MemoryError) else ""
        typer.echo(f"graphclust: error: {cause}{error}", err=True)
        raise SystemExit(2) from None
