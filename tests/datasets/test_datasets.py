import pytest

from spatialkde.datasets import london_cycle_hire, synthetic_incidents


def test_london_is_bundled():
    docks = london_cycle_hire()
    assert (len(docks), docks.crs, (docks.nbikes == 0).sum()) == (742, 4326, 119)


def test_synthetic_incidents_are_seeded_and_shaped_like_real_ones():
    frame = synthetic_incidents(20_000, seed=4)
    assert frame.equals(synthetic_incidents(20_000, seed=4))
    assert not frame.equals(synthetic_incidents(20_000, seed=5))
    assert frame.duplicated(["x", "y"]).mean() == pytest.approx(0.6)
    assert set(frame.time.dt.year) == {2025}
    at_night = frame.time.dt.hour.isin([22, 23, 0, 1]).groupby(frame.type, observed=True).mean()
    assert at_night["assault"] > 5 * at_night["burglary"]
    surface = frame.kde.heatmap(crs=frame.attrs["crs"], radius=400)
    assert surface.peak > 5 * surface.values.mean()
