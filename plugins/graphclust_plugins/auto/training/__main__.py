"""Retrain `auto`: python -m graphclust_plugins.auto.training OUT.safetensors [SET.npz]..."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .. import network
from . import levels, merging
from .sets import read


def main(
    out: Annotated[Path, typer.Argument(help="The weights file to write.")],
    sets: Annotated[list[Path] | None, typer.Argument(help=".npz files of vectors x and classes y.")] = None,
    seed: Annotated[int, typer.Option(help="Seed of the data and the training.")] = 0,
    generated: Annotated[int | None, typer.Option(min=1, help="Generated data sets for each stage.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Optimiser steps per network.")] = None,
    stage: Annotated[
        Literal["all", "merging", "levels"], typer.Option(help="The networks to train.")
    ] = "all",
    base: Annotated[Path | None, typer.Option(help="The merge networks for --stage levels.")] = None,
) -> None:
    """Train on generated data, and on resampled parts of any labelled sets."""
    labelled = [read(path) for path in sets or []]
    if stage == "levels":
        model = network.load(base or network.SHIPPED)
    else:
        examples = merging.make_examples(generated or merging.GENERATED, labelled, seed)
        model = merging.train(examples, seed, steps or merging.STEPS)
        del examples
    if stage != "merging":
        model = levels.train(generated or levels.GENERATED, labelled, model, seed, steps or levels.STEPS)
    network.save(model, out)


if __name__ == "__main__":
    typer.run(main)
