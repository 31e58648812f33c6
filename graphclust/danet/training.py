"""End-to-end training with the softmax identity loss."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, normalize

from .. import progress
from ..core.errors import InputError
from .calibration import Labelled
from .model import Arrays, checksum, read_file, write_file
from .network import Network
from .structure import Reach

# Cosines times this are the logits. At 10 and above the loss is content once classes can be told apart,
# and training undoes the smoothing; a threshold needs each class drawn together.
SCALE = 6.0


def identity_loss(refined: torch.Tensor, classes: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return cross_entropy(SCALE * refined @ normalize(classes).T, truth)


def class_means(refined: np.ndarray, truth: np.ndarray) -> np.ndarray:
    sums = np.zeros((truth.max() + 1, refined.shape[1]), np.float32)
    np.add.at(sums, truth, refined)
    return sums / np.bincount(truth)[:, None].astype(np.float32)


@dataclass
class Trainer:
    """One training run. The checkpoint, written after each epoch, holds all that the next one needs."""

    data: Labelled
    network: Network
    reach: Reach
    checkpoint: Path | None = None
    history: list[float] = field(default_factory=list)  # validation loss, from before the first epoch
    best: Arrays = field(default_factory=dict)

    def __post_init__(self) -> None:
        settings, held_out = self.data.settings, self.data.draw(self.data.settings.validation)
        self.training, self.validation = self.data.only(~held_out), self.data.only(held_out)
        self.structure = self.training.structure(self.reach)
        self.validation_structure = self.validation.structure(self.reach)

        means = class_means(self.network.refine(self.structure), self.training.truth)
        self.classes = torch.nn.Parameter(self.network.tensor(means))
        self.parameters = dict(self.network.named_parameters()) | {"classes": self.classes}
        optimizer = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.SGD
        self.optimizer = optimizer(self.parameters.values(), lr=settings.learning_rate)

    def run(self) -> list[float]:
        """Train until the validation loss stops falling, and leave the network with its best weights."""
        settings = self.data.settings
        if self.checkpoint is not None and self.checkpoint.exists():
            self._resume(self.checkpoint)
        else:
            self._validate()
        while len(self.history) <= settings.epochs and self._stale() < settings.patience:
            self._epoch(len(self.history))
            self._validate()
            if self.checkpoint is not None:
                self._save(self.checkpoint)
        self.network.set_weights(self.best)
        return self.history

    def _stale(self) -> int:
        return len(self.history) - 1 - int(np.argmin(self.history))

    def _epoch(self, number: int) -> None:
        settings, network = self.data.settings, self.network
        random = np.random.default_rng([self.data.search.seed, number])
        order = random.permutation(len(self.structure))[: settings.epoch_size]
        features = network.tensor(self.structure.features)
        title = f"Epoch {number} of {settings.epochs}; validation loss {min(self.history):.3f}"
        with progress.step(title, len(order)) as advance, torch.enable_grad():
            for start in range(0, len(order), settings.batch_size):
                items = order[start : start + settings.batch_size]
                refined = network(features, self.structure, items)
                loss = identity_loss(refined, self.classes, network.tensor(self.training.truth[items]))
                self.optimizer.zero_grad()
                loss.backward()
                self.optimizer.step()
                advance(len(items))
        if not all(parameter.isfinite().all() for parameter in self.parameters.values()):
            raise InputError(f"training diverged; choose a learning_rate below {settings.learning_rate}")

    def _validate(self) -> None:
        self.history.append(self._validation_loss())
        if not self._stale():
            self.best = self.network.weights()

    def _validation_loss(self) -> float:
        """The loss on held-out identities, against their own means: far steadier than their Q."""
        refined, truth = self.network.refine(self.validation_structure), self.validation.truth
        means = torch.tensor(class_means(refined, truth))
        blocks = zip(torch.tensor(refined).split(1024), torch.tensor(truth).split(1024), strict=True)
        return sum(identity_loss(rows, means, who).item() * len(who) for rows, who in blocks) / len(truth)

    def _identity(self) -> str:
        """What a checkpoint must share with this run. How long to go on may change."""
        settings = asdict(self.data.settings) | {"epochs": 0, "patience": 0, "seed": self.data.search.seed}
        del settings["edge_rounds"]  # they come after the last epoch
        return checksum(settings, {"features": self.data.features, "truth": self.data.truth})

    def _save(self, path: Path) -> None:
        arrays = {f"best/{name}": array for name, array in self.best.items()}
        for name, parameter in self.parameters.items():
            for part, value in {"now": parameter, **self.optimizer.state[parameter]}.items():
                arrays[f"{part}/{name}"] = value.detach().cpu().numpy()
        write_file(path, "checkpoint", {"run": self._identity(), "history": self.history}, arrays)

    def _resume(self, path: Path) -> None:
        content, arrays = read_file(path, "checkpoint")
        if content["run"] != self._identity():
            raise InputError(
                f"{path} is from an interrupted run with other data, settings or seed; "
                "repeat that run to finish it, or delete the file to start again"
            )
        self.history, saved = content["history"], self.optimizer.state_dict()
        for key, array in arrays.items():
            part, name = key.split("/")
            if part == "best":
                self.best[name] = array
            elif part == "now":
                self.parameters[name].detach().copy_(torch.tensor(array))
            else:
                saved["state"].setdefault(list(self.parameters).index(name), {})[part] = torch.tensor(array)
        self.optimizer.load_state_dict(saved)
