"""`list`, `show`, `similar`, `merge`, `move`, `hide` and `rebase`."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from graphclust import Database, InputError


def members(db, cluster):
    return sorted(map(int, db.show(cluster)["id"]))


def test_the_commands_take_names_and_echo_what_they_did(run, faces, path):
    def rows(*arguments):
        return json.loads(run(*arguments, "--json").stdout)

    pl.DataFrame({"vector": faces[0], "path": [f"/old/{i}.jpg" for i in range(240)]}).write_parquet(
        "x.parquet"
    )
    run("cluster", "x.parquet", "--db", path)
    first, second, third = (rows("similar", path, item, "-n", 1)[0]["cluster"] for item in (0, 12, 24))
    run("name", path, first, "Ada")
    echo = run("merge", path, "Ada", second).stderr
    assert "'Ada' of 12 items" in echo and f"cluster {second} of 12 items" in echo
    assert "now in 'Ada' of 25 items" in run("move", path, 24, "--to", "Ada").stderr
    assert f"item ids, in cluster {third} of 11 items" in run("same", path, 25, 26).stderr
    assert "did you mean 'Ada'" in run("show", path, "adda", code=2).stderr
    run("name", path, "Ada", "Ada L.")
    run("hide", path, third)
    run("rebase", path, "/old/", "/new")
    listed, shown = rows("list", path), rows("show", path, "Ada L.")
    assert [row["size"] for row in listed] == [25] + [12] * 17
    assert (listed[0]["name"], listed[0]["typical"]) == ("Ada L.", shown[0]["id"])
    assert {row["path"] for row in shown} == {f"/new/{i}.jpg" for i in range(25)}
    assert [row["cluster"] for row in rows("list", path, "--hidden") if row["hidden"]] == [third]
    assert "no stored path" in run("rebase", path, "/ne", "/other", code=2).stderr


@pytest.mark.parametrize(("metric", "column"), [("cosine", "similarity"), ("euclidean", "distance")])
def test_similar_is_exact_in_the_users_own_measure(db, faces, metric, column):
    x = faces[0] + 3
    db.cluster("threshold", metric=metric, k=5)
    db.add(x)
    far, found = cdist(x[[7]], x, metric)[0], db.similar(7, 50)
    assert found["id"].cast(int).to_list() == np.argsort(far)[1:51].tolist()
    expected = np.sort(far)[1:51]
    np.testing.assert_allclose(found[column], 1 - expected if metric == "cosine" else expected, rtol=1e-4)


def test_a_move_takes_only_its_items_outlasts_a_run_and_can_be_reversed(library, clusters):
    ada, bob = clusters(library)["0"], clusters(library)["12"]
    library.name(ada, "Ada")
    library.move(0, 1, to=bob)
    for _ in range(2):
        assert (members(library, "Ada"), members(library, bob)) == ([*range(2, 12)], [0, 1, *range(12, 24)])
        library.cluster()
    library.move(0, to="Ada")
    alone = library.move(1, to="new").labels[0]
    library.cluster()
    assert (members(library, "Ada"), members(library, alone)) == ([0, *range(2, 12)], [1])
    library.merge("Ada", alone)
    assert members(library, "Ada") == [*range(12)]


def test_moving_the_item_that_a_merge_recorded_keeps_the_merge(library, clusters):
    library.merge(clusters(library)["0"], clusters(library)["12"])
    link = library.corrections()["items"][0][0]
    library.move(link, to="new")
    assert sorted(np.bincount(library.cluster().labels))[-2:] == [12, 23]


def test_the_most_typical_item_stays_out_once_it_is_moved(library):
    alone = library.move(library.show(0)["id"][0], to="new")
    library.cluster()
    assert library.show(alone.labels[0])["id"].to_list() == alone.ids


def test_two_names_are_not_merged(library):
    library.name(0, "Ada")
    library.name(1, "Bob")
    with pytest.raises(InputError, match="different names"):
        library.merge("Ada", "Bob")


@pytest.mark.parametrize("kept", ["Ada", "Bob"])
def test_a_merge_keeps_the_name_that_it_is_given(library, kept):
    library.name(0, "Ada")
    library.name(1, "Bob")
    size = len(library.show(0)) + len(library.show(1))
    library.merge("Ada", "Bob", name=kept)
    assert list(library.cluster().names.values()) == [kept] and len(library.show(kept)) == size


def test_a_hidden_cluster_stays_hidden_as_it_grows_and_hides_no_other(library, faces, clusters, path):
    library.hide(hidden := clusters(library)["0"])
    library.add(faces[0][:1] + 0.01)
    library.close()
    with Database(path) as db:
        assert db.list(hidden=True).filter("hidden")["cluster", "size"].rows() == [(hidden, 13)]
        assert hidden not in db.review().select("cluster", "other_cluster").to_numpy()
        db.merge(hidden, *db.list()["cluster"][:2])
        assert db.list()["size"].sum() == 241
