"""The questions whose answers would improve the clusters most."""

import polars as pl

from .state import State


def questions(state: State, limit: int) -> pl.DataFrame:
    raise NotImplementedError
