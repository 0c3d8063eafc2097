import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spatialkde import select_bandwidth
from spatialkde.core.bandwidth import SELECTORS, SHAPES, Sample
from spatialkde.core.bandwidth import select as apply
from tests.reference import clusters

FOLDER = Path(__file__).parents[1] / "data" / "reference"
REFERENCE = json.loads((FOLDER / "bandwidths.json").read_text())


def select(method, points, weights, kernel):
    return apply(method, Sample.of(points, weights), kernel=kernel, shape="scalar")


@pytest.mark.parametrize(
    ("kernel", "factor"),
    [("gaussian", 1), ("epanechnikov", 2.40), ("quartic", 2.78), ("triweight", 3.12)],
)
def test_the_normal_rule_has_the_published_factors(city, kernel, factor):
    chosen = select("normal", city, np.ones(1000), kernel)
    sigma = np.sqrt(city.var(axis=0, ddof=1).mean())
    assert np.sqrt(chosen.spread[0, 0]) == pytest.approx(factor * sigma / 1000 ** (1 / 6), rel=2e-3)


def test_the_arcgis_rule_follows_its_formula(city):
    distances = np.hypot(*(city - city.mean(axis=0)).T)
    spread = min(np.sqrt(np.mean(distances**2)), np.median(distances) / np.sqrt(np.log(2)))
    chosen = select("arcgis", city, np.full(1000, 3.0), "quartic")
    assert chosen.radius == pytest.approx(0.9 * spread * 3000**-0.2)
    assert chosen.std == pytest.approx([chosen.radius / np.sqrt(8)] * 2)


def test_weights_are_relative_and_a_dominant_one_leaves_a_finite_width(city):
    weights, quartic = np.linspace(1, 9, 1000), "quartic"
    radii = [select("normal", city, weights * k, quartic).radius for k in (1, 1e9)]
    assert radii[0] == pytest.approx(radii[1])
    weights[0] = 1e30
    assert 0 < select("normal", city, weights, quartic).radius < radii[0]


@pytest.mark.parametrize("name", REFERENCE)
def test_the_rules_agree_with_r(name):
    data = pd.read_csv(FOLDER / f"{name}.csv")
    for method in {"normal", "silverman"} & REFERENCE[name].keys():
        width = select_bandwidth(data, method)
        found = width.std[0] if data.shape[1] == 1 else width.matrix
        np.testing.assert_allclose(found, REFERENCE[name][method], rtol=1e-5)


@pytest.mark.parametrize("method", SELECTORS)
@pytest.mark.parametrize("d", [1, 3])
def test_a_width_follows_the_scale_and_not_the_place(method, d):
    data = clusters(500, d)
    width = select_bandwidth(data, method).matrix
    for other, factor in (20 * data, 20), (data / 1000, 1e-3), (data + 1e9, 1):
        np.testing.assert_allclose(select_bandwidth(other, method).matrix, width * factor**2, 1e-5)


@pytest.mark.parametrize("method", SELECTORS)
@pytest.mark.parametrize("data", [[0] * 7 + [3], np.repeat(np.arange(20), 5)], ids=len)
def test_ties_leave_a_sound_width(method, data):
    assert 0.1 < select_bandwidth(data, method).std[0] / np.std(data) < 1


def test_shapes_and_kernels():
    data = clusters(500, 2)
    full, diagonal, scalar = (
        select_bandwidth(data, "normal", shape=s).matrix for s in SHAPES[::-1]
    )
    np.testing.assert_allclose(diagonal, np.diag(np.diag(full)))
    np.testing.assert_allclose(scalar, np.eye(2) * np.trace(full) / 2)
    gaussian, quartic = (select_bandwidth(data[:, 0], kernel=k) for k in ("gaussian", "quartic"))
    assert quartic.radius / gaussian.std[0] == pytest.approx(2.6226, abs=1e-4)  # Marron and Nolan
