"""In: edge lists, graph files, and NetworkX and igraph graphs.
Out: checked nodes and weighted edges, or a sparse matrix where the edges hold distances."""
