"""The commands of DA-Net."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .groups import option_group, searches
from .reading import reads_vectors

app = typer.Typer()


def _settings(
    gcn_layers: Annotated[int | None, Option(help="Depth of the clique network; 0 turns it off.")] = None,
    lstm_layers: Annotated[int | None, Option(help="Depth of the chain network; 0 turns it off.")] = None,
    edge_rounds: Annotated[
        int | None, Option(help="Most rounds of the edge network; 0 turns it off.")
    ] = None,
    clique_size: Annotated[int | None, Option(help="Most neighbours in a clique.")] = None,
    clique_bound: Annotated[float | None, Option(help="Lowest cosine within a clique.")] = None,
    chain_bound: Annotated[float | None, Option(help="Lowest cosine of a chain's step.")] = None,
    epochs: Annotated[int | None, Option(help="Most epochs; 0 only calibrates.")] = None,
    epoch_size: Annotated[int | None, Option(help="Items drawn for each epoch.")] = None,
    patience: Annotated[int | None, Option(help="Epochs without progress before stopping.")] = None,
    batch_size: Annotated[int | None, Option(help="Items in a mini-batch.")] = None,
    learning_rate: Annotated[float | None, Option(help="The optimizer's step size.")] = None,
) -> None: ...


@app.command()
@searches
@reads_vectors
@option_group("settings", _settings)
def train(
    source: Annotated[Path, Argument(help="Vectors to learn from.")],
    truth: Annotated[Path, Option(help="Their identities.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file: .safetensors.")],
    settings: dict[str, Any],
    reading: dict[str, Any],
    search: dict[str, Any],
    truth_column: Annotated[str | None, Option(help="The column of --truth that holds them.")] = None,
    preset: Annotated[str, Option(help="default or paper; the options below change it.")] = "default",
) -> None:
    """Train DA-Net on labelled vectors. Repeat an interrupted command to resume it."""
    from .. import export, readers
    from ..danet import DANet

    export.check_target(output, source, truth, suffixes=(".safetensors",))
    net = DANet(preset, **_given(settings | search))
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if checkpoint.exists():
        typer.echo(f"Found the checkpoint {checkpoint}", err=True)
    net.fit(readers.read(source, **reading), readers.read_labels(truth, truth_column), checkpoint)
    net.save(output)
    if net.model and net.model.history:  # else nothing was trained, and the checkpoint is another run's
        checkpoint.unlink(missing_ok=True)
    typer.echo(f"{net.summary()}\nWrote {output}", err=True)


@app.command()
@searches
@reads_vectors
def embed(
    source: Annotated[Path, Argument(help="Vectors to refine.")],
    output: Annotated[Path, Option("--output", "-o", help="The refined vectors, in input order: .npy.")],
    reading: dict[str, Any],
    search: dict[str, Any],
    model: Annotated[Path | None, Option(help="A file from train. Default: the untrained network.")] = None,
) -> None:
    """Refine vectors with DA-Net, for any clusterer."""
    import numpy as np

    from .. import export, readers
    from ..danet import DANet

    export.check_target(output, source, model, suffixes=(".npy",))
    net = DANet(**_given(search)) if model is None else DANet.load(model, **_given(search))
    refined = net.transform(readers.read(source, **reading))
    with export.atomic(output) as temporary, open(temporary, "wb") as file:
        np.save(file, refined)
    typer.echo(f"Wrote {len(refined):,} refined vectors to {output}", err=True)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set, with -k under the name that DA-Net's settings give it."""
    return {"neighbors" if name == "k" else name: v for name, v in options.items() if v is not None}
