"""A later batch never changes a stored value."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

from graphclust import Database, InputError

DAY, NOON = dt.date(2020, 1, 2), dt.datetime(2020, 1, 2, 12)


def batch(row, value):
    column = value if isinstance(value, pl.Series) else pl.Series([value])
    return pl.DataFrame({"id": [str(row)], "vector": np.eye(9)[[row]], "own": column})


@pytest.mark.parametrize(
    ("stored", "given", "kept"),
    [
        (2**60 + 1, 3.0, 3),
        (2, 1.5, 1.5),
        (pl.Series([2], dtype=pl.Int8), 2**40, 2**40),
        (pl.Series([0.5], dtype=pl.Float32), 0.1, 0.1),
        (DAY, "2021-03-04", dt.date(2021, 3, 4)),
        (NOON, DAY, dt.datetime(2020, 1, 2)),
        ("007", 8, "8"),
        (7, "8", 8),
        ([1, 2], [0.5], [0.5]),
        (None, DAY, DAY),
        (DAY, None, None),
    ],
)
def test_values_that_fit_are_taken(path, stored, given, kept):
    with Database(path) as db:
        db.add(batch(0, stored))
        db.add(batch(1, given))
    with Database(path) as db:
        assert db.result().items.columns["own"].to_list() == [batch(0, stored)["own"].to_list()[0], kept]


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (2**60 + 1, 1.5),
        (1.5, 2**60 + 1),
        (-1, pl.Series([2**63], dtype=pl.UInt64)),
        ([2**60 + 1], [1.5]),
        ({"a": 2**60 + 1}, {"a": 1.5}),
        (DAY, 5),
        (5, DAY),
        (DAY, NOON),
        (DAY, "03/04/2021"),
        (NOON, NOON.replace(tzinfo=dt.UTC)),
        (7, "007"),
        (True, 2),
    ],
)
def test_values_that_do_not_fit_are_refused(db, stored, given):
    db.add(pl.concat([batch(0, stored), batch(1, stored)]))
    for command, row in ((db.add, 2), (db.update, 1)):
        with pytest.raises(InputError, match="the column 'own' is stored as"):
            command(batch(row, given))
    assert db.result().items.columns["own"].to_list() == [stored] * 2
    db.update(pl.concat([batch(0, given), batch(1, given)]))
    assert db.result().items.columns["own"].equals(pl.concat([batch(0, given)] * 2)["own"])


def test_every_type_comes_back_from_an_add_and_from_an_undone_remove(path, faces):
    values = {
        "int": [2**63 - 1, -(2**63)],
        "unsigned": pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
        "float": [float("inf"), 5e-324],
        "nan": [float("nan"), -1.5],
        "text": ["", "a\0\n" * 3000],
        "bytes": [b"", b"\xff\x00"],
        "day": [dt.date(1, 1, 1), dt.date(9999, 12, 31)],
        "time": [dt.datetime(1900, 1, 1, microsecond=1), NOON],
        "zoned": [NOON.replace(tzinfo=dt.UTC)] * 2,
        "flag": [True, False],
        "list": [[], [None, 2**60 + 1]],
        "texts": [["", None], []],
        "nested": [[[1.5], [], None], []],
        "record": [{"a": None, "b": ["x"]}, {"a": 1, "b": None}],
        "records": [[{"a": 1}, {"a": None}], []],
    }
    table = pl.concat([pl.DataFrame(values), pl.DataFrame(values).clear(1)] * 80)
    commands = [
        lambda db: db.add(table[:231].with_columns(vector=faces[0][:231]), vector_column="vector"),
        lambda db: db.add(table[231:].with_columns(vector=faces[0][231:]), vector_column="vector"),
        lambda db: (db.remove(0, 1, 2, 238), db.undo()),
    ]
    for command in commands:
        with Database(path) as db:
            command(db)
        with Database(path) as db:
            stored = db.result().items.columns
            assert [name for name in values if not stored[name].equals(table[name][: len(db)])] == []
