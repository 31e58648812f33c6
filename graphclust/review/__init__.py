"""Where a clustering is most likely wrong, for `review` and the report. Only the graph is read."""

from .ranking import ranked

__all__ = ["ranked"]
