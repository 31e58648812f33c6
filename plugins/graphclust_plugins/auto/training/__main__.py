"""Retrain `auto`: python -m graphclust_plugins.auto.training OUT.safetensors [SET.npz]..."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from .. import network
from .stages import make_examples, train


def main(
    out: Annotated[Path, typer.Argument(help="The weights file to write.")],
    sets: Annotated[list[Path] | None, typer.Argument(help=".npz files of vectors x and classes y.")] = None,
    seed: Annotated[int, typer.Option(help="Seed of the data and the training.")] = 0,
    generated: Annotated[int, typer.Option(help="Generated data sets.")] = 2100,
    steps: Annotated[int, typer.Option(help="Optimiser steps per network.")] = 6000,
) -> None:
    """Train on generated data, and on resampled parts of any labelled sets."""
    labelled = [(data["x"].astype(np.float32), data["y"]) for data in map(np.load, sets or [])]
    network.save(train(make_examples(generated, labelled, seed), seed, steps), out)


if __name__ == "__main__":
    typer.run(main)
