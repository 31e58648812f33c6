"""What the user can choose about the network and its training."""

import numbers
from dataclasses import dataclass, fields, replace
from typing import Any

from ..core.errors import InputError, check_choice

_COUNTS = {  # the least and the most of each whole-number setting
    "neighbors": (1, 4096),
    "clique_size": (1, 4096),
    "chain_length": (1, 1024),
    "links": (1, 4096),
    "gcn_layers": (0, 64),
    "lstm_layers": (0, 64),
    "edge_rounds": (0, 16),
    "rank": (1, 4096),
    "hidden": (1, 4096),
    "epochs": (0, 10**6),
    "epoch_size": (1, 10**9),
    "batch_size": (1, 10**6),
    "patience": (1, 10**6),
}
_RANGES = {"clique_bound": (-1, 1), "chain_bound": (-1, 1), "learning_rate": (0, 10), "validation": (0, 1)}
_OPTIONAL = ("clique_size", "clique_bound", "chain_bound", "rank", "epoch_size")


@dataclass(frozen=True)
class Settings:
    """The network's shape and its training. `PRESETS` holds the default and the paper's.

    Parameters
    ----------
    neighbors : int
        K of the density (eq. 2).
    clique_size : int, optional
        The most neighbours in a clique. Calibrated on the labels if None, as are the two bounds.
    clique_bound, chain_bound : float, optional
        τ (eq. 4), and where a chain stops (eq. 3), as cosines of the user's vectors.
    chain_length : int
        The most items in a chain.
    links : int
        k of algorithm 1, and the edges per item that the edge network weights.
    gcn_layers, lstm_layers : int
        Depths of the clique and the chain network; 0 turns one off.
    edge_rounds : int
        The most rounds of the edge network; 0 turns it off.
    rank : int or None
        The rank of what W and the values learn on top of the identity; None is full.
    hidden : int
        The width of the LSTM and the keys.
    attention_bias : bool
        Favour chain items that are close to the item itself.
    strict_chains : bool
        Calibrate a chain bound that keeps other identities out. Always so without the clique network.
    optimizer : {"adam", "sgd"}
    learning_rate : float
    epochs : int
        The most epochs; 0 only calibrates.
    epoch_size : int or None
        Items drawn between two validations; None is all.
    batch_size : int
    patience : int
        Epochs without a lower validation loss before training stops.
    validation : float
        The share of the identities that is held out.

    Examples
    --------
    >>> from graphclust.danet import Settings
    >>> Settings(epochs=3).epochs
    3
    """

    neighbors: int = 32
    clique_size: int | None = None
    clique_bound: float | None = None
    chain_bound: float | None = None
    chain_length: int = 16
    links: int = 32
    gcn_layers: int = 2
    lstm_layers: int = 2
    edge_rounds: int = 1
    rank: int | None = 32
    hidden: int = 32
    attention_bias: bool = True
    strict_chains: bool = False
    optimizer: str = "adam"
    learning_rate: float = 0.001
    epochs: int = 12
    epoch_size: int | None = 2048
    batch_size: int = 128
    patience: int = 3
    validation: float = 0.25

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, ("adam", "sgd"))
        for name, (low, high) in (_COUNTS | _RANGES).items():
            value, whole = getattr(self, name), name in _COUNTS
            if value is None and name in _OPTIONAL:
                continue
            if whole and not (isinstance(value, numbers.Integral) and low <= value <= high):  # type: ignore[operator]
                raise InputError(f"{name} must be a whole number from {low} to {high}; got {value!r}")
            if not whole and not (isinstance(value, numbers.Real) and low < value < high):  # type: ignore[operator]
                raise InputError(f"{name} must be a number between {low} and {high}; got {value!r}")
            object.__setattr__(self, name, int(value) if whole else float(value))

    @classmethod
    def of(cls, preset: str = "default", **changes: Any) -> "Settings":
        """Take a preset and change some of its settings.

        Parameters
        ----------
        preset : {"default", "paper"}
        **changes
            Fields of `Settings`.

        Returns
        -------
        Settings

        Examples
        --------
        >>> from graphclust.danet import Settings
        >>> Settings.of("paper", epochs=3).clique_bound
        0.6
        """
        check_choice("preset", preset, PRESETS)
        for name in changes:
            check_choice("a DA-Net setting", name, [field.name for field in fields(cls)])
        return replace(PRESETS[preset], **changes)

    @property
    def listed(self) -> int:
        """The number of neighbours that the first search has to find.

        Examples
        --------
        >>> from graphclust.danet import Settings
        >>> Settings(clique_size=50).listed
        50
        """
        return max(self.neighbors, self.clique_size or 0)

    @property
    def centred(self) -> bool:
        """Whether vectors are centred: not if a bound is given, which is a raw cosine.

        Examples
        --------
        >>> from graphclust.danet import Settings
        >>> Settings().centred, Settings(clique_bound=0.6).centred
        (True, False)
        """
        return self.clique_bound is None and self.chain_bound is None


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        neighbors=256,
        clique_size=256,
        clique_bound=0.6,
        chain_length=64,
        edge_rounds=0,
        rank=None,
        hidden=256,
        attention_bias=False,
        strict_chains=True,
        optimizer="sgd",
        learning_rate=0.01,
        epoch_size=None,
        batch_size=32,
    ),
}
