"""A session with a Neo4j server: its address, credentials, streamed reads, batched writes and errors."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import unquote

import polars as pl

from ... import progress
from ..._utils.signature import NEO4J_SCHEME
from ...core.errors import InputError, ServerError
from ...core.extras import require

BATCH = 5_000  # rows that are fetched at a time, or written in one transaction
BATCH_BYTES = 1 << 21  # of a table, in one transaction
TIMEOUT = 15  # seconds in which a server must accept a connection
OWN = "graphclust_properties"  # on a node or relationship: the names of the properties that graphclust wrote

# The driver logs the failures that it also raises, and Python prints what no handler takes.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


def parse(address: Any) -> tuple[str, str | None]:
    """The server's URI and the database's name, if one follows it. No error repeats the address."""
    found = re.match(
        rf"{NEO4J_SCHEME}([\w.-]+|\[[\da-f:.]+\])(:\d{{1,5}})?(?:[/\\]([\w.%-]*))?\Z", str(address), re.I
    )
    if found is None or int((found[3] or ":0")[1:]) > 65535:
        raise InputError(
            "a Neo4j address is neo4j://HOST[:PORT][/DATABASE], and holds no user name or password: "
            "set NEO4J_USERNAME and NEO4J_PASSWORD"
        )
    scheme, host, port, database = found.groups("")
    return f"{scheme.lower()}://{host}{port}", unquote(database) or None


def quoted(name: str) -> str:
    """A label or relationship type as Cypher. The parser reads \\u escapes even between backticks."""
    return "`" + checked_name(name).replace("\\", "\\u005C").replace("`", "``") + "`"


def checked_name(name: Any) -> str:
    """A label, relationship type or property name that Neo4j can hold."""
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError(f"a name in Neo4j must be text, not empty and without NUL; got {name!r}")
    return name


@dataclass
class Server:
    """An open session, which keeps account of what it has written."""

    session: Any
    written: dict[str, tuple[int, int]] = field(
        default_factory=dict
    )  # rows done and in all, by what they are
    unconfirmed: int = 0  # rows of a commit that is under way

    def batches(self, statement: str, **parameters: Any) -> Iterator[list[Any]]:
        """The records of a statement, a batch at a time."""
        with self.session.begin_transaction() as transaction:
            records = iter(transaction.run(statement, parameters))
            while batch := list(islice(records, BATCH)):
                yield batch

    def rows(self, statement: str, **parameters: Any) -> list[Any]:
        """All the records of a statement."""
        return [record for batch in self.batches(statement, **parameters) for record in batch]

    def write(self, what: str, statement: str, table: pl.DataFrame, **parameters: Any) -> list[Any]:
        """Run a statement for each `row` of a table, one transaction a batch. It returns `list`."""
        returned: list[Any] = []
        step = min(max(int(BATCH_BYTES * len(table) / max(table.estimated_size(), 1)), 1), BATCH)
        with progress.step(f"Writing {what}", len(table)) as advance:
            for start in range(0, len(table), step):
                self.written[what] = start, len(table)
                rows = table.slice(start, step).to_dicts()
                with self.session.begin_transaction() as transaction:
                    result = transaction.run(f"UNWIND $rows AS row {statement}", parameters, rows=rows)
                    returned += result.single()["list"]
                    self.unconfirmed = len(rows)
                self.written[what], self.unconfirmed = (start + len(rows), len(table)), 0
                advance(len(rows))
        return returned

    def account(self) -> str:
        """What has been written, for an error's message."""
        parts = [f"{done:,} of {total:,} {what}" for what, (done, total) in self.written.items()]
        if not self.unconfirmed and not any(done for done, _ in self.written.values()):
            return "Nothing was written to Neo4j"
        perhaps = f", and perhaps the next {self.unconfirmed:,}" if self.unconfirmed else ""
        return f"Written to Neo4j: {', '.join(parts)}{perhaps}. The same command again completes it"


@contextmanager
def connected(address: Any) -> Iterator[Server]:
    """A session. Any error in the block becomes one that names the server and says what was written."""
    uri, database = parse(address)
    neo4j = require("neo4j", "neo4j", "Neo4j")
    errors, password = neo4j.exceptions, os.environ.get("NEO4J_PASSWORD")
    options = {
        "telemetry_disabled": True,
        "connection_timeout": TIMEOUT,
        "connection_acquisition_timeout": 2 * TIMEOUT,
    }
    auth = neo4j.basic_auth(os.environ.get("NEO4J_USERNAME") or "neo4j", password) if password else None
    server, reached = Server(None), False
    try:
        with (
            neo4j.GraphDatabase.driver(uri, auth=auth, **options) as driver,
            driver.session(database=database, fetch_size=BATCH) as server.session,
        ):
            reached = bool(server.rows("RETURN 1"))
            yield server
    except InputError as error:
        raise InputError(f"{uri}: {error}. {server.account()}") from None
    except (errors.Neo4jError, errors.DriverError, OSError, ValueError) as error:
        if reached and isinstance(error, ValueError):  # before that, it is the driver's answer to a bad host
            raise
        said = str(getattr(error, "message", None) or error).partition("\n")[0].rstrip(".:")
        if isinstance(error, errors.AuthError):
            cause = "the server refused the user name or password" if auth else "the server needs a password"
            cause += "; set NEO4J_USERNAME and NEO4J_PASSWORD"
        elif isinstance(error, errors.Neo4jError):
            cause = f"the server says: {said}"
        else:
            cause = f"{'the connection was lost' if reached else 'cannot connect to the server'} ({said})"
        raise ServerError(f"{uri}: {cause}. {server.account()}") from None
