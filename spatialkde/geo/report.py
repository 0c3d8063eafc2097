"""What became of each row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialkde.core.arrays import Ints
from spatialkde.errors import SpatialKDEError, one_of

REASONS = {
    "used": "used",
    "empty": "with no coordinates",
    "unreadable": "with coordinates that are not numbers",
    "impossible": "with impossible coordinates",
    "missing-weight": "with no weight",
    "missing-radius": "with no radius",
    "zero-zero": "at 0,0 (a missing geocode)",
    "stray": "off the map, far from the rest",
    "outside": "out of reach of the map's extent",
    "missing-value": "with a missing value",
    "missing-group": "with no group",
}
"""Each reason's name and wording. Its position is its code."""


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """An account of every input row: used, or set aside for a named reason."""

    _counts: dict[str, int]
    _labels: pd.Index | None = None
    _codes: Ints | None = None

    @property
    def counts(self) -> dict[str, int]:
        """The rows used, and the rows set aside for each reason that arose. They add up."""
        return dict(self._counts)

    def rows(self, reason: str) -> pd.Index:
        """Return the index labels of the rows with one reason; for an array, their positions.

        Parameters
        ----------
        reason : str
            ``"used"``, ``"empty"``, ``"unreadable"``, ``"impossible"``, ``"missing-weight"``,
            ``"missing-radius"``, ``"zero-zero"``, ``"stray"``, ``"outside"``,
            ``"missing-value"`` or ``"missing-group"``.

        Returns
        -------
        pandas.Index
        """
        code = list(REASONS).index(one_of("reason", reason, REASONS))
        if self._labels is None or self._codes is None:
            raise SpatialKDEError(
                "A raster file keeps the counts of rows, not their labels. Ask the surface that "
                "heatmap() returned."
            )
        return self._labels[np.flatnonzero(self._codes == code)]

    def notes(self) -> list[str]:
        """Word what a user would not expect. Rows outside a window are expected."""
        notes = [f"Rows: {self}."] if self._counts.keys() - {"used", "outside"} else []
        return notes + (["Strays are used with strays='keep'."] if "stray" in self._counts else [])

    def __str__(self) -> str:
        counts = self.counts
        used, total = counts.pop("used"), sum(self._counts.values())
        if not counts:
            return f"all {total:,} used"
        aside = ", ".join(f"{count:,} {REASONS[reason]}" for reason, count in counts.items())
        return f"{used:,} of {total:,} used; {aside}"

    def __repr__(self) -> str:
        return f"Report({self._counts})"


def tally(labels: pd.Index, codes: Ints) -> Report:
    """Make the report of rows that have these codes."""
    aside = np.bincount(codes[codes > 0], minlength=len(REASONS)).tolist()
    counts = {reason: count for reason, count in zip(REASONS, aside, strict=True) if count}
    return Report({"used": len(codes) - sum(aside), **counts}, labels, codes)
