"""Which statements `query` lets through, and the form of their answers.

A read-only transaction stops writes to tables. It does not stop a statement from ending that transaction,
or from reading and writing files, so those are refused here.
"""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from ...core.errors import InputError
from ...readers.columns import series

_NOT_CODE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|//[^\r\n]*|/\*.*?\*/""", re.DOTALL)
_START = re.compile(r"\s*(MATCH|OPTIONAL|WITH|UNWIND|RETURN|CALL)\b", re.IGNORECASE)
_LOAD = re.compile(r"(?<![a-z_])LOAD[^\w,()]+(FROM|WITH)\b", re.IGNORECASE)
_CALL = re.compile(
    r"(?<![a-z_.])CALL\b(?!\s*(show_tables|table_info|show_connection|db_version)\s*\()", re.IGNORECASE
)


def checked(query: str) -> str:
    """The query as it is to run: without comments, so that LadybugDB reads no other code than was checked."""
    query = (
        _NOT_CODE.sub(lambda found: " " if found[0][0] == "/" else found[0], query).strip().removesuffix(";")
    )
    code = _NOT_CODE.sub(lambda found: " `` " if found[0][0] == "`" else " '' ", query)
    if ";" in code:
        raise InputError("query runs one statement at a time")
    if not _START.match(code) or _LOAD.search(code) or _CALL.search(code):
        raise InputError(
            "query is read-only and touches no file: it runs MATCH, WITH, UNWIND and RETURN, "
            "and CALL only for show_tables, table_info, show_connection and db_version"
        )
    return query


def values(query: str, parameters: Mapping[str, Any] | None) -> dict[str, Any]:
    """A plain Python value for each `$name`. LadybugDB would answer a missing one with no rows."""
    code = _NOT_CODE.sub(lambda found: found[0].strip("`") if query[found.start() - 1] == "$" else " ", query)
    if missing := sorted(set(re.findall(r"\$(\w+)", code)) - set(parameters or {})):
        raise InputError(f"the query has no value for ${', $'.join(missing)}")
    return {name: _plain(value) for name, value in (parameters or {}).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | range | pl.Series):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


def frame(names: list[str], rows: list[list]) -> pl.DataFrame:
    """An answer as a table. Cypher allows two columns of one name, and a table does not."""
    table: dict[str, pl.Series] = {}
    for index, name in enumerate(names):
        while name in table:
            name += "_"
        table[name] = series(name, [row[index] for row in rows])
    return pl.DataFrame(table)
