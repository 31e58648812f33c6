"""A calibrated network, and its file: safetensors with a JSON header and a checksum."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..core.errors import InputError
from ..export.targets import Target, atomic
from .inputs import Inputs
from .settings import Settings
from .structure import Reach

FORMAT = 2  # format 1 has no edge network, and is read too
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Model:
    """All that is needed to refine and cluster new vectors. `DANet.fit` and `DANet.calibrate` make one.

    Parameters
    ----------
    settings : Settings
    inputs : Inputs
        The dimension, metric and centre of the training vectors.
    reach : Reach
        The clique size, and the cosines at which cliques and chains stop.
    threshold : float
        θ of algorithm 1, a cosine of refined vectors.
    weights : dict of ndarray
        Empty for the initial weights.
    history : list of float
        The validation loss at first and after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.danet import DANet
    >>> truth = np.arange(6).repeat(5)
    >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
    >>> model = DANet(epochs=0).fit(vectors, truth).model
    >>> model.inputs.dim
    8
    """

    settings: Settings
    inputs: Inputs
    reach: Reach
    threshold: float
    weights: Arrays = field(default_factory=dict)
    history: list[float] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Give everything but the weights as JSON data.

        Returns
        -------
        dict

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> model = DANet(epochs=0).fit(vectors, truth).model
        >>> list(model.to_json())
        ['settings', 'inputs', 'reach', 'threshold', 'history']
        """
        return {
            "settings": asdict(self.settings),
            "inputs": self.inputs.to_json(),
            "reach": asdict(self.reach),
            "threshold": self.threshold,
            "history": self.history,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], weights: Arrays | None = None) -> "Model":
        """Rebuild a model.

        Parameters
        ----------
        data : dict
            From `to_json`.
        weights : dict of ndarray, optional

        Returns
        -------
        Model

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet, Model
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> model = DANet(epochs=0).fit(vectors, truth).model
        >>> Model.from_json(model.to_json()).threshold == model.threshold
        True
        """
        settings = Settings(**{"edge_rounds": 0} | data["settings"])
        parts = settings, Inputs.from_json(data["inputs"]), Reach(**data["reach"])
        return cls(*parts, data["threshold"], weights or {}, data["history"])

    def save(self, path: Target) -> None:
        """Write the model to one file, which appears whole or not at all.

        Parameters
        ----------
        path : path

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> model = DANet(epochs=0).fit(vectors, truth).model
        >>> model.save("model.safetensors")
        """
        write_file(path, "model", self.to_json(), self.weights)

    @classmethod
    def load(cls, path: Target) -> "Model":
        """Read a model file, and check it against its checksum.

        Parameters
        ----------
        path : path

        Returns
        -------
        Model

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet, Model
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> model = DANet(epochs=0).fit(vectors, truth).model
        >>> model.save("model.safetensors")
        >>> Model.load("model.safetensors").threshold == model.threshold
        True
        """
        return cls.from_json(*read_file(path, "model"))


def write_file(path: Target, kind: str, content: dict[str, Any], arrays: Arrays) -> None:
    """A model or a checkpoint. The same content gives the same bytes."""
    header = {"kind": kind, "format": FORMAT, "content": content, "sha256": checksum(content, arrays)}
    with atomic(path) as temporary:
        temporary.write_bytes(save(arrays, {"graphclust.danet": json.dumps(header)}))


def read_file(path: Target, kind: str) -> tuple[dict[str, Any], Arrays]:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such DA-Net {kind} file")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["graphclust.danet"])
            found = header["kind"], header["format"]
            arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
        known = found in ((kind, 1), (kind, FORMAT))
        whole = not known or header["sha256"] == checksum(header["content"], arrays)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a DA-Net {kind} ({error})") from error
    if not known:
        raise InputError(
            f"{path} is a DA-Net {found[0]} of format {found[1]}; "
            f"this version of graphclust needs a {kind} of format 1 or {FORMAT}"
        )
    if not whole:
        raise InputError(f"{path} is damaged: its content does not match its checksum")
    return header["content"], arrays


def checksum(content: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
