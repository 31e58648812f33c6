"""The options that say how to read SOURCE. They are the keywords of `readers.read`."""

from typing import Annotated

import typer

from .groups import option_group


def _reading(
    kind: Annotated[str | None, typer.Option(help="vectors, distance, affinity or graph.")] = None,
) -> None: ...


reads = option_group("reading", _reading)
