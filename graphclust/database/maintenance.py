"""The commands of `Database` that concern its history and its file."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ..connectors.embedding import journal
from ..core.errors import InputError
from .changes import Changes
from .handle import Handle, Location, exclusive
from .operations import (
    growth,
    intake,
    levels,
)
from .storage import dump, salvage, tables


class Maintenance(Handle):
    """Undo, backups and Cypher."""

    @exclusive
    def undo(self, *, dry_run: bool = False) -> Changes:
        """Take back the latest command in `history`. The one that created the library stays.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3")
        >>> db.undo().added
        1
        >>> db.close()
        """
        return self._travel(True, dry_run)

    @exclusive
    def redo(self, *, dry_run: bool = False) -> Changes:
        """Make the command that was undone last again. Any new command forgets the undone ones.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3"), db.undo()
        >>> db.redo().removed
        1
        >>> db.close()
        """
        return self._travel(False, dry_run)

    @exclusive
    def history(self) -> pl.DataFrame:
        """List the commands that can be undone or redone, oldest first.

        Returns
        -------
        polars.DataFrame
            The columns time (in UTC), command, changes and undone.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3")
        >>> db.history().drop("time").rows()
        [('remove', '1 item removed', False)]
        >>> db.close()
        """
        history = self._open.history()
        rows = [(e.time, e.command, e.summary, i >= history.done) for i, e in enumerate(history.entries)]
        names = dict.fromkeys(["time", "command", "changes"], pl.String)
        return pl.DataFrame(rows, names | {"undone": pl.Boolean}, orient="row")

    @exclusive
    def rebase(self, old: Location, new: Location, *, dry_run: bool = False) -> Changes:
        """Follow a folder that has moved: each stored path that is in `old` comes to be in `new`.

        Parameters
        ----------
        old, new : str or Path
            Folders, as the paths spell them. Sources and all text columns are searched; ids stay.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> import polars as pl
        >>> changes = db.update(pl.DataFrame({"id": ["0"], "path": ["/photos/a.jpg"]}))
        >>> changes = db.rebase("/photos", "/backup/photos")
        >>> db.result().to_polars()["path"][0]
        '/backup/photos/a.jpg'
        >>> db.close()
        """
        state = self._begin(dry_run)
        moved, count = intake.rebased(state, os.fspath(old), os.fspath(new))
        return self._commit("rebase", state, moved, dry_run, rewrite=True, notes=[f"{count:,} items rebased"])

    @exclusive
    def compact(self, *, dry_run: bool = False) -> Changes:
        """Write the file anew, with no trace of removed items. The history goes too.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3"), db.compact()
        >>> len(db.history())
        0
        >>> db.close()
        """
        state, notes = self._begin(dry_run), list[str]()
        if not dry_run:
            if state.facts.photos:
                journal.discard_all()
            new, notes = growth.purged(state, self._method)
            new = levels.with_hierarchy(new)
            self._write(state, lambda: self._open.rewrite(new), new)
        return replace(Changes.between(state, state), dry_run=dry_run, notes=notes)

    @exclusive
    def dump(self, folder: Location) -> None:
        """Write every table as Parquet.

        Parameters
        ----------
        folder : str or Path
            A new or empty folder.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.dump("backup")
        >>> db.close()
        """
        dump.write(tables.all_tables(self._state), Path(folder))

    @staticmethod
    def salvage(path: Location, folder: Location) -> list[str]:
        """Dump what is intact in a database that is too damaged to open. The file is not changed.

        Parameters
        ----------
        path : str or Path
            The database.
        folder : str or Path
            A new or empty folder.

        Returns
        -------
        list of str
            What the dump lacks. If that is nothing, it is whole.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.close()
        >>> graphclust.Database.salvage("library.gcdb", "rescued")
        []
        """
        return salvage.salvage(Path(path), Path(folder))

    @exclusive
    def restore(self, folder: Location, *, dry_run: bool = False) -> Changes:
        """Fill this database, which must be empty, from a dump.

        Parameters
        ----------
        folder : str or Path
            What `dump` wrote.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.dump("backup")
        >>> db.close()
        >>> with graphclust.Database("copy.gcdb") as copy:
        ...     copy.restore("backup").added
        60
        """
        if len(state := self._begin(dry_run)):
            raise InputError(f"{self.path} already holds items; restore into a new file")
        return self._commit("restore", state, dump.read(Path(folder)), dry_run, rewrite=True)

    @exclusive
    def query(self, statement: str, parameters: dict[str, Any] | None = None) -> pl.DataFrame:
        """Run one read-only Cypher statement.

        Parameters
        ----------
        statement : str
        parameters : dict, optional
            A value for each `$name` in it.

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.query("MATCH (c:Cluster {id: $id}) RETURN c.size", {"id": 0}).item()
        20
        >>> db.close()
        """
        return self._open.query(statement, parameters)

    @exclusive
    def info(self) -> dict[str, Any]:
        """Say what the database holds.

        Returns
        -------
        dict
            Counts, the method and its settings, and the property of each column.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.info()["items"]
        60
        >>> db.close()
        """
        return self._open.info(self._state)

    @property
    @exclusive
    def revision(self) -> str:
        """A text that changes with each commit, by which a view can tell that it is out of date.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> before, changes = db.revision, db.name(0, "Ada")
        >>> db.revision == before
        False
        >>> db.close()
        """
        return self._open.revision

    def _travel(self, back: bool, dry_run: bool) -> Changes:
        state = self._begin(dry_run)
        entry = self._open.history().next(back)
        if dry_run:
            reached = self._open.travel(state, back, dry_run)
        else:
            self._write(state, lambda: self._open.travel(state, back, dry_run))
            reached = self._state
        notes = [f"{'undid' if back else 'redid'} {entry.command}"] if entry and entry.command else []
        return replace(Changes.between(state, reached), dry_run=dry_run, notes=notes)
