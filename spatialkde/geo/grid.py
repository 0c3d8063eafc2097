"""The raster's cells: their size, their extent, and their place on the ground."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from affine import Affine

from spatialkde.core.arrays import Floats, Ints, chunks, significant, take
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import Box
from spatialkde.geo.ground import Ground
from spatialkde.geo.units import in_words, round_size

MOST_CELLS = 250_000_000
MOST_DEFAULT_CELLS = 25_000_000
_CELLS_PER_RADIUS = 10
_BAND = 1 << 18  # cells


@dataclass(frozen=True)
class Grid:
    """Cells in rows from north to south.

    Attributes
    ----------
    ground : Ground
    left, top, dx, dy : float
        The outer corner and the cells' positive sides, in the CRS's units.
    rows, columns : int
    cell_size : float
        In metres: the side of a square as large as a cell in the midst of the data.
    true_scale : bool
        Whether the CRS's own lengths and areas are the ground's. If not, cells differ in area.
    """

    ground: Ground
    left: float
    top: float
    dx: float
    dy: float
    rows: int
    columns: int
    cell_size: float
    true_scale: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.rows, self.columns

    @property
    def transform(self) -> Affine:
        """The map from column and row to coordinates."""
        return Affine(self.dx, 0.0, self.left, 0.0, -self.dy, self.top)

    @property
    def box(self) -> Box:
        """The outer edges."""
        right, bottom = self.left + self.columns * self.dx, self.top - self.rows * self.dy
        return Box(self.left, bottom, right, self.top)

    @cached_property
    def x(self) -> Floats:
        """The centre of each column."""
        return self.left + (np.arange(self.columns) + 0.5) * self.dx

    @cached_property
    def y(self) -> Floats:
        """The centre of each row."""
        return self.top - (np.arange(self.rows) + 0.5) * self.dy

    @property
    def bands(self) -> list[slice]:
        """Runs of rows, short enough to hold the coordinates of all their cells."""
        return chunks(self.rows, max(_BAND // self.columns, 1))

    def centres(self, band: slice) -> Floats:
        """Return the centres of the cells in these rows, shape (cells, 2)."""
        return np.stack(np.meshgrid(self.x, self.y[band]), axis=-1).reshape(-1, 2)

    def areas(self, band: slice) -> Floats:
        """Return square metres per cell, in a shape that broadcasts over these rows."""
        if self.true_scale:
            return np.full((1, 1), self.dx * self.dy * self.ground.metres**2)
        # On degrees a cell's area depends on its row alone.
        centres = self.centres(band)[:: self.columns if self.ground.turn else 1]
        areas = np.nan_to_num(self.ground.unit_areas(centres)) * self.dx * self.dy
        return areas.reshape(len(self.y[band]), -1)

    def divided(self, parts: int) -> "Grid":
        """Return the same extent, with each side of a cell cut into so many parts."""
        return replace(
            self, dx=self.dx / parts, dy=self.dy / parts, rows=self.rows * parts,
            columns=self.columns * parts, cell_size=self.cell_size / parts,
        )  # fmt: skip

    def cells_of(self, xy: Floats) -> Ints:
        """Return the position in the flattened grid of each point's cell, or -1 if it has none."""
        inside, cells = self.box.holds(xy), np.full(len(xy), -1)
        x, y = take(xy, inside).T
        columns = ((x - self.left) / self.dx).astype(np.int64).clip(max=self.columns - 1)
        rows = ((self.top - y) / self.dy).astype(np.int64).clip(max=self.rows - 1)
        cells[inside] = rows * self.columns + columns
        return cells

    def place(self, xy: Floats, ground: Ground) -> Floats:
        """Carry points to the grid's own coordinates."""
        return ground.carry_near(xy, self.ground, self.box)


def lay_grid(
    box: Box, ground: Ground, *, cell_size: float | None, radius: float, warp: float | None
) -> Grid:
    """Cover a box with square cells whose edges are multiples of their size.

    Parameters
    ----------
    cell_size, radius : float
        In metres. Without a cell size, the radius suggests one.
    warp : float or None
        The metres in one unit in the midst of the data, where the CRS is not true to scale.
    """

    def grid_of(size: float) -> Grid:
        step = size / ground.metres if warp is None else significant(size / warp, 3)
        # The slack keeps an edge that is a multiple but for round-off where it is.
        left, bottom = (math.floor(edge / step + 1e-6) for edge in box[:2])
        right, top = (math.ceil(edge / step - 1e-6) for edge in box[2:])
        rows, columns = max(top - bottom, 1), max(right - left, 1)
        return Grid(ground, left * step, top * step, step, step, rows, columns, size, warp is None)

    def first_within(most: int, size: float) -> Grid:
        grids = map(grid_of, (round_size(size, up) for up in itertools.count()))
        return next(grid for grid in grids if grid.rows * grid.columns <= most)

    if cell_size is None:
        return first_within(MOST_DEFAULT_CELLS, radius / _CELLS_PER_RADIUS)
    grid = grid_of(cell_size)
    if grid.rows * grid.columns > MOST_CELLS:
        works = in_words(first_within(MOST_CELLS, cell_size).cell_size, ground).replace(",", "")
        raise SpatialKDEError(
            f"cell_size={in_words(cell_size, ground)!r} gives {too_many(grid)}. Use "
            f"cell_size={works!r} or more, or map a part with bounds=."
        )
    return grid


def too_many(grid: Grid) -> str:
    """Word how far a grid is past the limit."""
    return f"{grid.rows:,} × {grid.columns:,} cells, past the limit of {MOST_CELLS:,}"
