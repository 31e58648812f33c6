"""Several methods, parameter values and seeds on one neighbour search."""

import itertools
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from .. import export, metrics, progress, readers
from ..core import statistics
from ..core.errors import GraphclustError, InputError
from ..core.items import Edges, Items
from ..neighbors import Search
from . import pipeline, registry
from .baselines import BASELINES
from .registry import Method
from .result import Result

MOST_SETTINGS = 200
MOST_FOR_BASELINES = 20_000  # items; HDBSCAN takes quadratic time in many dimensions


@dataclass(frozen=True)
class Setting:
    """One method with one value for each parameter, once per seed if it takes one."""

    title: str
    runs: list[Method]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `graphclust.compare` returns.

    Attributes
    ----------
    rows : list of dict
        For each setting: `setting`, `method`, `parameters`, `seeds`, `clusters`, `seconds`, `modularity`,
        `stability` (the adjusted Rand index between its seeds), `agreement` (the same with the other
        settings), and with true classes the scores of `metrics.evaluate`.
    labels : dict of ndarray
        By setting, the clusters that its first seed found.
    failures, notes : list of str
    first : Result or None
        The first run that succeeded.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> graphclust.compare(nx.barbell_graph(4, 0), "leiden").labels["leiden"].tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    rows: list[dict[str, Any]] = field(default_factory=list)
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first: Result | None = None

    def export(self, path: export.Target) -> None:
        """Write the items with one column of labels for each setting.

        Parameters
        ----------
        path : path
            A table, or a .graphml or .gexf drawing of the first setting's clusters.

        Examples
        --------
        >>> import graphclust, networkx as nx, polars as pl
        >>> graphclust.compare(nx.barbell_graph(4, 0), ["leiden", "infomap"]).export("both.csv")
        >>> pl.read_csv("both.csv").columns
        ['id', 'leiden', 'infomap']
        """
        if self.first is None:
            raise InputError("\n".join(["no setting gave clusters", *self.failures]))
        export.write_columns(self.first, path, self.labels)


def expand(methods: Sequence[Any], seeds: Sequence[int]) -> list[Setting]:
    """The settings of classes, instances and sweeps such as `leiden:resolution=0.1,1:objective=cpm`."""
    settings: dict[str, Setting] = {}
    for method in methods:
        given: dict[str, str] = {}
        if isinstance(method, str):
            name, _, rest = method.partition(":")
            given = registry.assignments(re.split(r"[:;,]\s*(?=\w+=)", rest) if rest else [])
            method = name if name in registry.installed()[0] else BASELINES.get(name, name)
        else:
            name = registry.create(method).name if isinstance(method, type) else repr(method)
        fields = registry.parameters(registry.class_of(method))
        for values in itertools.product(*(text.split(",") for text in given.values())):
            if len(settings) == MOST_SETTINGS:
                raise InputError(f"at most {MOST_SETTINGS} settings can be compared at once")
            chosen = dict(zip(given, map(str.strip, values), strict=True))
            seeded = "seed" in fields and "seed" not in chosen and isinstance(method, str | type)
            title = ":".join([name, *(f"{key}={value}" for key, value in chosen.items())])
            runs = [registry.create(method, chosen, seed) for seed in (seeds if seeded else seeds[:1])]
            settings[title] = Setting(
                title, [replace(run, name=name) for run in runs] if name in BASELINES else runs
            )
    return list(settings.values())


def baselines_for(items: Items, seeds: Sequence[int]) -> tuple[list[Setting], list[str]]:
    """The baselines to run when no method is named, or a note on why there are none."""
    names = [name for name in BASELINES if name not in registry.installed()[0] and items.vectors is not None]
    if names and len(items) > MOST_FOR_BASELINES:
        return [], [f"{' and '.join(names)} are slow above {MOST_FOR_BASELINES:,} items; -m runs them"]
    return expand(names, seeds), []


def true_classes(
    truth: Any, column: str | None, ids: pl.Series, has_ids: bool
) -> tuple[tuple[np.ndarray, np.ndarray], list[str]]:
    """The rows of the items that have a true class with those classes, and a note if any is left over."""
    known = readers.read_labels(truth, column)
    rows, classes = readers.align(known, ids, has_ids)
    covered = f"{len(rows):,} of the {len(ids):,} items ({len(rows) / len(ids):.1%})"
    partial = len(rows) < max(len(ids), len(known.values))
    return (rows, classes), [f"the truth has {len(known.values):,} labels, and covers {covered}"] * partial


def everything(seeds: Sequence[int]) -> tuple[list[Setting], list[str]]:
    """Each installed method at its defaults, the default one first, and why any cannot be used."""
    found, failures = registry.installed()
    settings = []
    for name in sorted(found, key=lambda name: name != registry.DEFAULT):
        try:
            settings += expand([name], seeds)
        except GraphclustError as error:
            failures.append(str(error))
    return settings, failures


def compare(
    prepared: pipeline.Prepared,
    settings: Sequence[Setting],
    search: Search,
    truth: tuple[np.ndarray, np.ndarray] | None = None,
) -> Comparison:
    """Run each setting. Scores are means over its seeds. `truth` holds item rows and their classes."""
    done = Comparison(notes=[*prepared.items.notes, *prepared.notes])
    edges = statistics.item_edges(prepared.items, prepared.nodes, prepared.graph)
    with progress.step("Comparing", len(settings)) as advance:
        for setting in settings:
            try:
                result, row = _measure(_as_alone(prepared, setting, search), setting, edges, truth)
            except GraphclustError as error:
                done.failures.append(f"{setting.title}: {error}")
            else:
                done.rows.append(row)
                done.labels[setting.title] = result.labels
                done = replace(done, first=done.first or result)
            advance(1)
    agreed = _agreements(list(done.labels.values()))
    for place, row in enumerate(done.rows):
        row["agreement"] = _mean([score for pair, score in agreed.items() if place in pair])
    return done


def _as_alone(prepared: pipeline.Prepared, setting: Setting, search: Search) -> pipeline.Prepared:
    """The graph cut to the neighbours that this method would get if it ran alone."""
    graph = prepared.graph
    k = pipeline.neighbors_needed(search, setting.runs)
    return prepared if graph.metric == "graph" else replace(prepared, graph=graph.top(k))


def _measure(
    prepared: pipeline.Prepared, setting: Setting, edges: Edges, truth: tuple[np.ndarray, np.ndarray] | None
) -> tuple[Result, dict[str, Any]]:
    measured, found, first = [], [], None
    for method in setting.runs:
        started = time.perf_counter()
        result = pipeline.finish(prepared, method)
        seconds = time.perf_counter() - started
        scores = {} if truth is None else metrics.evaluate(truth[1], result.labels[truth[0]])
        modularity = statistics.modularity(edges, result.labels)
        measured.append(
            scores | {"clusters": result.n_clusters, "seconds": seconds, "modularity": modularity}
        )
        found.append(result.labels)
        first = first or result
    assert first is not None
    row = {"setting": setting.title, "method": first.method, "parameters": first.parameters}
    means = {name: _mean([run[name] for run in measured]) for name in measured[0]}
    means["seconds"] = min(run["seconds"] for run in measured)  # the first also pays for imports
    return first, row | {"seeds": len(found), "stability": _mean(list(_agreements(found).values()))} | means


def _agreements(labelings: list[np.ndarray]) -> dict[tuple[int, int], float]:
    pairs = itertools.combinations(range(len(labelings)), 2)
    return {(a, b): metrics.evaluate(labelings[a], labelings[b])["ari"] for a, b in pairs}


def _mean(values: list[float]) -> float | None:
    if len(set(values)) == 1:
        return values[0]
    return float(np.mean(values)) if values else None
