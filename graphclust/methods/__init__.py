"""In: items and a method's name. Out: a `Result`.

Finds and calls a clusterer, after the neighbour search and before the constraints.
"""
