import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot

from spatialkde import KDE, SpatialKDEError
from tests.reference import assert_close, clusters


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def df():
    frame = pd.DataFrame(clusters(300, 2), columns=["a", "b"])
    return frame.assign(kind=["_first", "$ or $", "$ or $"] * 100)


def texts(items):
    return [item.get_text() for item in items]


def test_a_curve_is_the_density_over_a_rug_on_the_given_axes(df):
    _, ax = pyplot.subplots()
    assert df.a.kde.plot(ax, bandwidth=0.3, color="red") is ax
    x, y = ax.lines[0].get_data()
    assert_close(y, KDE(df.a, bandwidth=0.3).pdf(x), 2e-5)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.lines[0].get_color()) == ("a", "Density", "red")
    assert {tick[0, 0] for tick in ax.collections[-1].get_segments()} <= set(df.a)
    assert len(df.a.kde.plot(rug=False).collections) == len(ax.collections) - 1
    assert len(pyplot.get_fignums()) == 2


def test_groups_have_their_own_colours_and_their_names_stay_text(df):
    ax = df.kde.plot(columns="a", by="kind", total="share")
    legend = ax.get_legend()
    assert (legend.get_title().get_text(), texts(legend.get_texts())) == (
        "kind",
        ["$ or $", "_first"],
    )
    assert not any(text.get_parse_math() for text in legend.get_texts())
    assert len({line.get_color() for line in ax.lines}) == 2
    areas = [line.get_ydata().sum() * np.diff(line.get_xdata())[0] for line in ax.lines]
    assert areas == pytest.approx([2 / 3, 1 / 3], rel=1e-4)
    ax.figure.savefig(io.BytesIO())


def test_violins_mark_the_median_of_each_group_or_column(df):
    ax = df.kde.plot(columns="a", by="kind", kind="violin")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("kind", "a")
    medians = [fit.quantile(0.5) for fit in df.kde.fit(columns="a", by="kind").values()]
    assert [line.get_ydata()[0] for line in ax.lines] == pytest.approx(medians)
    assert texts(df[["a", "b"]].kde.plot(kind="violin").get_xticklabels()) == ["a", "b"]


def test_contours_are_labelled_by_the_mass_that_they_hold(df):
    ax, density = df.kde.plot(columns=["a", "b"], mass=[0.9, 0.5]), KDE(df[["a", "b"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    assert set(texts(ax.texts)) == {"50%", "90%"}
    for path, mass in zip(ax.collections[-1].get_paths(), (0.9, 0.5), strict=True):
        assert np.median(density.pdf(path.vertices)) == pytest.approx(density.level(mass), rel=0.01)


def test_points_are_drawn_in_their_working_crs(gdf):
    ax = gdf.to_crs(3435).kde.plot()
    assert ax.get_aspect() == 1
    assert "foot" in ax.get_xlabel()
    assert np.mean(ax.get_xlim()) == pytest.approx(gdf.to_crs(3435).geometry.x.mean(), abs=2000)


def test_times_are_drawn_as_dates_and_durations_in_a_unit_that_suits(df):
    times = pd.Timestamp("2024-06-01", tz="Asia/Tokyo") + pd.to_timedelta(df.a, unit="D")
    ax = times.kde.plot()
    x, y = ax.lines[0].get_data()
    assert abs(dates.num2date(x[y.argmax()]) - times.kde.grid().idxmax()) < pd.Timedelta("1s")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a (Asia/Tokyo)", "Density per day")

    ax = pd.to_timedelta(df.a + 30, unit="min").kde.plot()
    x, y = ax.lines[0].get_data()
    assert_close(y, KDE(df.a + 30).pdf(x), 2e-5)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a (minutes)", "Density per minute")


def test_a_far_outlier_is_counted_beside_the_axis(df):
    ax = pd.concat([df.a, pd.Series([1e6], name="a")]).kde.plot()
    assert ax.get_xlim()[1] < 20
    assert "1 far value" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": ["a", "b", "c"]}, "Contours take two columns"),
        ({"columns": "a", "kind": "contour"}, "Contours take two columns"),
        ({"columns": "a", "mass": 0.5}, "mass= is for contours"),
        ({"columns": ["a", "b"], "mass": 50}, "not a share"),
        ({"columns": ["a", "b"], "total": "share"}, "own mass"),
        ({"columns": "a", "kind": "bar"}, "not known"),
        ({"columns": "a", "colour": "red"}, "not an option"),
    ],
)
def test_bad_calls_are_refused_by_cause_and_open_no_figure(df, options, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        df.assign(c=df.a**2).kde.plot(**options)
    assert not pyplot.get_fignums()


def test_a_small_far_group_is_no_outlier(df):
    far = pd.concat([df.assign(kind="big"), df[:2].assign(a=[500, 501], kind="small")])
    ax = far.kde.plot(columns="a", by="kind", color=["red", "blue"])
    assert (ax.get_xlabel(), ax.lines[1].get_color()) == ("a", "blue")
    assert ax.lines[1].get_ydata().max() > 0.1


def test_the_median_of_a_circle_may_lie_at_its_seam():
    ax = pd.Series(np.linspace(-2, 3, 99) % 24).kde.plot(kind="violin", period=24)
    assert ax.lines[0].get_ydata()[0] == pytest.approx(0.5, abs=1e-3)


def test_columns_that_are_drawn_singly_have_their_own_options(df):
    plot = df[["a", "b"]].abs().kde.plot
    first, second = plot(kind="curve", bandwidth=[2, 1], support={"b": (0, None)}).lines
    assert first.get_xdata()[0] < -9
    assert second.get_xdata()[0] == 0
