"""What a command did, or would do, to the clusters."""

from dataclasses import dataclass, field

import numpy as np

from ..export.summary import counted
from ..readers.options import listed
from .operations.assignment import overlaps
from .state import State

SHOWN = 5  # clusters of each kind that a summary lists


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    """The report of a writing command. After `add`, `ids` and `labels` are those of the given items.

    Examples
    --------
    >>> import graphclust, numpy as np
    >>> with graphclust.Database("library.gcdb") as db:
    ...     changes = db.add(np.eye(9)[:3])
    >>> changes.added, changes.created, changes.summary()
    (3, [0, 1, 2], '3 items added; 3 clusters created (0, 1, 2)')
    """

    added: int
    removed: int
    moved: int  # items that stay, under another cluster id
    created: list[int]  # cluster ids
    retired: list[int]
    merged: dict[int, int]  # the cluster that took most of each retired one
    split: dict[int, int]  # the surviving cluster that each created one took most of its old items from
    named: dict[int, str | None]  # clusters whose name is new, or None if gone
    corrections: int  # how many more there are
    hidden: int = 0  # how many more clusters are hidden
    titles: dict[int, str] = field(default_factory=dict)  # the names and sizes that the summary shows
    dry_run: bool = False
    notes: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def between(cls, old: State, new: State) -> "Changes":
        before, after = old.labels[np.isin(old.seq, new.seq)], new.labels[np.isin(new.seq, old.seq)]
        was, now = (np.flatnonzero(np.bincount(state.labels)) for state in (old, new))
        created, retired = np.setdiff1d(now, was, True), np.setdiff1d(was, now, True)
        moved = before != after
        left, entered, _ = (side[::-1] for side in overlaps(before[moved], after[moved]))
        gone, parted = np.isin(left, retired), np.isin(entered, created) & ~np.isin(left, retired)
        renamed = sorted(
            {cluster for cluster, _ in old.names.items() ^ new.names.items()} - set(retired.tolist())
        )
        merged = dict(zip(left[gone].tolist(), entered[gone].tolist(), strict=True))
        split = dict(zip(entered[parted].tolist(), left[parted].tolist(), strict=True))
        shown = {
            cluster for pairs in (merged, split) for pair in sorted(pairs.items())[:SHOWN] for cluster in pair
        }
        return cls(
            len(new) - len(after),
            len(old) - len(before),
            int(moved.sum()),
            created.tolist(),
            retired.tolist(),
            merged,
            split,
            {cluster: new.names.get(cluster) for cluster in renamed},
            new.corrections["number"].n_unique() - old.corrections["number"].n_unique(),
            len(new.hidden) - len(old.hidden),
            {cluster: (old if cluster in was else new).title(cluster) for cluster in shown},
        )

    def summary(self) -> str:
        """The changes in one line.

        Returns
        -------
        str

        Examples
        --------
        >>> import graphclust, numpy as np
        >>> with graphclust.Database("library.gcdb") as db:
        ...     db.add(np.eye(9)[:3]) and db.name(0, "Ada").summary()
        "1 name changed (0 is 'Ada')"
        """

        def some(pattern: str, pairs: dict) -> str:
            first = sorted(pairs.items())[:SHOWN]
            shown = [pattern.format(*pair, *map(self.titles.get, pair)) for pair in first]
            return ", ".join(shown + ["..."] * (len(pairs) > SHOWN))

        names = {cluster: "unnamed" if name is None else repr(name) for cluster, name in self.named.items()}
        counts = [
            (self.added, "item", "added"),
            (self.removed, "item", "removed"),
            (self.moved, "item", "moved"),
            (len(self.created), "cluster", f"created ({listed(self.created)})"),
            (len(self.split), "cluster", f"split off ({some('{2} from {3}', self.split)})"),
            (len(self.merged), "cluster", f"merged ({some('{2} into {3}', self.merged)})"),
            (len(self.retired) - len(self.merged), "cluster", "emptied"),
            (len(self.named), "name", f"changed ({some('{} is {}', names)})"),
            (abs(self.corrections), "correction", "recorded" if self.corrections > 0 else "dropped"),
            (abs(self.hidden), "cluster", "hidden" if self.hidden > 0 else "no longer hidden"),
        ]
        text = (
            "; ".join(f"{counted(n, noun)} {verb}" for n, noun, verb in counts if n) or "no cluster changed"
        )
        return f"dry run, nothing stored: {text}" if self.dry_run else text

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"note: {note}" for note in self.notes)])


def listed_titles(state: State, clusters: np.ndarray) -> str:
    """The first few of these clusters, by name and size."""
    distinct = list(dict.fromkeys(clusters.tolist()))
    return ", ".join([*map(state.title, distinct[:SHOWN]), *["..."] * (len(distinct) > SHOWN)])
