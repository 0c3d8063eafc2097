import numpy as np
import pytest

from spatialkde.core.bandwidth import SELECTORS, Sample, effective_size
from spatialkde.core.kernels import KERNELS


def select(method, points, weights, kernel):
    return SELECTORS[method](Sample(points, weights, effective_size(weights)), kernel)


@pytest.mark.parametrize(
    ("kernel", "factor"),
    [("gaussian", 1), ("epanechnikov", 2.40), ("quartic", 2.78), ("triweight", 3.12)],
)
def test_the_normal_rule_has_the_published_factors(city, kernel, factor):
    chosen = select("normal", city, np.ones(1000), KERNELS[kernel])
    sigma = np.sqrt(city.var(axis=0, ddof=1).mean())
    assert np.sqrt(chosen.spread[0, 0]) == pytest.approx(factor * sigma / 1000 ** (1 / 6), rel=2e-3)


def test_the_arcgis_rule_follows_its_formula(city):
    distances = np.hypot(*(city - city.mean(axis=0)).T)
    spread = min(np.sqrt(np.mean(distances**2)), np.median(distances) / np.sqrt(np.log(2)))
    chosen = select("arcgis", city, np.full(1000, 3.0), KERNELS["quartic"])
    assert chosen.radius == pytest.approx(0.9 * spread * 3000**-0.2)
    assert chosen.std == pytest.approx([chosen.radius / np.sqrt(8)] * 2)


def test_weights_are_relative_and_a_dominant_one_leaves_a_finite_width(city):
    weights, quartic = np.linspace(1, 9, 1000), KERNELS["quartic"]
    radii = [select("normal", city, weights * k, quartic).radius for k in (1, 1e9)]
    assert radii[0] == pytest.approx(radii[1])
    weights[0] = 1e30
    assert 0 < select("normal", city, weights, quartic).radius < radii[0]
