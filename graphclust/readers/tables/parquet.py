"""Parquet files, a batch or a row group at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Shard
from .. import columns, limits
from ..arrays import storage
from . import vectors


def batches(paths: list[Path]) -> Iterator[Iterator[pl.DataFrame]]:
    """The batches of each file in turn, once the size of them all is known to be workable."""
    import pyarrow.parquet as pq

    n = values = 0
    for path in paths:
        try:
            about = pq.read_metadata(path)
        except ValueError:
            raise InputError(f"{path.name} is cut off, or is no Parquet file") from None
        n += about.num_rows
        groups = map(about.row_group, range(about.num_row_groups))
        values += sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    d = values // max(n, 1)
    if d > vectors.WIDE:  # narrower rows may be edges
        limits.check_size(n, d)
        storage.check_disk(4 * values)
    for path in paths:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield map(columns.from_arrow, file.iter_batches(max(storage.BLOCK // max(d, 1), 1000)))


def shards(paths: list[Path], names: list[str]) -> tuple[Shard, ...]:
    """One shard per row group, of the vectors in the columns `names`."""
    import pyarrow.parquet as pq

    found, start = [], 0
    for path in paths:
        about = pq.read_metadata(path)
        for group in range(about.num_row_groups):
            if count := about.row_group(group).num_rows:
                found.append((start, start + count, partial(_read_group, path.absolute(), group, names)))
                start += count
    return tuple(found)


def _read_group(path: Path, group: int, names: list[str]) -> np.ndarray:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        parts = file.iter_batches(1 << 12, row_groups=[group], columns=names)
        return np.concatenate([vectors.extract(columns.from_arrow(part), names, 0) for part in parts])
