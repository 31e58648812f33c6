"""A large library's vectors and graphs as plain arrays in the private folder `DB.graphclust-cache/`.

They read many times faster than LadybugDB's tables. The cache counts only for the revision that it names,
and if its checksums hold; else it is passed over, and written again.
"""

import json
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.graph import Graph
from ...core.nodes import Nodes
from ...parallel import map_blocks
from ..state import Facts, Geometry
from ..vectors import allocated
from .loading import described_graph

MIN_BYTES = 1 << 27  # of a database that has a cache
BLOCK = 1 << 24  # bytes under one checksum
_LISTS = ("indptr", "indices", "weights", "values")


class Cache:
    def __init__(self, database: Path) -> None:
        self._database, self._folder = database, Path(f"{database}.graphclust-cache")

    def holds(self, revision: str) -> bool:
        return len(revision) == 32 and (self._folder / f"{revision}.json").is_file()

    def read(self, revision: str, facts: Facts) -> Geometry | None:
        """The geometry of this revision, or None."""
        try:
            index = json.loads((self._folder / f"{revision}.json").read_bytes())
            arrays = {name: self._array(name, **about) for name, about in index.items()}

            def graph(name: str, about: dict, vectors: np.ndarray | None) -> Graph:
                return described_graph([arrays[f"{name}.{part}"] for part in _LISTS], about, vectors)

            vectors = None if facts.dim is None else arrays["vectors"]
            linked = None if facts.linked is None else graph("linked", facts.linked, None)
            nodes = Nodes(arrays["nodes.of_item"], arrays["nodes.first"])
            return Geometry(vectors, nodes, graph("graph", facts.near, vectors), linked)
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def write(self, revision: str, geometry: Geometry) -> None:
        """Store the geometry, if the database is large and there is ample room. A failure costs only time."""
        arrays = {"nodes.of_item": geometry.nodes.of_item, "nodes.first": geometry.nodes.first}
        arrays |= {} if geometry.vectors is None else {"vectors": geometry.vectors}
        for name, graph in (("graph", geometry.graph), ("linked", geometry.linked)):
            arrays |= {f"{name}.{part}": getattr(graph, part) for part in _LISTS if graph is not None}
        with suppress(OSError):
            self.clear()
            size = self._database.stat().st_size
            if (
                len(revision) != 32
                or size < MIN_BYTES
                or shutil.disk_usage(self._folder.parent).free < 5 * size
            ):
                return
            self._folder.mkdir(0o700, exist_ok=True)
            index = {name: self._store(np.ascontiguousarray(array)) for name, array in arrays.items()}
            (self._folder / f"{revision}.json").write_text(json.dumps(index))

    def rename(self, revision: str, later: str) -> None:
        """Let the cache count for a later revision, which has the same geometry."""
        with suppress(OSError):
            (self._folder / f"{revision}.json").rename(self._folder / f"{later}.json")

    def clear(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            for file in sorted(self._folder.iterdir(), key=lambda file: file.suffix != ".json"):
                if file.suffix in (".json", ".array"):
                    file.unlink()
            with suppress(OSError):
                self._folder.rmdir()

    def _store(self, array: np.ndarray) -> dict:
        data = array.reshape(-1).view(np.uint8).data
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=".array", delete=False) as file:
            file.write(data)  # under a name of its own, since readers may write the cache side by side
        checksums = [zlib.crc32(data[start : start + BLOCK]) for start in range(0, len(data), BLOCK)]
        return {
            "file": Path(file.name).name,
            "shape": array.shape,
            "dtype": array.dtype.str,
            "sums": checksums,
        }

    def _array(self, name: str, file: str, shape: list[int], dtype: str, sums: list[int]) -> np.ndarray:
        array = allocated(*shape) if name == "vectors" else np.empty(shape, dtype)
        data = array.reshape(-1).view(np.uint8).data

        def block(start: int, stop: int) -> int:
            with (self._folder / Path(file).name).open("rb", buffering=0) as source:
                source.seek(start)
                source.readinto(data[start:stop])
            return zlib.crc32(data[start:stop])

        if map_blocks(block, len(data), BLOCK) != sums:
            raise ValueError(f"{file} is damaged")
        array.flags.writeable = name != "vectors"
        return array
