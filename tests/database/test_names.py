"""An item that was shown under a name keeps it until the user says otherwise."""

import numpy as np
import pytest


def line(*places):
    return np.column_stack([places, np.zeros(len(places))]).astype(np.float32)


def named(db, name="Ada"):
    return set(
        db.query("MATCH (i)-[:IN_CLUSTER]->(:Cluster {name: $n}) RETURN i.id", {"n": name}).to_series()
    )


def ids(*numbers):
    return set(map(str, numbers))


@pytest.fixture
def rows(db, clusters):
    """Points within 1.5 are joined. Items 0 to 7 are Ada, 8 to 19 lie 3 beyond her, and the rest far away."""
    db.cluster("threshold", threshold=1.5, metric="euclidean")
    db.add(line(*range(8), *range(10, 22), *range(100, 140)))
    db.name(clusters(db)["0"], "Ada")
    return db


def test_removing_what_held_a_named_cluster_together_takes_no_name(rows):
    rows.remove(3, 4)
    assert named(rows) == ids(0, 1, 2, 5, 6, 7)
    rows.different(0, 1)
    assert len(named(rows)) == 5


def test_a_name_that_an_add_gave_outlasts_all_the_named_items_and_a_new_run(rows):
    rows.add(line(-1, -2, -3), ids=["a", "b", "c"])
    rows.cluster(threshold=0.5)
    assert named(rows) == ids(*range(8), "a", "b", "c")
    rows.remove(*range(8), "b")
    assert named(rows) == {"a", "c"}


def test_a_name_from_a_run_alone_goes_with_the_next_run_but_not_with_a_remove(rows):
    rows.cluster(threshold=3.5)
    rows.remove(7, 8)
    assert named(rows) == ids(*range(7), *range(9, 20))
    rows.cluster(threshold=1.5)
    assert named(rows) == ids(*range(7))


def test_a_named_item_does_not_give_its_name_to_a_larger_group(rows, clusters):
    rows.update(line(99), ids=["7"])
    assert named(rows) == ids(*range(8))


def test_withdrawing_a_join_takes_the_name_from_the_joined_part_only(rows, clusters):
    rows.remove(3, 4)
    rows.same(0, 10)
    assert len(named(rows)) == 18
    rows.withdraw(1)
    assert named(rows) == ids(0, 1, 2, 5, 6, 7)


def test_two_clusters_of_one_name_keep_it_without_the_items_that_linked_them(rows, clusters):
    rows.name(clusters(rows)["10"], "Ada")
    rows.remove(rows.corrections()["items"][0])
    assert len(named(rows)) == 18


def test_same_moves_an_item_that_only_arrived_under_another_name(rows, clusters):
    rows.name(clusters(rows)["10"], "Bob")
    rows.add(line(8), ids=["new"])
    assert "new" in named(rows)
    rows.same("new", 10)
    assert (named(rows), named(rows, "Bob")) == (ids(*range(8)), ids(*range(8, 20), "new"))


@pytest.mark.parametrize("seed", range(3))
def test_no_add_or_remove_takes_a_name_where_people_overlap(db, people, clusters, seed):
    x = people([40] * 8, d=16, noise=0.9, seed=seed)[0]
    db.add(x[:100])
    for cluster in range(3):
        db.name(cluster, f"person {cluster}")
    for step, batch in enumerate(np.split(x[100:], [5, 15, 80, 90])):
        before = [named(db, f"person {cluster}") - ids(step) for cluster in range(3)]
        db.add(batch)
        db.remove(step)
        assert all(was <= named(db, f"person {cluster}") for cluster, was in enumerate(before))
