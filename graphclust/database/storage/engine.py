"""A LadybugDB file: reading tables, and writing them in one transaction."""

import ctypes
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ... import progress
from ...core.errors import DatabaseError
from ...parallel import map_blocks, threads
from ..schema import KEYS, META, Patch, Schema, Table, decode_meta, schema_in

T = TypeVar("T")
BLOCK = 1 << 13  # items that a scan reads at a time
BATCH = 1 << 11  # rows that LadybugDB takes at a time
STREAMING = 1 << 27  # bytes of cache for a scan, which reads no page twice
FEW = 256  # up to this many keys, a list beats a join
SIEVE = 1 << 14  # 32-bit words that tell which items lose edges
_NO_MEMORY = re.compile(
    "mmap|buffer manager|bad_alloc|allocate memory|temporarily unavailable", re.IGNORECASE
)


class StatementError(DatabaseError):
    """LadybugDB failed, and neither memory, a lock nor its version is the cause."""


class LockConflict(DatabaseError):
    """LadybugDB could not take its own lock on the file."""


def side_files(path: Path) -> list[Path]:
    """The logs and locks that LadybugDB looks for beside a file."""
    suffixes = "wal", "wal.checkpoint", "shadow", "checkpoint.intent.lock", "checkpoint.apply.lock"
    return [Path(f"{path}.{suffix}") for suffix in suffixes]


def check_version(path: Path, version: int, exact: bool = False) -> None:
    """Refuse a storage version that is newer than LadybugDB's or, if `exact`, any other."""
    import ladybug

    own = ladybug.Database.get_storage_version()
    if version > own or (exact and version != own):
        raise _other_version(path, f"it has storage version {version}, and the installed one has {own}")


class Engine:
    """One file, opened on demand. Given the `room` for so many more bytes, it is opened for writing.

    Messages call the file `name`. LadybugDB takes over the files beside one that it writes.
    """

    def __init__(self, path: Path, name: Path | None = None, room: int | None = None) -> None:
        self.path, self._name, self._room = path, name or path, room
        self._handles: tuple[Any, Any] | None = None
        self._streaming = False

    def close(self) -> None:
        """Closing rolls back an open transaction."""
        handles, self._handles = self._handles, None
        for handle in handles or ():
            with suppress(RuntimeError):  # on a full disk its log stays, and the next opening replays it
                handle.close()

    def leak(self) -> None:
        """Let go of the file in such a way that it is never closed."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._handles))
        self._handles = None

    def meta(self) -> dict:
        """The values of the Meta table."""
        try:
            rows = self.read(META, list(META.columns))
        except StatementError as error:
            raise DatabaseError(
                f"{self._name} is damaged, or not a graphclust database ({error.__cause__})"
            ) from error
        return decode_meta(rows, self._name)

    def columns_in(self, pages: Sequence[range]) -> set[tuple[str, str]]:
        """The tables and properties that lie on these pages."""
        found = set()
        for table in schema_in(self.meta()).values():
            chunks = f"CALL storage_info('{table.name}') RETURN column_name, start_page_idx, num_pages"
            for chunk, start, count in self.ask(chunks)[1]:
                if count and any(span.start < start + count and start < span.stop for span in pages):
                    names = [name for name in table.columns if f"{chunk}_".startswith(f"{name}_")]
                    found.add((table.name, max(names, key=len, default="id")))
        return found

    def read(self, table: Table, names: Sequence[str], in_order: bool = False) -> pl.DataFrame:
        """Some columns. With `in_order`, the rows come in the same order from every call."""
        own = dict(zip(("from", "to"), _ends(table), strict=True)) if table.ends else {}
        chosen = ", ".join(f"{own.get(name, f'x.`{name}`')} AS c{i}" for i, name in enumerate(names))
        chosen += " ORDER BY offset(id(x))" * in_order
        with self._guard("read"):
            connection = self._connect(streaming=self._streaming and table == META)
            arrow = connection.execute(f"MATCH {_pattern(table)} RETURN {chosen}").get_as_arrow(1 << 16)
        return pl.DataFrame(arrow.rename_columns(list(names)))

    def scan(self, table: Table, names: Sequence[str], job: Callable[[pl.DataFrame], T]) -> list[T]:
        """`job` on each block of the items, or of the arcs between them, on all cores and in order of `seq`.

        The named properties must never be null. A block has them, and `seq` or else `from` and `to`.
        """
        import ladybug

        # Each value returned has its price, and `b.seq` would cost a join: so both ends come as one number.
        alias, key = ("a", "(a.seq << 32) + offset(id(b))") if table.ends else ("x", "x.seq")
        chosen = ", ".join([f"{key} AS seq", *(f"x.{name} AS {name}" for name in names)])

        def block(a: int, b: int) -> T:
            span = f"{alias}.seq >= {ordered[a]} AND {alias}.seq <= {ordered[b - 1]}"
            with ladybug.Connection(database) as connection:
                rows = _quickly(connection, f"MATCH {_pattern(table)} WHERE {span} RETURN {chosen}")
            if table.ends:
                both = rows.drop_in_place("seq").to_numpy()
                rows = rows.with_columns(**{"from": both >> 32, "to": seq[both & 0xFFFFFFFF]})
            return job(rows)

        with self._guard("read"):
            connection = self._connect(streaming=_size(self.path) > STREAMING)
            database = connection.database
            known = _quickly(connection, "MATCH (x:Item) RETURN offset(id(x)) AS place, x.seq AS seq")
            places, ordered = known["place"].to_numpy(), known["seq"].sort().to_numpy()
            seq = np.zeros(places.max(initial=0) + 1, np.int64)
            seq[places] = known["seq"].to_numpy()
            return map_blocks(block, len(ordered), BLOCK)

    def ask(self, query: str, parameters: dict[str, Any] | None = None) -> tuple[list[str], list[list]]:
        """The column names and rows of one statement, which LadybugDB lets change no table."""
        with self._guard("query"):
            connection = self._connect()
            connection.execute("BEGIN TRANSACTION READ ONLY")
            answer = connection.execute(query, parameters)
            found = answer.get_column_names(), answer.get_all()
            connection.execute("COMMIT")
        return found

    def create(self, tables: Schema, frames: Iterable[tuple[str, pl.DataFrame]]) -> None:
        """Fill a new file."""
        with self._transaction() as execute, progress.step("Writing the database", len(tables)) as advance:
            for name, frame in frames:
                execute(tables[name].definition())
                if len(frame):
                    execute(f"COPY {name} FROM $rows", _given(frame.select(list(tables[name].columns))))
                advance(1)
        self.checkpoint()

    def apply(self, tables: Schema, patch: Patch) -> None:
        """One transaction. A node goes with all its edges, and edges that are not there are passed over."""
        changed = [table for table in tables.values() if table.name in patch]
        with self._transaction() as execute, progress.step("Writing the changes"):
            for table in changed:
                _delete_edges(execute, table, patch[table.name][0])
            for table in changed:
                gone, come = patch[table.name]
                if not table.ends:
                    come = _change_nodes(execute, table, gone, come)
                _insert(execute, table, come)

    def checkpoint(self) -> None:
        """Move the committed transactions from LadybugDB's log into the file, and close it."""
        with self._guard("write"):
            connection = self._connect()
            connection.execute("CHECKPOINT")
            connection.execute("CALL force_checkpoint_on_close=false")
        self.close()

    @contextmanager
    def _transaction(self) -> Iterator[Callable[..., Any]]:
        with self._guard("write"):
            connection = self._connect()
            connection.execute("BEGIN TRANSACTION")
            yield connection.execute
            connection.execute("COMMIT")

    @contextmanager
    def _guard(self, action: str) -> Iterator[None]:
        """After a failed statement LadybugDB would commit each further one, so the connection goes."""
        try:
            yield
        except BaseException as error:
            self.close()
            if not isinstance(error, RuntimeError | IndexError | OverflowError | UnicodeError):
                raise
            if _NO_MEMORY.search(str(error)):
                raise DatabaseError(
                    f"there is not enough memory to {action} {self._name}: {error}"
                ) from error
            if "with a different version" in str(error):
                raise _other_version(self._name, error) from error
            kind = LockConflict if "Could not set lock" in str(error) else StatementError
            raise kind(f"cannot {action} {self._name}: {error}") from error

    def _connect(self, streaming: bool = False) -> Any:
        if streaming != self._streaming:
            self.close()
        if self._handles is None:
            self._streaming = streaming
            if self._room is None and any(map(os.path.lexists, side_files(self.path))):
                with tempfile.TemporaryDirectory() as folder:  # it would take those files for its own
                    Path(folder, "db").symlink_to(self.path.resolve())
                    self._open(Path(folder, "db"))
            else:
                try:
                    self._open(self.path)
                except RuntimeError as error:  # a log cut off in mid-write counts up to its last commit
                    if "past the end of the file" not in str(error) or self._room is None:
                        raise
                    self._open(self.path, whole_log=False)
        return self._handles[0]  # type: ignore[index]

    def _open(self, path: Path, whole_log: bool = True) -> None:
        import ladybug

        size = sum(map(_size, [path, *side_files(path)])) + (self._room or 0)
        room = size + size // 2 + (1 << 26)
        database = ladybug.Database(  # without the two sizes it maps 8 TB
            os.fspath(path),
            read_only=self._room is None,
            buffer_pool_size=STREAMING if self._streaming else (1 << 29) + 4 * room,
            max_db_size=1 << (4 * room).bit_length(),
            max_num_threads=threads(),
            auto_checkpoint=False,
            throw_on_wal_replay_failure=whole_log,
        )
        self._handles = ladybug.Connection(database), database


def _other_version(path: Path, detail: object) -> DatabaseError:
    return DatabaseError(
        f"{path} was written by another version of LadybugDB ({detail}); it is left as it is. Use the "
        "graphclust release that wrote it, or `dump` it there and `restore` it here"
    )


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _pattern(table: Table) -> str:
    if table.ends is None:
        return f"(x:{table.name})"
    return f"(a:{table.ends[0]})-[x:{table.name}]->(b:{table.ends[1]})"


def _ends(table: Table) -> list[str]:
    return [f"{alias}.{KEYS[end]}" for alias, end in zip("ab", table.ends or (), strict=True)]


def _quickly(connection: Any, query: str) -> pl.DataFrame:
    """Twice as fast as `execute`, but it reads null as zero."""
    return pl.DataFrame(connection.query_as_arrow(query, 1 << 11).get_as_arrow())


def _given(rows: pl.DataFrame) -> dict[str, Any]:
    """Rows as the parameter $rows, with the columns c0, c1 and so on. No value ever enters a statement."""
    table = rows.to_arrow().rename_columns([f"c{i}" for i in range(rows.width)])
    return {"rows": table.from_batches(table.to_batches(BATCH), table.schema)}


def _insert(execute: Callable[..., Any], table: Table, rows: pl.DataFrame) -> None:
    """Not by COPY, which bypasses the log: a kill before the next checkpoint would lose its rows."""
    if not len(rows):
        return
    values = [f"`{name}`: c{i}" for i, name in enumerate(table.columns)]
    if table.ends is None:
        create = f"CREATE (:{table.name} {{{', '.join(values)}}})"
    else:
        a, b = (f"{end} {{{KEYS[end]}: c{i}}}" for i, end in enumerate(table.ends))
        create = f"MATCH (a:{a}) MATCH (b:{b}) CREATE (a)-[:{table.name} {{{', '.join(values[2:])}}}]->(b)"
    execute(f"LOAD FROM $rows {create}", _given(rows.select(list(table.columns))))


def _change_nodes(
    execute: Callable[..., Any], table: Table, gone: pl.DataFrame, come: pl.DataFrame
) -> pl.DataFrame:
    """Delete the nodes that only go, and update those that go and come. Returns those that only come."""
    match = f"LOAD FROM $rows MATCH (x:{table.name} {{{table.key}: c0}})"
    deleted, updated = gone.join(come, table.key, "anti"), come.join(gone, table.key, "semi")
    if len(deleted):
        execute(f"{match} DETACH DELETE x", _given(deleted.select(table.key)))
    if len(updated):
        changes = ", ".join(f"x.{name} = c{i}" for i, name in enumerate(table.mutable, 1))
        execute(f"{match} SET {changes}", _given(updated.select(table.key, *table.mutable)))
    return come.join(gone, table.key, "anti")


def _delete_edges(execute: Callable[..., Any], table: Table, gone: pl.DataFrame) -> None:
    if table.ends is None or not len(gone):
        return
    if table.name in ("IN_CLUSTER", "IN_BRANCH") and len(gone) <= FEW:
        execute(f"MATCH {_pattern(table)} WHERE a.seq IN $items DELETE x", {"items": gone["from"].to_list()})
        return
    # Naming the far ends by their offsets spares a join of all the edges with their nodes.
    far = f"MATCH (b:{table.ends[1]}) RETURN {_ends(table)[1]} AS `to`, offset(id(b)) AS place"
    places = pl.DataFrame(execute(far).get_as_arrow(1 << 16))
    gone = gone.select(table.identity).join(places, "to").with_columns(to="place").drop("place")
    if not len(gone):
        return
    # Written as equalities, these would be planned as a cross product or a second join.
    gap = "abs(offset(id(b)) - c1)" + " + abs(x.number - c2)" * ("number" in table.identity)
    # The join alone would scan every list. This filter on the near ends errs only towards yes.
    sieve = np.zeros(32 * min(len(gone), SIEVE), np.bool_)
    sieve[gone["from"].to_numpy() % len(sieve)] = True
    near = _ends(table)[0]
    sifted = f"(list_extract($sieve, {near} % $size / 32 + 1) >> ({near} % 32)) & 1 = 1"
    match = _pattern(table).replace(")", f" {{{KEYS[table.ends[0]]}: c0}})", 1)
    execute(
        f"LOAD FROM $rows MATCH {match} WHERE {sifted} WITH x, {gap} AS gap WHERE gap = 0 DELETE x",
        _given(gone)
        | {"sieve": np.packbits(sieve, bitorder="little").view("<u4").tolist(), "size": len(sieve)},
    )
