"""A large library as plain arrays inside its file, which read many times faster than LadybugDB's tables.

The part starts with a signature and the length of a JSON index, which gives each array's place, type and
shape. A table is the bytes of an Arrow file. Vectors and lists are mapped, so only what is used is read.
The vectors come last, where they can be found without the index.
"""

import json
import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...core.graph import Graph
from ..geometry import Geometry, Lists, Vectors, no_arcs
from ..geometry.lists import arrays_of
from ..geometry.mapped import mapped, release
from ..schema import GRAPHS, META, Patch, Table, decode_meta, revision_in
from ..state import Deferred, State
from . import loading
from .files import log
from .files.seal import Seal
from .patch import COMES, last_changes, replayed, with_vectors
from .tables import schema_of

_SIGNATURE = b"graphclust snap1"
_START = struct.Struct("<16sQ")
_ALIGNED = 64
_ROWS = 1 << 12  # vectors that are written at a time
_LISTS = ("indptr", "indices", "strength", "weight")


def encode(state: State, frames: Mapping[str, pl.DataFrame]) -> Iterator[bytes | memoryview]:
    """The snapshot of a state, given its tables without their bulk."""
    arrays = {
        name: np.frombuffer(frame.write_ipc(None, compression="lz4").getvalue(), np.uint8)
        for name, frame in frames.items()
        if name not in GRAPHS
    }
    for name, lists in zip(GRAPHS, (state.near, state.linked), strict=True):
        if lists is not None:
            arrays |= {f"{name}.{part}": a for part, a in zip(_LISTS, arrays_of(lists.whole), strict=True)}
    vectors, index, place = state.vectors, dict[str, tuple](), 0
    arrays |= {} if vectors is None else {"hashes": vectors.hashes}
    for name, array in arrays.items():
        index[name], place = (
            (place, array.dtype.str, array.shape),
            place + array.nbytes + -array.nbytes % _ALIGNED,
        )
    index |= {} if vectors is None else {"vectors": (place, "<f4", (len(vectors), state.facts.dim))}
    text = json.dumps(index).encode()
    text += b" " * (-(_START.size + len(text)) % _ALIGNED)
    yield _START.pack(_SIGNATURE, len(text)) + text
    for array in arrays.values():
        yield from (array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNED))
    if vectors is not None:
        yield from (vectors[start : start + _ROWS].data for start in range(0, len(vectors), _ROWS))


def is_at(path: Path, part: Seal) -> bool:
    """Whether this part of a file is a snapshot."""
    return replace(part, size=len(_SIGNATURE)).read(path) == _SIGNATURE


def vectors_in(path: Path, part: Seal, n: int, dim: int) -> np.ndarray:
    """The vectors of a snapshot of n items, whose start may be lost."""
    start = part.start + part.size - 4 * n * dim
    return np.fromfile(path, np.float32, n * dim, offset=start).reshape(n, dim)


def revision(path: Path, parts: Sequence[Seal]) -> str:
    """The revision that the last part of a chain reaches."""
    if is_at(path, parts[-1]):
        return revision_in(Snapshot(path, parts[-1]).table("Meta"))
    *_, (patch, _) = log.decode(parts[-1].read(path))
    return revision_in(patch["Meta"][1])


class Snapshot:
    def __init__(self, path: Path, part: Seal) -> None:
        data = mapped(path, part.start, part.size)
        end = _START.size + _START.unpack_from(data.data)[1]
        self._path, self._index, self._data = path, json.loads(data[_START.size : end].tobytes()), data[end:]

    def table(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        data = self._array(name).tobytes()
        release(self._data)
        return pl.read_ipc(data, columns=columns)

    def state(self, patches: Sequence[Patch]) -> State:
        """The state after these commits."""

        def read(table: Table, names: Sequence[str]) -> pl.DataFrame:
            return replayed(self.table(table.name), table, patches)[list(names)]

        state = loading.load(decode_meta(read(META, list(META.columns)), self._path), read)
        return replace(state, geometry=Deferred(partial(self._geometry, state, patches)))

    def _array(self, name: str) -> np.ndarray:
        place, dtype, shape = self._index[name]
        return self._data[place:][: math.prod(shape) * np.dtype(dtype).itemsize].view(dtype).reshape(shape)

    def _geometry(self, state: State, patches: Sequence[Patch]) -> Geometry:
        tables, seq, first_seq = schema_of(state), state.seq, self.table("Item", ["seq"])["seq"].to_numpy()
        keys = [side["seq"].to_numpy() for patch in patches for side in patch.get("Item", ())]
        origin, row_of = np.full((2, np.concatenate([first_seq[-1:], *keys]).max() + 1), -1)
        origin[first_seq], row_of[seq] = np.arange(len(first_seq)), np.arange(len(seq))
        vectors = None
        if state.facts.dim is not None:
            vectors, places = Vectors.of(self._array("vectors"), self._array("hashes")), origin[seq]
            if adding := with_vectors(patches):
                come = replayed(adding[0]["Item"][1].select("seq", "vector").clear(), tables["Item"], adding)
                places[row_of[come["seq"].to_numpy()]] = len(vectors) + np.arange(len(come))
                vectors = vectors.appended(come["vector"].to_numpy().reshape(-1, state.facts.dim))
            vectors = vectors.take(places)

        def lists(name: str, about: dict) -> Lists:
            held = f"{name}.indptr" in self._index
            arrays = (
                [self._array(f"{name}.{part}") for part in _LISTS]
                if held
                else arrays_of(no_arcs(len(first_seq)))
            )
            base = loading.described_graph(arrays, about)
            if (arcs := last_changes(tables[name], patches)) is None:
                return Lists.patched(base, origin[seq], np.zeros(len(seq), np.bool_), no_arcs(len(seq)))
            a, b = (row_of[arcs[end].to_numpy()] for end in ("from", "to"))
            edited, arcs = np.zeros(len(seq) + 1, np.bool_), arcs.filter(between := (a >= 0) & (b >= 0))
            edited[a] = True
            weights = np.where(arcs[COMES].to_numpy(), arcs["strength"].to_numpy(), -np.inf)
            changes = Graph.from_edges(len(seq), a[between], b[between], weights, arcs["weight"].to_numpy())
            return Lists.patched(base, origin[seq], edited[:-1], changes)

        return loading.geometry_of(state.facts, vectors, lists)
