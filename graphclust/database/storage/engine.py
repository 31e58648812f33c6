"""A LadybugDB file: reading tables, and writing them in one transaction."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

from ... import progress
from ...core.errors import DatabaseError
from ...parallel import map_blocks, threads
from ..schema import KEYS, META, Schema, Table

if TYPE_CHECKING:
    from .patch import Patch

T = TypeVar("T")
LOG_LIMIT = 1 << 26  # bytes of write-ahead log that a long-lived connection lets pile up
BLOCK = 1 << 13  # items that a scan reads at a time
STREAMING = 1 << 27  # bytes of cache for a scan, which reads no page twice
FEW = 256  # up to this many keys, a list beats a join
SIEVE = 1 << 14  # 32-bit words that tell which items lose edges


def side_files(path: Path) -> list[Path]:
    """LadybugDB's logs and locks beside a file. They outlive a process only if it is killed."""
    suffixes = "wal", "wal.checkpoint", "shadow", "tmp", "checkpoint.intent.lock", "checkpoint.apply.lock"
    return [Path(f"{path}.{suffix}") for suffix in suffixes]


class Engine:
    """One file, opened on demand, and for writing only once there is something to write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._handles: tuple[Any, Any] | None = None
        self._writable, self._streaming, self._room = False, False, 0

    def close(self) -> None:
        """Closing rolls back an open transaction, and moves the committed ones from the log to the file."""
        handles, self._handles = self._handles, None
        for handle in handles or ():
            with suppress(RuntimeError):  # on a full disk the log stays, and the next opening replays it
                handle.close()

    def recover(self) -> None:
        """Replay the log of a writer that was killed."""
        with self._guard("recover"):
            self._connect(write=True).execute("CHECKPOINT")
        self.close()
        for file in side_files(self.path):
            if file.suffix in (".lock", ".tmp"):
                file.unlink(missing_ok=True)

    def read(self, table: Table, names: Sequence[str]) -> pl.DataFrame:
        own = dict(zip(("from", "to"), _ends(table), strict=True)) if table.ends else {}
        chosen = ", ".join(f"{own.get(name, f'x.`{name}`')} AS c{i}" for i, name in enumerate(names))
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
        if self._writable:  # patterns without labels misread rows that are still only in the log
            self.close()
        with self._guard("query"):
            connection = self._connect()
            connection.execute("BEGIN TRANSACTION READ ONLY")
            answer = connection.execute(query, parameters)
            found = answer.get_column_names(), answer.get_all()
            connection.execute("COMMIT")
        return found

    def create(self, tables: Schema, rows: Callable[[str], pl.DataFrame], size: int) -> None:
        """Write a new file of about `size` bytes."""
        with (
            self._transaction(size) as execute,
            progress.step("Writing the database", len(tables)) as advance,
        ):
            for table in tables.values():
                execute(table.definition())
                if len(frame := rows(table.name)):
                    execute(f"COPY {table.name} FROM $rows", _given(frame.select(list(table.columns))))
                advance(1)
        with self._guard("write"):
            self._connect(write=True).execute("CHECKPOINT")
        self.close()

    def apply(self, tables: Schema, patch: "Patch") -> None:
        """One transaction. A node goes with all its edges, and edges that are not there are passed over."""
        size = sum(int(rows.estimated_size()) for both in patch.values() for rows in both)
        changed = [table for table in tables.values() if table.name in patch]
        with self._transaction(size) as execute, progress.step("Writing the changes"):
            for table in changed:
                _delete_edges(execute, table, patch[table.name][0])
            for table in changed:
                gone, come = patch[table.name]
                if not table.ends:
                    come = _change_nodes(execute, table, gone, come)
                _insert(execute, table, come)
        if _size(side_files(self.path)[0]) > LOG_LIMIT:
            self.close()

    @contextmanager
    def _transaction(self, size: int) -> Iterator[Callable[..., Any]]:
        needed = 3 * size + (1 << 23)
        if shutil.disk_usage(self.path.parent).free < needed:  # LadybugDB aborts if it cannot write its log
            raise DatabaseError(f"cannot write {self.path}: the disk has less than {needed >> 20} MB free")
        with self._guard("write"):
            connection = self._connect(write=True, more=size)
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
            if isinstance(error, RuntimeError | IndexError | OverflowError | UnicodeError):
                raise DatabaseError(f"cannot {action} {self.path}: {error}") from error
            raise

    def _connect(self, write: bool = False, more: int = 0, streaming: bool = False) -> Any:
        import ladybug

        size = _size(self.path) + _size(side_files(self.path)[0]) + more
        if (write and not self._writable) or size > self._room or streaming != self._streaming:
            self.close()
        if self._handles is None:
            self._writable, self._room = write, size + size // 2 + (1 << 26)
            self._streaming = streaming
            database = ladybug.Database(  # without the two sizes it maps 8 TB
                os.fspath(self.path),
                read_only=not write,
                buffer_pool_size=STREAMING if streaming else (1 << 29) + 4 * self._room,
                max_db_size=1 << (4 * self._room).bit_length(),
                max_num_threads=threads(),
                auto_checkpoint=False,
                throw_on_wal_replay_failure=False,  # a log cut off in mid-write counts up to its last commit
            )
            self._handles = ladybug.Connection(database), database
        return self._handles[0]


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
    return {"rows": rows.to_arrow().rename_columns([f"c{i}" for i in range(rows.width)])}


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
    if table.name == "IN_CLUSTER" and len(gone) <= FEW:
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
    sifted = "(list_extract($sieve, a.seq % $size / 32 + 1) >> (a.seq % 32)) & 1 = 1"
    match = _pattern(table).replace(")", " {seq: c0})", 1)
    execute(
        f"LOAD FROM $rows MATCH {match} WHERE {sifted} WITH x, {gap} AS gap WHERE gap = 0 DELETE x",
        _given(gone)
        | {"sieve": np.packbits(sieve, bitorder="little").view("<u4").tolist(), "size": len(sieve)},
    )
