"""What an edit did, in names and sizes, as read from the clusters before and after it."""

import numpy as np
import polars as pl

from ..export.report.catalog import Catalog
from ..export.summary import counted

LISTED = 3  # clusters named in one clause, and clauses in one message
UNCHANGED = {
    "same": "Saved: these two stay together.",
    "different": "Saved: these two stay apart.",
    "undo": "Undone. No cluster changed.",
    "redo": "Redone. No cluster changed.",
}


def echo(action: str, before: Catalog, after: Catalog) -> str:
    """Such as "Merged Cluster 4 (12) and Ada (30) into Ada (42)."."""
    old, new = _Side(before), _Side(after)
    if before.level != after.level or len(old.labels) != len(new.labels):
        counts = f"{counted(len(new.labels), 'item')} in {counted(len(new.sizes), 'cluster')}"
        clauses = [f"now on level {after.level}, with {counts}"]
    else:
        clauses = _moves(old, new)
        both = old.sizes.keys() & new.sizes.keys()
        merged = set(new.labels[old.labels != new.labels].tolist())
        for id_ in sorted({id_ for id_, _ in old.names.items() ^ new.names.items()} & both - merged):
            named, verb = id_ in new.names, "renamed" if id_ in old.names else "named"
            clauses.append(
                f"{verb} {old.title(id_)} “{new.names[id_]}”"
                if named
                else f"took the name off {old.title(id_)}"
            )
        for verb, ids in (("hid", new.hidden - old.hidden), ("restored", old.hidden - new.hidden)):
            clauses += [f"{verb} {new.titles(sorted(ids & both))}"] if ids & both else []
    if not clauses:
        return UNCHANGED.get(action, "No cluster changed.")
    more = [f"and {counted(len(clauses) - LISTED, 'more change')}"] * (len(clauses) > LISTED)
    text = "; ".join(clauses[:LISTED] + more)
    text = {"undo": "undone: ", "redo": "redone: "}.get(action, "") + text
    return f"{text[0].upper()}{text[1:]}."


class _Side:
    def __init__(self, catalog: Catalog) -> None:
        groups = catalog.groups(catalog.level)
        self.labels, self.names = groups.labels, catalog.clustering.names
        self.sizes = dict(zip(groups.ids.tolist(), groups.sizes.tolist(), strict=True))
        self.hidden = set(groups.ids[catalog.hidden(catalog.level)].tolist())

    def title(self, id_: int) -> str:
        return f"{self.names.get(id_, f'Cluster {id_}')} ({self.sizes[id_]:,})"

    def titles(self, ids: list[int]) -> str:
        more = [f"{len(ids) - LISTED:,} more"] * (len(ids) > LISTED)
        *others, last = [*map(self.title, ids[:LISTED]), *more]
        return f"{', '.join(others)} and {last}" if others else last


def _moves(old: _Side, new: _Side) -> list[str]:
    moved = np.flatnonzero(old.labels != new.labels)
    flows = pl.DataFrame({"from": old.labels[moved], "to": new.labels[moved]}).group_by("to", "from").len()
    targets = flows.sort("len", "from", descending=[True, False]).group_by("to", maintain_order=True).all()
    clauses = []
    for target, sources, counts in targets.rows():
        if all(count == old.sizes[source] for source, count in zip(sources, counts, strict=True)):
            joined = old.titles(sources + [target] * (target in old.sizes))
            clauses.append(f"merged {joined} into {new.title(target)}")
        else:
            left = old.titles(sources)
            clauses.append(f"moved {counted(sum(counts), 'item')} from {left} to {new.title(target)}")
    return clauses
