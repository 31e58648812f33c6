"""Cluster the 700 blood cells that come with scanpy, and find each cluster's marker genes with scanpy."""

import scanpy as sc

import graphclust

cells = sc.datasets.pbmc68k_reduced()

result = graphclust.cluster(cells, min_size=5)  # reads obsm["X_pca"]; kind="graph" reads the neighbour graph
result.annotate(cells, "graphclust")  # in place of sc.tl.leiden(cells)
print(result.summary())

sc.tl.rank_genes_groups(cells, "graphclust", n_genes=3)
print(sc.get.rank_genes_groups_df(cells, None).groupby("group", observed=True)["names"].agg(" ".join))
