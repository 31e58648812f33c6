"""The clusters of one level, indexed so that a page of them or of their members is a slice."""

from functools import cached_property

import numpy as np

from ...core.errors import InputError
from ...core.items import Items
from ...core.keywords import keywords
from ...kernels import groups
from ..colors import palette


class Groups:
    """Clusters are numbered here from 0 by falling size. The items labelled -1 are one group, the last."""

    def __init__(self, items: Items, labels: np.ndarray) -> None:
        self.items, self.labels = items, labels
        counts = np.bincount(labels + 1, minlength=1)
        used = np.flatnonzero(counts)
        used = used[np.lexsort((-counts[used], used == 0))]
        numbers = np.zeros(len(counts), np.int32)
        numbers[used] = np.arange(len(used))
        self.ids, self.sizes, self.of_item = used - 1, counts[used], numbers[labels + 1]
        self.colors = palette(np.where(self.ids < 0, 1, self.sizes))
        self._starts, self._rows = groups(self.of_item, len(used))

    def number(self, id_: int) -> int:
        found = np.flatnonzero(self.ids == id_)
        if not len(found):
            raise InputError(f"there is no cluster {id_}; it may have been merged into another")
        return int(found[0])

    def rows(self, number: int) -> np.ndarray:
        return self._rows[self._starts[number] : self._starts[number + 1]]

    @cached_property
    def keywords(self) -> list[list[str]]:
        """What sets each cluster apart."""
        return keywords(self.items, self.of_item).to_list()
