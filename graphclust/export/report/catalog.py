"""The front end's questions about one clustering. Each is answered when first asked, and then kept.

app/page/data/offline.js answers the same questions from a report's own data.
"""

import base64
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core import statistics
from ...core.clustering import Clustering
from ...core.errors import InputError, check_choice
from ...core.hierarchy import Hierarchy
from ...review import questions
from .. import layout, summary
from ..overview import Overview
from .groups import Groups
from .records import Records

Json = dict[str, Any]
SHOWN = ("all", "named", "unnamed", "hidden")
TYPICAL = 4  # members that stand for a cluster
QUESTIONS = 100
SIMILAR = 8  # clusters suggested for a merge
EDGES = 500_000  # the heaviest of a network are drawn


class Catalog:
    """A clustering as pages of clusters and items. Threads may share it.

    Parameters
    ----------
    clustering : Clustering
    title : str
    folders : sequence of Path
        Where relative image paths start.
    tree : Hierarchy, optional
        The levels, where the clustering does not hold them all.
    previous : Catalog, optional
        That of the same items and graph before an edit. What the edit left alone is taken over.
    """

    def __init__(
        self,
        clustering: Clustering,
        title: str,
        folders: Sequence[Path],
        tree: Hierarchy | None = None,
        previous: "Catalog | None" = None,
    ) -> None:
        self.clustering, self.title, self.level = clustering, title, clustering.level
        self._tree = tree
        self.records: Records = previous.records if previous else Records(clustering, folders)
        self._levels: dict[int, Groups] = {}
        self._map: dict[str, Json] = {}
        self._laying_out: threading.Lock = previous._laying_out if previous else threading.Lock()
        labels, graph, nodes = clustering.labels, self.records.graph, clustering.nodes
        if previous is None:
            self._inside: np.ndarray = statistics.strength_inside(graph, labels[nodes.first])
            return
        old, self._inside = previous.clustering.labels, previous._inside
        if (moved := old != labels).any():
            touched = np.isin(labels, np.concatenate([old[moved], labels[moved]]), kind="table")
            some, self._inside = np.flatnonzero(touched[nodes.first]), self._inside.copy()
            inside = statistics.strength_inside(graph.subgraph(some), labels[nodes.first[some]])
            self._inside[some] = inside[:-1]
        elif previous.level == self.level:
            self._levels, self._map = previous._levels, previous._map

    # Questions

    def overview(self) -> Json:
        """The counts, the levels and the settings, and how to show an item."""
        clustering, own = self.clustering, self.groups(self.level)
        tree, sizes = self._tree or clustering.tree or self.tree, own.sizes[own.ids >= 0]
        counts = tree.counts
        counts[self.level] = len(sizes)
        powers = np.log2(sizes).astype(np.int64)
        return self.records.described() | {
            "title": self.title,
            "items": len(clustering.labels),
            "clusters": len(sizes),
            "largest": int(sizes.max(initial=0)),
            "alone": int((sizes == 1).sum()),
            "named": len(clustering.names),
            "histogram": np.bincount(powers).tolist(),
            "level": self.level,
            "levels": [{"clusters": n, "support": s} for n, s in zip(counts, tree.support, strict=True)],
            "settings": summary.settings(clustering),
            "notes": list(clustering.notes),
        }

    def clusters(
        self,
        level: int,
        show: str = "",
        query: str = "",
        within: Sequence[int] = (),
        start: int = 0,
        count: int = 60,
    ) -> Json:
        """A page of a level's clusters, the largest first.

        `show` is one of `SHOWN`, or empty for hidden and other clusters alike. `query` is an id, or is sought
        in names and keywords. `within`, a level and an id, keeps those that share items with that cluster.
        """
        check_choice("show", show or "all", SHOWN)
        groups, names, hidden = self.groups(level), self.names(level), self.hidden(level)
        kept = np.ones(len(groups.ids), np.bool_) if not show else hidden == (show == "hidden")
        if show in ("named", "unnamed"):
            kept &= np.isin(groups.ids, list(names)) == (show == "named")
        if within:
            other_level, other_id = within
            other = self.groups(other_level)
            kept &= np.bincount(groups.of_item[other.rows(other.number(other_id))], minlength=len(kept)) > 0
        numbers = np.flatnonzero(kept)
        if text := query.strip().lower():
            match = self._match(level, text)[numbers]
            numbers = np.concatenate([numbers[match == 2], numbers[match == 1]])
        return {"total": len(numbers), "rows": self._cards(level, numbers[start : start + count])}

    def cluster(self, level: int, id_: int) -> Json:
        return self._cards(level, [self.groups(level).number(id_)])[0]

    def members(self, level: int, id_: int, reverse: bool = False, start: int = 0, count: int = 120) -> Json:
        """A page of a cluster's members, from the most typical or in `reverse`."""
        groups = self.groups(level)
        rows = self.ordered(groups.rows(groups.number(id_)))
        return self._page(rows[::-1] if reverse else rows, start, count)

    def search(self, query: str, start: int = 0, count: int = 120) -> Json:
        return self._page(self.records.search(query), start, count)

    def item(self, id_: str) -> Json:
        """An item, with the rows of its neighbours and their measures."""
        row = self.records.row(id_)
        rows, measures = self.records.neighbors(row)
        return self.items([row])[0] | {"neighbors": rows.tolist(), "measures": measures.tolist()}

    def items(self, given: Sequence[int] | np.ndarray) -> list[Json]:
        """These rows, each with its cluster on the chosen level."""
        rows, groups = np.asarray(given, np.int64), self.groups(self.level)
        if ((rows < 0) | (rows >= len(groups.of_item))).any():
            raise InputError("there is no item in that row")
        ids, values = self.records.items.ids.gather(rows), self.records.values(rows)
        return [
            {
                "row": row,
                "id": id_,
                "values": own,
                "confidence": round(100 * float(self.clustering.confidence[row])),
                "cluster": self._brief(self.level, groups.of_item[row], self.clustering.names),
            }
            for row, id_, own in zip(rows.tolist(), ids, values, strict=True)
        ]

    def similar(self, id_: int) -> list[Json]:
        """The clusters that hold most of the neighbours of this one's typical members."""
        groups, records = self.groups(self.level), self.records
        number = groups.number(id_)
        nodes = records.nodes.of_item[self.ordered(groups.rows(number))[:500]]
        arcs = records.graph.arcs_of(nodes[nodes >= 0])
        reached = groups.of_item[records.nodes.first[records.graph.indices[arcs]]]
        pull = np.bincount(reached, records.graph.weights[arcs].clip(0), len(groups.ids)) / groups.sizes**0.5
        pull[number] = 0
        best = np.argsort(-pull, kind="stable")[:SIMILAR]
        return self._cards(self.level, best[pull[best] > 0])

    @cached_property
    def questions(self) -> list[Json]:
        """Those of `review`, in its order."""
        return [
            {"question": kind, "rows": rows} for kind, *rows in questions(self.clustering, QUESTIONS).rows()
        ]

    def map(self) -> Json:
        """Each item's place and radius, and a network's edges. They serve every level."""
        with self._laying_out:
            if not self._map:
                placed = layout.arrange(Overview.of(self.clustering), self.records.items.positions)
                ends = np.zeros((0, 2))
                if (edges := self.records.items.edges) is not None:
                    shuffled = np.random.default_rng(0).permutation(len(edges.weights))
                    heaviest = shuffled[np.argsort(-edges.weights[shuffled], kind="stable")[:EDGES]]
                    ends = np.column_stack([edges.sources[heaviest], edges.targets[heaviest]])
                largest = float(placed.sizes.max(initial=1e-9))
                self._map["placed"] = {
                    "positions": packed(placed.items, "<f4"),
                    "radii": packed(np.ceil(255 * placed.sizes / largest).clip(0, 255), "u1"),
                    "largest": largest,
                    "edges": packed(ends, "<u4"),
                    "allEdges": 0 if edges is None else len(edges.weights),
                }
            return self._map["placed"]

    def coloring(self, level: int) -> Json:
        """A level's clusters as columns, with each item's place among them."""
        return self.columns(level) | {"of": packed(self.groups(level).of_item, "<u4")}

    # Indexes

    @cached_property
    def tree(self) -> Hierarchy:
        return self._tree or self.clustering.known_levels

    def groups(self, level: int) -> Groups:
        if level not in self._levels:
            labels = self.clustering.labels
            if level != self.level:
                if not 0 <= level < len(self.tree):
                    raise InputError(f"there is no level {level}")
                labels = np.where(labels < 0, -1, self.tree.labels(level))
            self._levels[level] = Groups(self.records.items, labels)
        return self._levels[level]

    def names(self, level: int) -> dict[int, str]:
        """By cluster id. On another level, a cluster is called after the largest named one that it meets."""
        names, own = self.clustering.names, self.groups(self.level)
        if level == self.level or not names:
            return names
        groups, rows = self.groups(level), np.flatnonzero(np.isin(own.ids, list(names))[own.of_item])
        met = pl.DataFrame({"here": groups.of_item[rows], "own": own.of_item[rows]}).group_by("here").min()
        word = "Part of" if level < self.level else "With"
        return {
            int(groups.ids[a]): f"{word} " * bool(groups.sizes[a] != own.sizes[b]) + names[own.ids[b]]
            for a, b in met.rows()
        }

    def hidden(self, level: int) -> np.ndarray:
        """For each of a level's clusters, whether most of its members are in hidden ones."""
        own, groups = self.groups(self.level), self.groups(level)
        hidden = np.isin(own.ids, list(self.clustering.hidden))
        if level == self.level:
            return hidden
        return 2 * np.bincount(groups.of_item[hidden[own.of_item]], minlength=len(groups.ids)) > groups.sizes

    def columns(self, level: int) -> Json:
        groups = self.groups(level)
        return {
            "ids": packed(groups.ids, "<i4"),
            "colors": packed(groups.colors, "u1"),
            "hidden": packed(self.hidden(level), "u1"),
            "names": self.names(level),
            "keywords": {number: words for number, words in enumerate(groups.keywords) if words},
        }

    def ordered(self, rows: np.ndarray) -> np.ndarray:
        """These rows, from the most typical of its cluster on the chosen level."""
        typicality = self._inside[self.records.nodes.of_item[rows]] * self.clustering.confidence[rows]
        return rows[np.argsort(-typicality, kind="stable")]

    def _match(self, level: int, text: str) -> np.ndarray:
        """Per cluster, 2 if the text is its id or name, 1 if its name or keywords hold it, else 0."""
        groups, names = self.groups(level), {id_: name.lower() for id_, name in self.names(level).items()}
        partly = np.isin(groups.ids, [id_ for id_, name in names.items() if text in name])
        partly |= np.array([text in " ".join(words).lower() for words in groups.keywords], np.bool_)
        exactly = np.isin(groups.ids, [id_ for id_, name in names.items() if text == name])
        return np.where(exactly | (groups.ids.astype(str) == text.removeprefix("#")), 2, partly)

    def _page(self, rows: np.ndarray, start: int, count: int) -> Json:
        return {"total": len(rows), "rows": self.items(rows[start : start + count])}

    def _brief(self, level: int, number: int, names: dict[int, str]) -> Json:
        groups = self.groups(level)
        id_, color = int(groups.ids[number]), "#" + groups.colors[number].tobytes().hex()
        return {
            "level": level,
            "id": id_,
            "name": names.get(id_),
            "size": int(groups.sizes[number]),
            "color": color,
        }

    def _cards(self, level: int, numbers: Sequence[int] | np.ndarray) -> list[Json]:
        groups, names, hidden = self.groups(level), self.names(level), self.hidden(level)
        typical = [self.ordered(groups.rows(number))[:TYPICAL] for number in numbers]
        items = iter(self.items(np.concatenate([np.zeros(0, np.int64), *typical])))
        return [
            self._brief(level, number, names)
            | {"hidden": bool(hidden[number]), "keywords": groups.keywords[number]}
            | {"items": [next(items) for _ in rows]}
            for number, rows in zip(numbers, typical, strict=True)
        ]


def packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
