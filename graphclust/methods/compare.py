"""Several methods, parameter values and seeds on one neighbour search."""

import itertools
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import metrics, progress
from ..core.errors import GraphclustError, InputError
from ..neighbors import Search
from . import pipeline, registry
from .registry import Method
from .result import Result

MOST_SETTINGS = 200


@dataclass(frozen=True)
class Setting:
    """One method with one value for each parameter, once per seed if it takes one."""

    title: str
    runs: list[Method]


@dataclass(frozen=True, eq=False)
class Comparison:
    """A row of figures per setting, and the clusters that each found with its first seed."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    labels: dict[str, np.ndarray] = field(default_factory=dict)  # by the setting's title
    failures: list[str] = field(default_factory=list)
    first: Result | None = None


def expand(sweeps: Sequence[str], seeds: Sequence[int]) -> list[Setting]:
    """The settings of sweeps such as `leiden:resolution=0.1,1:objective=cpm`, with every combination."""
    settings: dict[str, Setting] = {}
    for sweep in sweeps:
        name, _, rest = sweep.partition(":")
        given = registry.assignments(re.split(r"[:;,]\s*(?=\w+=)", rest) if rest else [])
        for values in itertools.product(*(text.split(",") for text in given.values())):
            if len(settings) == MOST_SETTINGS:
                raise InputError(f"at most {MOST_SETTINGS} settings can be compared at once")
            chosen = dict(zip(given, map(str.strip, values), strict=True))
            seeded = "seed" in registry.parameters(registry.load(name)) and "seed" not in chosen
            title = ":".join([name, *(f"{key}={value}" for key, value in chosen.items())])
            runs = [registry.create(name, chosen, seed) for seed in (seeds if seeded else seeds[:1])]
            settings[title] = Setting(title, runs)
    return list(settings.values())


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
    """Run each setting. Figures are means over its seeds. `truth` holds item rows and their classes."""
    done, edges = Comparison(), prepared.graph.pairs()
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


def modularity(edges: tuple[np.ndarray, np.ndarray, np.ndarray], labels: np.ndarray) -> float:
    """Newman's modularity on the undirected `Graph.pairs` of positive weight."""
    a, b, weights = labels[edges[0]], labels[edges[1]], edges[2].clip(0).astype(np.float64)
    if not (total := weights.sum()):
        return 0.0
    strengths = np.bincount(a, weights, labels.max() + 1) + np.bincount(b, weights, labels.max() + 1)
    return float(weights[a == b].sum() / total - np.square(strengths / (2 * total)).sum())


def _as_alone(prepared: pipeline.Prepared, setting: Setting, search: Search) -> pipeline.Prepared:
    """The graph cut to the neighbours that this method would get if it ran alone."""
    graph = prepared.graph
    k = pipeline.neighbors_needed(search, setting.runs)
    return prepared if graph.metric == "graph" else replace(prepared, graph=graph.top(k))


def _measure(
    prepared: pipeline.Prepared, setting: Setting, edges: Any, truth: tuple[np.ndarray, np.ndarray] | None
) -> tuple[Result, dict[str, Any]]:
    figures, found, first = [], [], None
    for method in setting.runs:
        started = time.perf_counter()
        result = pipeline.finish(prepared, method)
        seconds = time.perf_counter() - started
        scores = {} if truth is None else metrics.evaluate(truth[1], result.labels[truth[0]])
        held = modularity(edges, result.labels[prepared.nodes.first])
        figures.append(scores | {"clusters": result.n_clusters, "seconds": seconds, "modularity": held})
        found.append(result.labels)
        first = first or result
    assert first is not None
    row = {"setting": setting.title, "method": first.method, "parameters": first.parameters}
    means = {name: _mean([run[name] for run in figures]) for name in figures[0]}
    means["seconds"] = min(run["seconds"] for run in figures)  # the first also pays for imports
    return first, row | {"seeds": len(found), "stability": _mean(list(_agreements(found).values()))} | means


def _agreements(labelings: list[np.ndarray]) -> dict[tuple[int, int], float]:
    pairs = itertools.combinations(range(len(labelings)), 2)
    return {(a, b): metrics.evaluate(labelings[a], labelings[b])["ari"] for a, b in pairs}


def _mean(values: list[float]) -> float | None:
    if len(set(values)) == 1:
        return values[0]
    return float(np.mean(values)) if values else None
