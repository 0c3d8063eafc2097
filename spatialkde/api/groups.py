"""The ``by`` option: which group each row is in."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialkde.api.inputs import aligned, column
from spatialkde.api.per_axis import is_list
from spatialkde.core.arrays import Ints
from spatialkde.errors import SpatialKDEError

MOST_GROUPS = 10_000


class Groups(NamedTuple):
    """The groups' sorted keys, and each row's position among them, which is -1 if it has none."""

    keys: pd.Index
    codes: Ints

    def members(self, rows: Ints | None) -> Iterator[tuple[int, Ints]]:
        """Yield each group's code, and which of the points in these rows it has, if it has any."""
        codes = self.codes if rows is None else self.codes[rows]
        order = np.argsort(codes.astype(np.int16), kind="stable")  # a radix sort
        parts = np.split(order, np.cumsum(np.bincount(codes))[:-1])
        return ((code, part) for code, part in enumerate(parts) if len(part))


def read_groups(by: Any, data: Any, labels: pd.Index) -> Groups:
    """Read a column's or an index level's name, a key for each row, or a list of those."""
    columns: Any = data.columns if isinstance(data, pd.DataFrame) else []

    def is_name(each: Any) -> bool:
        known = pd.api.types.is_hashable(each) and (each in columns or each in labels.names)
        return known and each is not None

    def key(each: Any) -> Any:
        if isinstance(each, pd.Series):
            return aligned("by", each, labels)
        if is_name(each) and each not in columns:
            return labels.get_level_values(each)
        if isinstance(data, pd.DataFrame) and (is_name(each) or pd.api.types.is_scalar(each)):
            return column("by", each, data)
        if np.shape(each) != (len(labels),):
            raise SpatialKDEError(
                f"by= must name a frame's column or an index level, or have a key for each of the "
                f"{len(labels):,} rows."
            )
        return each

    several = isinstance(by, list) and len(by) > 0
    several = several and (len(by) != len(labels) or all(is_name(k) or is_list(k) for k in by))
    try:
        table = pd.MultiIndex.from_arrays([key(each) for each in (by if several else [by])])
    except TypeError as error:
        raise SpatialKDEError(
            f"by= has values that cannot be keys ({error}). Give plain ones."
        ) from None
    known = np.min(table.codes, axis=0) >= 0
    # One level at a time, so that the combined codes never overflow.
    combined = np.zeros(np.count_nonzero(known), np.int64)
    for codes, level in zip(table.codes, table.levels, strict=True):
        combined, distinct = pd.factorize(combined * len(level) + codes[known], sort=True)
    if len(distinct) > MOST_GROUPS:
        raise SpatialKDEError(
            f"by= gives {len(distinct):,} groups, and the limit is {MOST_GROUPS:,}. Group by a "
            "column that has fewer values."
        )
    members, each_row = np.empty(len(distinct), np.int64), np.full(len(labels), -1)
    members[combined], each_row[known] = np.flatnonzero(known), combined
    keys: pd.Index = table[members]
    return Groups(keys if keys.nlevels > 1 else keys.get_level_values(0), each_row)


def key_in_words(key: Hashable) -> str:
    """Word a group's key."""
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
