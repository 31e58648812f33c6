"""The hierarchy of a clustering: completing it, keeping the user's constraints in it, and cutting it."""

import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from .._utils.arrays import renumber
from ..constraints import corrections, splitting
from ..core.clustering import Clustering
from ..core.errors import InputError
from ..core.hierarchy import Hierarchy, majority, nest, parents_of
from ..core.linkage import HANDFUL, Linkage
from . import clusterers

SMALL = 0.1  # of the mean size of the clusters asked for: a smaller one does not use up the count


@dataclass(frozen=True)
class Cut:
    """Which clusters of a hierarchy to take. None leaves the choice to the method."""

    level: int | None = None
    n_clusters: int | None = None
    min_size: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
            if value is not None and not (whole and (name == "level" or value >= 1)):  # type: ignore[operator]
                least = "" if name == "level" else " of at least 1"
                raise InputError(f"{name} must be a whole number{least}; got {value!r}")
        if self.level is not None and self.n_clusters is not None:
            raise InputError("give either a level or a number of clusters, not both")


def complete(clustering: Clustering) -> Hierarchy:
    """The clustering's tree, continued up to a handful of groups, with every level within the constraints."""
    tree = clustering.known_levels
    levels, support = tree.levels(), list(tree.support)
    if tree.counts[-1] > HANDFUL:
        linkage, top = _linkage(clustering, levels[-1])
        levels += [labels[top] for labels in linkage.coarsen(clustering.settings.get("seed") or 0)]
    support += [None] * (len(levels) - len(support))
    if (apart := _cannot_links(clustering)) is not None:
        same = corrections.tag_pairs(clustering.items.names)
        levels[: tree.level] = [corrections.join(labels, same) for labels in levels[: tree.level]]
        linkage, chosen = _linkage(clustering, levels[tree.level], apart)
        for level in range(tree.level + 1, len(levels)):
            linkage.merge(1, parents_of(chosen, levels[level]))
            levels[level] = linkage.labels[chosen]
    elif len(levels) == len(tree):
        return tree
    return _without_new_repeats(Hierarchy.of(levels, tree.level, support), len(tree))


def cut(clustering: Clustering, wanted: Cut) -> dict[str, Any]:
    """The fields of a clustering that change with another level, number of clusters or least size."""
    tree = clustering.known_levels
    changed: dict[str, Any] = {}
    if wanted.n_clusters is not None:
        tree = _with_count(clustering, wanted.n_clusters, wanted.min_size or 1)
        changed["by_count"] = clustering.by_count or tree is not clustering.hierarchy
        if (found := tree.counts[tree.level]) != wanted.n_clusters:
            cause = "no more items differ" if found < wanted.n_clusters else "sources and names part the rest"
            note = f"there are {found:,} clusters, not {wanted.n_clusters:,}: {cause}"
            changed["notes"] = *clustering.notes, note
    elif wanted.level is not None:
        tree = clustering.hierarchy
        if not -len(tree) <= wanted.level < len(tree):
            counts = ", ".join(f"{count:,}" for count in tree.counts)
            raise InputError(
                f"level must be from 0 to {len(tree) - 1} (clusters: {counts}); got {wanted.level}"
            )
        tree = tree.choose(int(wanted.level) % len(tree))
    labels, old = tree.labels(), clustering.known_levels.labels()
    if np.array_equal(labels, old):
        hidden = clustering.labels < 0  # the other clusters keep their ids
        restored = np.unique(labels[hidden], return_inverse=True)[1]
        labels = clustering.labels.copy()
        labels[hidden] = labels.max(initial=-1) + 1 + restored
    else:
        nodes = clustering.nodes
        confidence = clusterers.default_confidence(clustering.node_graph, labels[nodes.first])
        changed |= {
            "confidence": np.append(confidence, np.float32(1))[nodes.of_item],
            "representatives": None,
            "hidden": frozenset(),
        }
    names = _moved_names(clustering, labels)
    if wanted.min_size is not None:
        sizes = np.bincount(labels)
        names = {label: name for label, name in names.items() if sizes[label] >= wanted.min_size}
        labels = np.where(sizes[labels] < wanted.min_size, -1, labels)
    return changed | {"labels": labels, "names": names, "tree": tree}


def _with_count(clustering: Clustering, count: int, min_size: int) -> Hierarchy:
    """The hierarchy with a chosen level of `count` clusters, which is added unless it has that very one."""
    tree, nodes = clustering.hierarchy, clustering.nodes
    if tree.counts[tree.level] == count and min_size == 1:
        return tree
    alone = renumber(np.where(nodes.of_item < 0, -1, nodes.of_item.astype(np.int64) << 32 | tree.leaves))
    alone = renumber(corrections.join(alone, corrections.tag_pairs(clustering.items.names)))
    levels = [alone, *tree.levels(), np.zeros_like(alone)]
    weights = np.bincount(nodes.first, minlength=len(alone))  # copies count once
    start, above, counted = _where_to_cut(levels, tree.level + 1, weights, count, min_size)
    linkage, first = _linkage(clustering, levels[start], _cannot_links(clustering))
    counted = parents_of(first, counted)
    for labels in levels[above:]:
        linkage.merge(count, np.where(counted, parents_of(first, labels), -1))
    linkage.attach(counted)
    linkage.merge(count)  # where constraints kept some from being attached
    labels = renumber(linkage.labels[first])
    levels, support = tree.levels(), list(tree.support)
    for level, known in enumerate(levels):
        if np.array_equal(known, labels):
            return tree.choose(level)
    place = sum(known > count for known in tree.counts[: above - 1])
    levels.insert(place, labels)
    support.insert(place, None)
    return Hierarchy.of(nest(levels, place), place, support).distinct()


def _where_to_cut(
    levels: list[np.ndarray], chosen: int, weights: np.ndarray, count: int, min_size: int
) -> tuple[int, int, np.ndarray]:
    """The level to start merging from, the one to merge within, and which items' clusters use up the count.

    `levels` begin with single items and end with one cluster. The start is the coarsest level with enough
    clusters that are not small. At the method's chosen level, any group of two may count.
    """
    sizes = [np.bincount(labels, weights) for labels in levels]
    least = max(SMALL * weights.sum() / count, min_size)
    for level in reversed(range(chosen, len(levels) - 1)):
        last = np.sort(sizes[level])[-count] if len(sizes[level]) >= count else 0
        if last >= max(2, min_size) and (last >= least or level == chosen):
            return level, level + 1, sizes[level][levels[level]] >= min(max(least, 2), last)
    if least > 1:
        large = [int((each >= least).sum()) for each in sizes]
        for level in reversed(range(chosen)):
            if large[level] >= count:
                return level, level + 1, sizes[level][levels[level]] >= least
        above = max(range(1, len(levels)), key=lambda level: (large[level], level))
        counted = sizes[above][levels[above]] >= least
        for level in reversed(range(above)):
            if len(np.unique(levels[level][counted])) >= count:
                return level, level + 1, counted
    level = max([0, *(level for level, each in enumerate(sizes[:-1]) if len(each) >= count)])
    return level, level + 1, np.ones(len(weights), np.bool_)


def _linkage(
    clustering: Clustering, labels: np.ndarray, apart: splitting.CannotLinks | None = None
) -> tuple[Linkage, np.ndarray]:
    """A linkage of these clusters, and each item's cluster in it, numbered whatever the row order."""
    nodes = clustering.nodes
    first = renumber(np.concatenate([labels[nodes.first], labels]))[len(nodes.first) :]

    def join(current: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return splitting.try_merges(current[first], a, b, apart)  # type: ignore[arg-type]

    count = int(first.max(initial=-1)) + 1
    return Linkage(clustering.node_graph, first[nodes.first], count, None if apart is None else join), first


def _cannot_links(clustering: Clustering) -> splitting.CannotLinks | None:
    """What keeps items apart: their sources, their clusters' names, and `different` corrections."""
    items, different = clustering.items, clustering.different
    if (
        items.sources is None
        and items.names is None
        and not clustering.names
        and not (different is not None and len(different))
    ):
        return None
    names = pl.Series(clustering.labels).replace_strict(
        clustering.names, default=None, return_dtype=pl.String
    )
    known = corrections.Constraints(
        items.sources, names if items.names is None else names.fill_null(items.names)
    )
    known = known if different is None else replace(known, different=different)
    apart = known.cannot_links(clustering.known_levels.labels())
    return apart.where(apart.clashing(np.zeros(len(items), np.int64)))


def _moved_names(clustering: Clustering, labels: np.ndarray) -> dict[int, str]:
    """Each name on the new cluster that holds its tagged items, or else most of its old cluster."""
    old, tags = clustering.labels, clustering.items.names
    successors = majority(old[old >= 0], labels[old >= 0]) if clustering.names else old[:0]
    places = {name: int(successors[label]) for label, name in clustering.names.items()}
    if tags is not None:
        tagged = corrections.codes(tags)[0]
        places |= dict(zip(tags.gather(tagged).to_list(), labels[tagged].tolist(), strict=True))
    return {label: name for name, label in places.items()}


def _without_new_repeats(tree: Hierarchy, known: int) -> Hierarchy:
    """The first `known` levels keep their numbers, which a database has stored."""
    counts = tree.counts
    kept = [level for level in range(len(tree)) if level < known or counts[level] < counts[level - 1]]
    if len(kept) == len(tree):
        return tree
    return Hierarchy.of(
        [tree.labels(level) for level in kept], tree.level, [tree.support[level] for level in kept]
    )
