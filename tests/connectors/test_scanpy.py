"""AnnData in and out, with scanpy itself and the cells that come with it."""

import numpy as np
import pytest

import graphclust
from graphclust import InputError

sc = pytest.importorskip("scanpy")


@pytest.fixture(scope="module")
def original():
    return sc.datasets.pbmc68k_reduced()


@pytest.fixture
def cells(original):
    return original.copy()


def test_it_reads_the_components_or_else_the_neighbour_graph(cells):
    assert np.array_equal(graphclust.cluster(cells).labels, graphclust.cluster(cells.obsm["X_pca"]).labels)
    expected = graphclust.cluster(cells.obsp["connectivities"], kind="graph").labels
    assert np.array_equal(graphclust.cluster(cells, kind="graph").labels, expected)
    del cells.obsm["X_pca"]
    assert np.array_equal(graphclust.cluster(cells).labels, expected)
    assert graphclust.cluster(cells, vector_column="X").items.vectors.shape == cells.shape


def test_the_column_is_like_scanpys_own_and_scanpy_works_with_it(cells, tmp_path):
    sc.tl.leiden(cells, resolution=2, flavor="igraph", n_iterations=2)
    theirs = cells.obs["leiden"]
    cells.uns["leiden_colors"] = ["red"]
    result = graphclust.cluster(cells, n_clusters=len(theirs.cat.categories))
    assert result.annotate(cells, "leiden") is cells and result.n_clusters > 10
    assert (
        cells.obs["leiden"].cat.categories.equals(theirs.cat.categories) and "leiden_colors" not in cells.uns
    )
    assert cells.obs["leiden"].astype(int).tolist() == result.labels.tolist()
    counted = sc.get.aggregate(cells, "leiden", "mean")
    assert np.allclose(counted.layers["mean"][10], cells.X[result.labels == 10].mean(0), atol=1e-5)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    again = sc.read_h5ad(tmp_path / "cells.h5ad")
    assert (
        again.obs["leiden"].equals(cells.obs["leiden"]) and again.uns["leiden"]["params"]["method"] == "auto"
    )


def test_cells_are_found_by_name_and_the_rest_are_missing(cells):
    result = graphclust.cluster(cells[::-2], min_size=20)
    assert (result.labels < 0).any()
    written = result.annotate(cells).obs["cluster"]
    assert written.iloc[::-2].astype(float).fillna(-1).tolist() == result.labels.tolist()
    assert written.iloc[::2].isna().all()
    with pytest.raises(InputError, match="lacks 345 of the clustered items"):
        result.annotate(cells[:10].copy())


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_cells_without_unique_names_are_found_by_a_column_or_in_order(cells):
    cells.obs_names, cells.obs["number"] = ["cell"] * 700, np.arange(700)[::-1]
    for id_column in ("none", "number"):
        result = graphclust.cluster(cells, id_column=id_column)
        assert result.annotate(cells).obs["cluster"].astype(int).tolist() == result.labels.tolist()
    with pytest.raises(InputError, match="no ids"):
        graphclust.cluster(cells.obsm["X_pca"][:50]).annotate(cells)
