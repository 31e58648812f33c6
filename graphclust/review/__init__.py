"""The questions worth asking, for `review` and the report.

In: a graph, its clusters and the user's corrections. Out: the pairs of items most likely to be wrong.
"""

from .ranking import questions, ranked

__all__ = ["questions", "ranked"]
