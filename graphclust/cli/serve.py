"""The `serve` command."""

import threading
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()


@app.command()
def serve(
    db: Annotated[Path, Argument(metavar="DB", help="A database.")],
    port: Annotated[int, Option(min=0, max=65535, show_default=False, help="Default: any free port.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    images: Annotated[Path | None, Option(help="The folder that relative image paths start from.")] = None,
) -> None:
    """Browse, name and correct the clusters in a web app on this machine."""
    import webbrowser

    from ..app import server

    def ready(address: str) -> None:
        typer.echo(address)
        typer.echo("Each edit is saved at once. Press Ctrl-C to stop.", err=True)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    server.serve(db, port, images, ready)
