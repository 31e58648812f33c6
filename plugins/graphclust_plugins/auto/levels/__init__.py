"""In: a neighbour graph. Out: candidate partitions at every scale, a score for each, and the hierarchy round
the best."""
