import numpy as np
import pytest

from spatialkde.core.job import Job
from spatialkde.geo.census import merge, take_census


def census_of(xy, most):
    return take_census(xy, np.ones(len(xy)), side=1.0, most=most, job=Job())


def in_order(census):
    return census.table[np.lexsort(census.table.T)]


@pytest.mark.parametrize("most", [16, 300, 5000])
def test_neither_order_nor_batches_change_a_census(most):
    random = np.random.default_rng(most)
    xy = np.vstack([random.standard_t(2, (3000, 2)) * 40, np.zeros((9, 2)), [[1e300, -0.0]]])
    whole = census_of(xy, most)
    parts = np.split(random.permutation(xy), [1, 50, 2000])
    merged = merge([census_of(part, most) for part in parts], most)
    assert len(whole) <= most
    assert merged.side == whole.side
    assert np.array_equal(in_order(merged), in_order(whole))
    assert (whole.rows.sum(), whole.rows[whole.zero_zero].tolist()) == (len(xy), [9])


def test_cells_know_their_points(city):
    census = census_of(city, 100)
    busy = census[census.rows > 20]
    assert busy.holds(city).sum() == busy.rows.sum() > 0
