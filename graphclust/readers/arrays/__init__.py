"""In: dense and sparse arrays, in memory or in binary files.
Out: checked vectors, a distance or affinity matrix, or the edges of an adjacency matrix."""
