"""AnnData, in memory or as an .h5ad file."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.extras import require
from .. import limits
from ..options import Reading, listed

_USUAL = {"vectors": ("X_pca", "X"), "distance": ("distances",), "affinity": ("connectivities",)}


def load(source: Any, reading: Reading) -> tuple[Any, str, Any, str]:
    """The array to cluster, its kind, the observations as a pandas table, and a note on which array it is."""
    reading.refuse("AnnData", "header", "decimal")
    with _opened(source) as (parts, read):
        only_graph = "connectivities" in parts.get("obsp", {}) and "X_pca" not in parts.get("obsm", {})
        chosen = reading.kind or ("graph" if only_graph and reading.vector_column is None else "vectors")
        kind = "affinity" if chosen == "graph" else chosen
        found = {"X": parts["X"]} if kind == "vectors" and parts.get("X") is not None else {}
        for group in ("layers", "obsm") if kind == "vectors" else ("obsp",):
            found |= dict(parts.get(group, {}))
        wanted = _USUAL[kind] if reading.vector_column is None else (str(reading.vector_column),)
        key = next((key for key in wanted if key in found), None)
        if key is None:
            raise InputError(
                f"there is no {' or '.join(wanted)}; --vector-column chooses among {listed(found, 12)}"
            )
        others = [name for name in found if name != key]
        note = f"the numbers are from {key!r}" + f"; --vector-column can choose {listed(others)}" * bool(
            others
        )
        return read(found[key]), chosen, read(parts["obs"]), note


def observations(source: Any) -> Any:
    """The pandas table `obs`."""
    with _opened(source) as (parts, read):
        return read(parts["obs"])


@contextmanager
def _opened(source: Any) -> Iterator[tuple[Mapping[str, Any], Callable[[Any], Any]]]:
    """The parts by name, and the function that loads one. Of a file, only what is needed is loaded."""
    if not isinstance(source, Path):
        parts = {name: getattr(source, name) for name in ("X", "layers", "obsm", "obsp", "obs")}
        yield parts, lambda part: part.to_memory() if hasattr(part, "to_memory") else part
        return
    anndata = require("anndata", "anndata", "reading .h5ad")

    def read(part: Any) -> Any:
        limits.check_memory(getattr(part, "nbytes", 0), f"unpacking {part.name}")
        return anndata.io.read_elem(part)

    with require("h5py", "anndata", "reading .h5ad").File(source, "r") as file:
        if "obs" not in file:
            raise InputError("the file has no obs, so it is no AnnData; name a plain HDF5 file .h5")
        yield file, read
