"""What a first pass says clusters are like in this data, for the second pass to go by."""

from dataclasses import dataclass

import numpy as np

from ..lists import squash

FEATURES = 11
SIZES = np.linspace(0, 14, 281)  # log sizes
WIDTHS = np.linspace(-1, 0.5, 61)  # squashed log widths


@dataclass(frozen=True, eq=False)
class Prior:
    """The shares of the items by their clusters' sizes and widths, on the grids above."""

    sizes: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, sizes: np.ndarray, widths: np.ndarray, counts: np.ndarray) -> "Prior":
        def shares(values: np.ndarray, grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
            places = np.rint(np.interp(values, grid, np.arange(len(grid)))).astype(int)
            found = np.bincount(places, weights, len(grid))
            return found / max(found.sum(), 1)

        return cls(
            shares(np.log(sizes), SIZES, counts), shares(squash(widths, 1), WIDTHS, counts * (sizes > 2))
        )

    def features(self, small: np.ndarray, large: np.ndarray, width: np.ndarray) -> list[np.ndarray]:
        """How usual two clusters' sizes are, and the size and width that they would have together."""
        bell = np.exp(-0.5 * (np.arange(-12, 13) / 3) ** 2)
        density, larger = np.convolve(self.sizes, bell, "same"), 1 - np.cumsum(self.sizes)
        peak, total = density.argmax(), np.log(small + large)
        wider = 1 - np.cumsum(self.widths)
        middle = WIDTHS[np.argmax(wider <= 0.5)]
        return [
            *(
                np.interp(size, SIZES, table)
                for size in (np.log(small), np.log(large), total)
                for table in (density, larger)
            ),
            squash(total - SIZES[peak], 0.7),
            squash(total - SIZES[peak], 0.3) * density[peak],
            squash(np.log(large) - SIZES[peak], 0.3) * density[peak],
            np.interp(squash(width, 1), WIDTHS, wider),
            squash(squash(width, 1) - middle, 0.1),
        ]
