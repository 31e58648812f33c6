"""Random commands on a real database, against a plain model of what it must hold."""

import copy
import os
import shutil
import tempfile
from itertools import combinations, pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine
from walking import groups, walked_levels

from graphclust import Database, GraphclustError, InputError

K = 4
CENTRES = np.random.default_rng(0).standard_normal((5, 8)) * 3
index = st.integers(0, 1000)
shots = st.tuples(st.integers(0, 4), st.integers(0, 30), st.sampled_from([None, None, "a", "b"]))


class Model:
    def __init__(self):
        self.items = {}  # vector and source by id
        self.corrections = {}  # kind and ids by number
        self.names = set()
        self.retired = set()

    def bonds(self, *more):
        graph = nx.empty_graph(self.items)
        for kind, ids in [*self.corrections.values(), *more]:
            nx.add_path(graph, ids if kind == "same" else [])
        return {item: min(part) for part in nx.connected_components(graph) for item in part}

    def contradicted_by(self, correction):
        bonds, every = self.bonds(correction), [*self.corrections.values(), correction]
        return any(bonds[ids[0]] == bonds[ids[1]] for kind, ids in every if kind == "different")


class Machine(RuleBasedStateMachine):
    def __init__(self, clusters, contents):
        super().__init__()
        self.clusters, self.contents = clusters, contents
        self.folder = Path(tempfile.mkdtemp())
        self.db, self.model, self.count = Database(self.folder / "0.gcdb"), Model(), 0
        self.past, self.future = [], []  # the model and the contents on the far side of each command
        self.db.cluster("threshold", threshold=2.0, metric="euclidean", k=K)

    def teardown(self):
        self.db.close()
        shutil.rmtree(self.folder)

    def pick(self, *indices):
        ids = list(self.model.items)
        return sorted({ids[i % len(ids)] for i in indices}, key=ids.index)

    def shown(self):
        return dict(self.db.query("MATCH (i:Item)-[:IN_CLUSTER]->(c:Cluster) RETURN i.id, c.name").rows())

    def write_keeping_names(self, command):
        before = self.shown()
        assert not self.write(command)
        assert all(before.get(item) in (None, name) for item, name in self.shown().items())

    def write(self, command):
        """Runs a command dry and then for real. Returns the refusal, if any."""
        before, old = self.contents(self.db), set(self.clusters(self.db).values())
        try:
            planned = command(dry_run=True)
        except InputError as error:
            assert self.contents(self.db) == before
            return error
        assert self.contents(self.db) == before
        done = command(dry_run=False)
        assert planned.summary().replace("dry run, nothing stored: ", "") == done.summary()
        if self.contents(self.db) != before:
            self.past, self.future = [*self.past, (copy.deepcopy(self.model), before)], []
        self.model.retired |= old - set(self.clusters(self.db).values())
        return None

    @initialize(batch=st.lists(shots, min_size=15, max_size=30))
    def start(self, batch):
        self.add(batch)
        self.past = []

    @rule(batch=st.lists(shots, min_size=1, max_size=3))
    def add(self, batch):
        new = {}
        for person, shot, source in batch:  # equal shots of a person are exact copies
            self.count += 1
            vector = CENTRES[person] + 0.5 * np.random.default_rng([person, shot]).standard_normal(8)
            new[f"i{self.count}"] = vector.astype(np.float32), source
        vectors, sources = zip(*new.values(), strict=True)
        table = pl.DataFrame(
            {"id": list(new), "vector": np.array(vectors), "photo": pl.Series(sources, dtype=pl.String)}
        )
        self.write_keeping_names(lambda **how: self.db.add(table, source_column="photo", **how))
        self.model.items |= new

    @precondition(lambda self: self.model.items)
    @rule(indices=st.lists(index, min_size=1, max_size=6))
    def remove(self, indices):
        gone, clusters, names = self.pick(*indices), self.clusters(self.db), self.db.result().names
        self.write_keeping_names(lambda **how: self.db.remove(gone, **how))
        model = self.model
        model.items = {item: value for item, value in model.items.items() if item not in gone}
        left = {n: (kind, [i for i in ids if i not in gone]) for n, (kind, ids) in model.corrections.items()}
        model.corrections = {n: correction for n, correction in left.items() if len(correction[1]) > 1}
        model.names = {names[clusters[item]] for item in model.items if clusters[item] in names}

    @precondition(lambda self: self.model.items)
    @rule(kind=st.sampled_from(["same", "different"]), indices=st.lists(index, min_size=2, max_size=3))
    def correct(self, kind, indices):
        ids = self.pick(*indices[: 2 if kind == "different" else 3])
        refusal = self.write(lambda **how: getattr(self.db, kind)(*ids, **how))
        if len(ids) < 2 or self.model.contradicted_by((kind, ids)):
            assert refusal
        elif refusal:
            assert "contradicts the names" in str(refusal) and len(self.model.names) > 1
        elif (kind, ids) not in self.model.corrections.values():
            self.model.corrections[self.db.corrections()["number"].max()] = kind, ids

    @precondition(lambda self: self.model.corrections)
    @rule(i=index)
    def withdraw(self, i):
        number = list(self.model.corrections)[i % len(self.model.corrections)]
        assert not self.write(lambda **how: self.db.withdraw(number, **how))
        del self.model.corrections[number]

    @precondition(lambda self: self.model.items)
    @rule(i=index, clear=st.booleans())
    def name(self, i, clear):
        self.count += 1
        cluster, name = self.clusters(self.db)[self.pick(i)[0]], None if clear else f"n{self.count}"
        old = self.db.result().names.get(cluster)
        assert not self.write(lambda **how: self.db.name(cluster, name, **how))
        self.model.names = (self.model.names - {old} | {name}) - {None}
        assert self.db.result().names.get(cluster) == name or clear

    @rule(threshold=st.sampled_from([0.5, 2.0, 20.0]), mutual=st.booleans())
    def recluster(self, threshold, mutual):
        assert not self.write(lambda **how: self.db.cluster(threshold=threshold, mutual=mutual, **how))

    @precondition(lambda self: self.model.items)
    @rule(indices=st.lists(index, min_size=1, max_size=3), to=st.none() | index)
    def move_items(self, indices, to):
        ids, before = self.pick(*indices), self.clusters(self.db)
        target = "new" if to is None else before[self.pick(to)[0]]
        assert not self.write(lambda **how: self.db.move(ids, to=target, **how))
        expected = before | dict.fromkeys(ids, target)
        assert groups(self.clusters(self.db).items()) == groups(expected.items())
        self.take_over_edits()

    @precondition(lambda self: self.model.items)
    @rule(indices=st.lists(index, min_size=2, max_size=3))
    def merge(self, indices):
        before, names = self.clusters(self.db), self.db.result().names
        chosen = {before[item] for item in self.pick(*indices)}
        refusal = self.write(lambda **how: self.db.merge(chosen, **how))
        assert bool(refusal) == (len(chosen) < 2 or len(chosen & set(names)) > 1)
        expected = {item: -1 if old in chosen and not refusal else old for item, old in before.items()}
        assert groups(self.clusters(self.db).items()) == groups(expected.items())
        self.take_over_edits()

    def take_over_edits(self):
        self.model.corrections = {n: (kind, ids) for n, kind, ids in self.db.corrections().rows()}
        self.model.names = set(self.db.result().names.values())

    @precondition(lambda self: self.model.items)
    @rule(i=index)
    def change_level(self, i):
        level = i % len(self.db.levels())
        assert not self.write(lambda **how: self.db.cluster(level=level, **how))
        assert self.db.levels()["chosen"].arg_true().to_list() == [level]

    @rule(back=st.sampled_from([True, True, False]), steps=st.integers(1, 3))
    def undo_or_redo(self, back, steps):
        source, target = (self.past, self.future) if back else (self.future, self.past)
        command = self.db.undo if back else self.db.redo
        for _ in range(steps):
            if not source:
                with pytest.raises(GraphclustError, match="nothing to"):
                    command()
                return
            target.append((self.model, self.contents(self.db)))
            assert command(dry_run=True).summary().endswith(command().summary())
            self.model, expected = source.pop()
            assert self.contents(self.db) == expected

    @rule(how=st.sampled_from(["reopen", "reopen", "compact", "restore"]))
    def move(self, how):
        before, path = self.contents(self.db), self.db.path
        self.count += 1
        if how == "compact":
            self.db.compact()
        if how == "restore":
            self.db.dump(dump := self.folder / f"dump{self.count}")
            path = self.folder / f"{self.count}.gcdb"
        self.db.close()
        self.db = Database(path)
        if how == "restore":
            self.db.restore(dump)
        if how != "reopen":
            self.past, self.future = [], []
        if how != "compact":  # which estimates the centre again
            assert self.contents(self.db) == before

    @invariant()
    def history_lists_each_command(self):
        assert self.db.history()["undone"].to_list() == [False] * len(self.past) + [True] * len(self.future)

    @invariant()
    def tree_is_nested_and_holds_the_methods_clusters(self):
        if self.model.items:
            found = self.db.query("MATCH (i:Item)-[e:IN_CLUSTER]->() RETURN i.id, e.found").rows()
            levels = walked_levels(self.db)
            assert levels[self.db.info()["level"]] == groups(found)
            for fine, coarse in pairwise(levels):
                assert all(any(group <= parent for parent in coarse) for group in fine)

    @invariant()
    def holds_what_the_user_gave(self):
        model, ask = self.model, self.db.query
        stored = (
            ask("MATCH (i:Item) RETURN i.id, i.vector, i.source ORDER BY i.seq").rows() if model.items else []
        )
        assert stored == [(item, vector.tolist(), source) for item, (vector, source) in model.items.items()]
        assert self.db.corrections().rows() == [
            (n, *correction) for n, correction in model.corrections.items()
        ]
        names = ask("MATCH (c:Cluster) WHERE c.name IS NOT NULL RETURN c.name, c.id").rows()
        assert sorted(name for name, _ in names) == sorted(model.names)
        assert {cluster: name for name, cluster in names} == self.db.result().names

    @invariant()
    def clusters_keep_every_constraint(self):
        model, clusters, bonds = self.model, self.clusters(self.db), self.model.bonds()
        assert clusters == dict(zip(model.items, self.db.result().labels.tolist(), strict=True))
        assert not model.retired & set(clusters.values())
        sizes = dict(self.db.query("MATCH (c:Cluster) RETURN c.id, c.size").rows())
        assert sizes == {cluster: list(clusters.values()).count(cluster) for cluster in clusters.values()}
        for kind, ids in model.corrections.values():
            assert len({clusters[item] for item in ids}) == (1 if kind == "same" else 2)
        for (a, (_, one)), (b, (_, other)) in combinations(model.items.items(), 2):
            if one and one == other and bonds[a] != bonds[b] and clusters[a] == clusters[b]:
                assert self.shown()[a], "only a name outlasts the `same` that joined them"

    @invariant()
    def lists_are_the_nearest_neighbours(self):
        first = {}
        for item, (vector, _) in self.model.items.items():
            first.setdefault(vector.tobytes(), item)
        expected = set()
        for item, (vector, _) in self.model.items.items():
            near = sorted(
                first.values(), key=lambda other: np.linalg.norm(self.model.items[other][0] - vector)
            )
            expected |= {(item, other) for other in (near[1 : K + 1] if near[0] == item else near[:1])}
        assert sorted(self.db.query("MATCH (a)-[:NEAR]->(b) RETURN a.id, b.id").rows()) == sorted(expected)


def test_random_commands_agree_with_a_plain_model(either_size, clusters, contents):
    examples = int(os.environ.get("GRAPHCLUST_EXAMPLES", 4))
    run_machine(
        lambda: Machine(clusters, contents),
        settings=settings(max_examples=examples, phases=[Phase.generate], stateful_step_count=20),
    )
