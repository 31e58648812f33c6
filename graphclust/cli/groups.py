"""Options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Command = Callable[..., None]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace properties in Neo4j that graphclust did not write.")
]
TruthColumn = Annotated[str | None, typer.Option(help="The column or attribute of the true classes.")]


def option_group(name: str, template: Command, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """A decorator that adds `template`'s options to a command, and passes them as the dict `name`."""
    shared = {key: p for key, p in inspect.signature(template).parameters.items() if key not in without}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            grouped = {key: given.pop(key) for key in shared}
            command(**given, **{name: grouped})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        merged = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
        wrapper.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in merged}
        return wrapper

    return decorate


def _search(
    metric: Annotated[str | None, typer.Option(help="cosine or euclidean. Default: by the data.")] = None,
    k: Annotated[int | None, typer.Option("-k", help="Neighbours per item. Default: 32 or more.")] = None,
    engine: Annotated[str, typer.Option(help="auto, exact, partitioned or hnsw.")] = "auto",
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address, or local.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="Of every random choice. Default: 0, or a database's own.")
    ] = None,
) -> None: ...


searches = option_group("search", _search)
