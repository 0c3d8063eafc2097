import math

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval

from spatialkde import SpatialKDEError
from spatialkde.core.kernels import KERNELS, kernel_named
from tests import reference


@pytest.mark.parametrize("name", reference.PROFILES)
def test_profile_and_constants_match_the_definition(name):
    kernel, u = KERNELS[name], np.linspace(0, 3, 301)
    heights = kernel.heights(u**2, kernel.reach(0))
    np.testing.assert_allclose(heights, reference.PROFILES[name](u), atol=1e-14)
    assert kernel.volume(2) == pytest.approx(reference.moment(name, 0))
    assert kernel.variance(2) == pytest.approx(reference.variance(name))


@pytest.mark.parametrize("d", [1, 2, 3, 20])
@pytest.mark.parametrize("name", ["uniform", "epanechnikov", "quartic", "triweight"])
def test_polynomial_kernels_match_their_closed_forms(name, d):
    kernel = KERNELS[name]
    p = kernel.power
    peak = math.gamma(p + 1 + d / 2) / (math.pi ** (d / 2) * math.gamma(p + 1))
    assert 1 / kernel.volume(d) == pytest.approx(peak, rel=1e-13)
    assert kernel.variance(d) == pytest.approx(1 / (d + 2 * p + 2), rel=1e-13)


def test_an_endless_kernel_has_the_radius_of_a_quartic_and_a_reach_from_the_tolerance():
    gaussian = KERNELS["gaussian"]
    assert [gaussian.radius(d) ** 2 for d in (1, 2)] == pytest.approx([7, 8])
    assert gaussian.reach(1e-5) == pytest.approx(4.8, abs=0.01)


@pytest.mark.parametrize("name", sorted(KERNELS.keys() - {"gaussian", "tricube"}))
def test_the_series_in_the_table_follow_the_profile(name):
    kernel, small = KERNELS[name], 0.01
    if terms := kernel.series or kernel.rim:
        assert polyval(small, terms) == pytest.approx(kernel.profile(1 - small), abs=small**4)
    if kernel.cusp:
        terms = [kernel.cusp(n, 0.5) for n in range(8)]
        assert polyval(small, terms) == pytest.approx(kernel.profile(0.25 - small), abs=1e-12)


def test_names_are_forgiving_and_a_wrong_one_gets_a_suggestion():
    assert kernel_named("Biweight") is KERNELS["quartic"]
    with pytest.raises(SpatialKDEError, match="Did you mean 'gaussian'"):
        kernel_named("gausian")
