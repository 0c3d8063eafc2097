"""What every format of table offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pyarrow as pa


class Source(ABC):
    """An open table.

    Attributes
    ----------
    columns : list of str
        All but the geometry.
    geometry, crs : str or None
        The geometry's column, and the CRS that the file states for it.
    delimiter, guessed_encoding : str or None
        For text files: what parts the fields, and the code page if the bytes leave it in doubt.
    """

    columns: list[str]
    geometry: str | None = None
    crs: str | None = None
    delimiter: str | None = None
    guessed_encoding: str | None = None

    @abstractmethod
    def read(self, columns: Sequence[str], *, geometry: bool) -> pa.Table:
        """Read these columns, and the geometry if asked."""
