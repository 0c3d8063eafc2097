"""`fit`, `grid`, `density` and `bandwidth` on Series, frames and points."""

import decimal
import pickle

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import spatialkde
from spatialkde import KDE, SpatialKDEError, SpatialKDEWarning
from tests.reference import HOME, UTM, assert_close, clusters, naive_density, spread_of_radius

HOURS = np.random.default_rng(0).integers(0, 24 * 400, 300)


@pytest.fixture
def df():
    frame = pd.DataFrame(clusters(300, 2), columns=["a", "b"], index=np.arange(300)[::-1] // 2)
    return frame.assign(w=np.linspace(1, 3, 300), kind=["v", "u", "u"] * 100).rename_axis("id")


def total(grid):
    return grid.sum() * (grid.index[1] - grid.index[0])


def test_results_keep_the_index_and_the_names(df):
    plain = KDE(df[["a", "b"]].to_numpy(), weights=df.w.to_numpy())
    options = {"columns": ["a", "b"], "weights": "w"}
    values = df.kde.density(**options)
    assert (values.name, values.index.equals(df.index), values.index.name) == (
        "density",
        True,
        "id",
    )
    assert_close(values.to_numpy(), plain.pdf(df[["a", "b"]].to_numpy()))

    grid = df.drop(columns="kind").kde.grid(weights="w", size=(9, 7))
    assert (grid.name, grid.index.names) == ("density", ["a", "b"])
    assert_close(grid.unstack().to_numpy(), plain.grid((9, 7)).values)
    assert df.a.kde.grid().index.name == df.kde.grid(columns="a").index.name == "a"

    fitted = df.kde.fit(**options)
    assert_close(fitted.pdf(df[["w", "b", "a"]]), values.to_numpy())
    assert fitted.pdf(df.iloc[0]) == pytest.approx(values.iloc[0])
    assert list(fitted.sample(3)) == ["a", "b"]
    assert fitted.marginal("b").sample(3).name == "b"
    assert fitted.leave_one_out().equals(df.kde.density(leave_one_out=True, **options))
    assert df.kde.density(log=True, **options).to_numpy() == pytest.approx(np.log(values), abs=1e-4)
    np.testing.assert_array_equal(df.kde.bandwidth(**options).matrix, plain.bandwidth.matrix)


def test_options_go_by_column_name(df):
    by_name = df[["a", "b"]].kde.fit(bandwidth={"b": 2, "a": 1}, period={"b": 9})
    assert (
        by_name.pdf(df).tolist()
        == KDE(df[["a", "b"]], bandwidth=[1, 2], period=[None, 9]).pdf(df).tolist()
    )
    turned = df[["a", "b"]].kde.fit(bandwidth=df[["b", "a"]].cov())
    np.testing.assert_allclose(turned.bandwidth.matrix, df[["a", "b"]].cov())


def test_missing_rows_are_set_aside_and_announced_once(df):
    df = df.reset_index(drop=True).astype({"a": "Float64"})
    df.loc[0, "a"], df.loc[1, "w"], df.loc[2, "kind"] = pd.NA, np.nan, None
    options, before = {"weights": "w", "by": "kind"}, df.copy()
    with pytest.warns(
        SpatialKDEWarning, match="297 of 300 used.*no weight.*missing value.*no group"
    ) as said:
        values = df.kde.density(**options)
    assert (len(said), said[0].filename) == (1, __file__)
    assert values[:3].isna().all()
    assert values[3:].equals(df[3:].kde.density(**options))
    assert df.equals(before)
    with pytest.warns(SpatialKDEWarning):
        assert df.a.kde.fit().report.rows("missing-value").tolist() == [0]


@pytest.mark.parametrize(
    "dtype",
    [
        "int64",
        "uint8",
        "float32",
        "Int32",
        "Float64",
        "int16[pyarrow]",
        "double[pyarrow]",
        "category",
        object,
    ],
)
def test_any_numeric_column_is_as_float64(dtype):
    values = pd.Series(HOURS % 256, dtype=float)
    assert values.astype(int).astype(dtype).kde.density().equals(values.kde.density())
    assert values.map(decimal.Decimal).kde.density().equals(values.kde.density())


@pytest.mark.parametrize(
    "dtype",
    [
        "datetime64[s]",
        "datetime64[ns]",
        "datetime64[us, America/Chicago]",
        "timestamp[ms, tz=UTC][pyarrow]",
        "timedelta64[s]",
        "duration[us][pyarrow]",
    ],
)
def test_times_take_a_timedelta_and_come_back_as_times(dtype):
    dated = "stamp" in dtype or "date" in dtype
    start = (
        pd.Timestamp("2024-01-03", tz="UTC" if "," in dtype else None) if dated else pd.Timedelta(0)
    )
    times = (start + pd.to_timedelta(pd.Series(HOURS), unit="h")).astype(dtype).rename("when")
    fitted, days = times.kde.fit(bandwidth=pd.Timedelta("2D")), KDE(HOURS / 24, bandwidth=2)
    assert_close(fitted.pdf(times), days.pdf(HOURS / 24), 1e-9)
    assert "std=(2 days)" in repr(times.kde.fit(bandwidth=fitted.bandwidth))
    with pytest.raises(SpatialKDEError, match="made for other axes"):
        times.kde.fit(bandwidth=days.bandwidth)
    assert (fitted.quantile(0.3) - start) / pd.Timedelta("1D") == pytest.approx(days.quantile(0.3))
    assert fitted.cdf(fitted.quantile(0.3)) == pytest.approx(0.3, abs=1e-6)

    grid = times.kde.grid(bandwidth="48h", bounds=(start, None))
    own = pd.Index(times.tolist())
    assert type(grid.index) is type(own)
    assert str(getattr(grid.index, "tz", None)) == str(getattr(own, "tz", None))
    assert (grid.index[0], grid.index.name) == (start, "when")
    assert "pyarrow" in dtype or grid.index.dtype == fitted.sample(2).dtype == times.dtype
    with pytest.raises(SpatialKDEError, match="with its unit"):
        times.kde.fit(bandwidth=2)
    with pytest.raises(SpatialKDEError, match="as the data are"):
        fitted.pdf(3.5)


def test_a_daily_period_goes_by_the_clock_in_summer_and_winter():
    times = pd.Series(
        pd.date_range("2024-01-01 09:00", periods=300, freq="D").tz_localize("Europe/Berlin")
    )
    grid = times.kde.grid(period="1D", bandwidth="10min", size=24 * 60 + 1)
    assert grid.idxmax().strftime("%H:%M %Z") == "09:00 CET"
    assert grid.max() == pytest.approx(24 * 6 / np.sqrt(2 * np.pi), rel=1e-4)


def test_times_and_numbers_mix():
    frame = pd.DataFrame({"when": pd.to_datetime(HOURS, unit="h").date, "size": HOURS % 17})
    fitted = frame.kde.fit(bandwidth=["30D", 2])
    plain = np.column_stack([HOURS // 24, HOURS % 17])
    assert_close(fitted.pdf(frame), KDE(plain, bandwidth=[30, 2]).pdf(plain), 1e-9)
    assert fitted.pdf(["1970-03-01", 5]) > 0
    assert fitted.sample(2).when.dtype.kind == "M"


def test_each_group_is_its_own_density_on_one_grid(df):
    options = {"columns": "a", "by": "kind", "weights": "w"}
    fits, grid = df.kde.fit(**options), df.kde.grid(**options)
    assert (list(fits), grid.index.names) == (["u", "v"], ["kind", "a"])
    for key, group in df.groupby("kind"):
        own = KDE(group.a, weights=group.w)
        assert_close(grid[key].to_numpy(), own.pdf(grid[key].index), 2e-5)
        assert_close(df.kde.density(**options)[df.kind == key].to_numpy(), own.pdf(group.a))
        assert df.kde.bandwidth(**options)[key].std == fits[key].bandwidth.std == own.bandwidth.std
        expected = {None: 1, "share": group.w.sum() / df.w.sum(), "count": group.w.sum()}
        for name, amount in expected.items():
            assert total(df.kde.grid(total=name, **options)[key]) == pytest.approx(amount, rel=1e-4)


def test_groups_come_from_columns_levels_or_keys(df):
    expected = df.kde.density(columns="a", by="kind").to_numpy()
    levelled = df.set_index("kind").a
    for series, by in (
        (df.a, df.kind),
        (df.a, df.kind.tolist()),
        (levelled, "kind"),
        (df.a, df.kind.astype("category")),
    ):
        assert series.kde.density(by=by).to_numpy().tolist() == expected.tolist()
    fits = df.assign(high=df.w > 2).kde.fit(columns="a", by=["kind", "high"])
    assert list(fits) == [("u", False), ("u", True), ("v", False), ("v", True)]
    assert df.kde.grid(columns="a", by=["kind", df.w > 2]).index.names == ["kind", "w", "a"]


def test_a_group_of_one_borrows_the_width_of_the_whole(df):
    df = df.assign(kind=["lone", "mute", *df.kind[2:]], w=[1, 0, *df.w[2:]])
    with pytest.warns(SpatialKDEWarning, match="whole sample's: 'lone'.*no density: 'mute'"):
        fits = df.kde.fit(columns="a", by="kind", weights="w")
    assert list(fits) == ["lone", "u", "v"]
    assert fits["lone"].bandwidth.std == df.kde.bandwidth(columns="a", weights="w").std


@pytest.mark.parametrize("crs", [UTM, 4326, 3857, 3435])
def test_points_have_the_ground_units_of_a_heatmap(gdf, city, crs):
    expected = naive_density("quartic", spread_of_radius("quartic", 200), city, city, gdf.w)
    moved, options = gdf.to_crs(crs), {"radius": "200 m", "kernel": "quartic", "weights": "w"}
    assert_close(moved.kde.density(**options).to_numpy(), expected, 3e-3)
    assert_close(moved.kde.density(units="ha", **options).to_numpy(), expected / 100, 3e-3)
    assert moved.kde.bandwidth(kernel="quartic").radius == moved.kde.heatmap().radius

    fitted = pickle.loads(pickle.dumps(moved.kde.fit(**options)))
    for points in gdf, gdf.geometry.to_crs(4326), moved.get_coordinates().to_numpy():
        assert_close(fitted.pdf(points) * gdf.w.sum(), expected, 3e-3)
    assert fitted.pdf(moved.geometry[0]) == pytest.approx(fitted.pdf(moved)[0])
    assert fitted.sample(9).crs == moved.crs
    assert fitted.pdf(fitted.sample(9)).min() > 0

    grid = moved.kde.grid(**options)
    steps = [level[1] - level[0] for level in grid.index.levels]
    unit = geopandas.GeoSeries(crs=grid.attrs["crs"]).crs.axis_info[0].unit_conversion_factor
    assert grid.sum() * np.prod(steps) * unit**2 / 1e6 == pytest.approx(gdf.w.sum(), rel=1e-3)


def test_points_are_screened_as_for_a_heatmap(gdf):
    odd = geopandas.GeoSeries([None, shapely.Point(0, 0), shapely.Point(HOME + 3e5)], crs=UTM)
    points = pd.concat([odd, gdf.geometry], ignore_index=True)
    with pytest.warns(SpatialKDEWarning, match="no coordinates.*0,0.*far from the rest"):
        values = points.kde.density()
    assert values[:3].isna().all()
    assert_close(values[3:].to_numpy(), gdf.kde.density().to_numpy(), 1e-9)
    table = gdf.get_coordinates().assign(side=gdf.r > 300)
    by_side = table.kde.density(crs=UTM, by="side", radius=300)
    assert_close(by_side[table.side].to_numpy(), gdf[table.side].kde.density(radius=300).to_numpy())
    assert gdf.kde.density(columns="r").equals(gdf.r.kde.density())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda df, gdf: df.kde.fit(), "'kind' holds text, such as 'v'"),
        (lambda df, gdf: df.a.astype(str).kde.fit(), "'a' holds text"),
        (lambda df, gdf: df.kde.fit(columns=["a", "c"]), "'c' is not a column"),
        (lambda df, gdf: df.kde.fit(columns=["a", "a"]), "twice"),
        (lambda df, gdf: df.a.kde.fit(columns="a"), "not a Series"),
        (lambda df, gdf: df.a.kde.fit(by="kind"), "by= must name"),
        (lambda df, gdf: df.a.kde.fit(bandwith=1), "Did you mean 'bandwidth'"),
        (lambda df, gdf: df.a.kde.fit(cutoff=1), "not an option of method='kde'"),
        (lambda df, gdf: df.a.kde.fit(by=df.kind, kernel="x"), "kernel='x'"),
        (lambda df, gdf: df.a.kde.fit(units="ha"), "points on the ground"),
        (lambda df, gdf: df.a.kde.bandwidth(adaptive=True), "no part"),
        (lambda df, gdf: df.a.kde.density(method="fourier", leave_one_out=True), "method='kde'"),
        (lambda df, gdf: df.kde.fit(columns=["a", "b"]).pdf(gdf), "must have the columns"),
        (lambda df, gdf: gdf.kde.fit(support=(0, 1)), "points on the ground"),
        (lambda df, gdf: gdf.kde.fit(units="count"), "heatmap's cells"),
        (lambda df, gdf: gdf.dissolve().kde.density(), "multipoint"),
        (lambda df, gdf: gdf.to_crs(4326).kde.density(radius=0.01), "ambiguous"),
        (lambda df, gdf: spatialkde.select_bandwidth(gdf, shape="full"), "round"),
    ],
)
def test_bad_calls_are_refused_by_cause(df, gdf, call, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        call(df, gdf)


def test_a_week_is_drawn_from_one_in_which_the_clocks_stay():
    times = pd.Series(pd.date_range("2019-03-05", periods=900, freq="5h", tz="America/Chicago"))
    assert times.kde.grid(period="7D", bandwidth="3h").index.is_unique
    daily = times.kde.fit(period="1D", bandwidth="3h")
    assert daily.cdf("09:00") == pytest.approx(daily.cdf("2019-07-04 09:00"))
    assert daily.grid(bounds=("06:00", "18:00")).axes[0][0].year == 2019
    with pytest.raises(SpatialKDEError, match="must be datetimes"):
        times.kde.fit().pdf("09:00")


def test_centuries_of_nanoseconds():
    times = pd.Series([pd.Timestamp.min, *pd.date_range("1700", "2020", freq="YS", unit="ns")])
    assert times.kde.grid().index[-1].year > 2020
    assert times.kde.density().min() > 0


def test_a_fit_keeps_its_own_copy_of_a_column():
    values = np.arange(9.0)
    column = pd.Series(values, copy=False)
    fits = column.kde.fit(), KDE(column)
    column.kde.grid()
    values += 100
    assert min(fit.pdf(4) for fit in fits) > 0.05
