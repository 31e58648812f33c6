"""Retrain `auto`: python -m graphclust_plugins.auto.training OUT.safetensors [SET.npz]..."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from .. import network
from . import levels, merging
from .sets import Labelled

LEVEL_SETS = 3  # generated sets for the level networks, for each one of the merge networks


class Stage(StrEnum):
    all = "all"
    merging = "merging"
    levels = "levels"


def read(path: Path) -> Labelled:
    """The distinct vectors of a labelled set, and their classes from 0."""
    with np.load(path) as data:
        x, y = data["x"].astype(np.float32), data["y"]
    rows = np.sort(np.unique(x, axis=0, return_index=True)[1])
    return x[rows], np.unique(y[rows], return_inverse=True)[1]


def main(
    out: Annotated[Path, typer.Argument(help="The weights file to write.")],
    sets: Annotated[list[Path] | None, typer.Argument(help=".npz files of vectors x and classes y.")] = None,
    seed: Annotated[int, typer.Option(help="Seed of the data and the training.")] = 0,
    generated: Annotated[
        int, typer.Option(min=1, help=f"Generated data sets; {LEVEL_SETS} times as many for levels.")
    ] = 2100,
    steps: Annotated[int, typer.Option(help="Optimiser steps per network.")] = 6000,
    stage: Annotated[Stage, typer.Option(help="The networks to train.")] = Stage.all,
    base: Annotated[
        Path, typer.Option(help="The merge networks for --stage levels.", show_default="shipped")
    ] = network.SHIPPED,
) -> None:
    """Train on generated data, and on resampled parts of any labelled sets."""
    labelled = [read(path) for path in sets or []]
    if stage == Stage.levels:
        model = network.load(base)
    else:
        model = merging.train(merging.make_examples(generated, labelled, seed), seed, steps)
    if stage != Stage.merging:
        model = levels.train(LEVEL_SETS * generated, labelled, model, seed, steps)
    network.save(model, out)


if __name__ == "__main__":
    typer.run(main)
