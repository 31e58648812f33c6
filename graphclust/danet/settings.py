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
    """The clique size and the two bounds are calibrated on the labels when None."""

    neighbors: int = 32  # K of the density (eq. 2)
    clique_size: int | None = None  # most neighbours in a clique
    clique_bound: float | None = None  # τ (eq. 4), a cosine of the user's vectors
    chain_bound: float | None = None  # the cosine at which a chain stops (eq. 3)
    chain_length: int = 16  # most items in a chain
    links: int = 32  # k of algorithm 1
    gcn_layers: int = 2  # 0 turns the clique network off
    lstm_layers: int = 2  # 0 turns the chain network off
    rank: int | None = 32  # of what is learned on top of the identity in W and the values; None: full
    hidden: int = 32  # width of the LSTM and the keys
    attention_bias: bool = True  # favour chain items that are close to the item itself
    strict_chains: bool = False  # a chain bound that keeps other identities out; always, without the GCN
    optimizer: str = "adam"
    learning_rate: float = 0.001
    epochs: int = 12
    epoch_size: int | None = 2048  # items drawn between two validations; None: all
    batch_size: int = 128
    patience: int = 3  # epochs without a lower validation loss before training stops
    validation: float = 0.25  # share of the identities held out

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
        """A preset with some settings changed."""
        check_choice("preset", preset, PRESETS)
        for name in changes:
            check_choice("a DA-Net setting", name, [field.name for field in fields(cls)])
        return replace(PRESETS[preset], **changes)

    @property
    def listed(self) -> int:
        """Neighbours that the first search has to find."""
        return max(self.neighbors, self.clique_size or 0)

    @property
    def centred(self) -> bool:
        """Vectors are centred, unless the user gave a bound: that is a cosine of their own vectors."""
        return self.clique_bound is None and self.chain_bound is None


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        neighbors=256,
        clique_size=256,
        clique_bound=0.6,
        chain_length=64,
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
