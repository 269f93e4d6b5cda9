import io
import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import rng, wave
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from river import datasets as river_datasets

from river_kld import EDDM, KLD, ClassicKLD, Drift, Region, datasets, diff, evaluate, plot

HOSTILE = r"_$\frac{$ cost"


@pytest.fixture
def ax():
    return Figure().subplots()


def rendered_texts(ax):
    ax.figure.savefig(io.BytesIO())
    return [text.get_text() for text in ax.figure.findobj(Text)]


def test_the_statistic_shows_alarms_onsets_and_changes(ax):
    trace = evaluate.trace(KLD(), datasets.Synthetic("sine", 600, 2))
    assert plot.statistic(trace, ax) is ax
    lines, [drift] = {line.get_label(): line for line in ax.lines}, trace.drifts
    assert list(lines["statistic"].get_ydata()) == trace.statistic
    assert [*lines["alarm"].get_xdata(), *lines["onset"].get_xdata()] == [drift.index, drift.onset]
    assert "true change" in rendered_texts(ax)


def test_an_explanation_shows_shares_before_and_after(ax):
    region = Region(f"{HOSTILE} > 1", {HOSTILE: 0.1, "b": 0.9}, {HOSTILE: 0.7, "b": 0.3}, 90, 10)
    plot.explanation(Drift(9, "concept", 5, 1.0, {HOSTILE: 0.8, "x": 0.2}, (region,)), ax)
    widths = [[bar.get_width() for bar in panel.patches] for panel in ax.child_axes]
    assert widths == [[0.8, 0.2], [0.1, 0.7]]
    assert HOSTILE in rendered_texts(ax)


def test_a_drift_without_details_still_draws(ax):
    assert "Error-rate drift at row 9." in rendered_texts(plot.explanation(Drift(9, "errors"), ax))


def test_a_timeline_has_a_line_for_each_detector(ax):
    plot.timeline({HOSTILE: [3, Drift(9, "value")], "silent": []}, [2, (5, 8)], ax)
    assert [list(line.get_xdata()) for line in ax.lines] == [[3, 9], []]
    assert HOSTILE in rendered_texts(ax)


def test_a_tradeoff_plots_delay_against_false_alarms(ax):
    scores = [evaluate.Score(2, 0, false, 0, delay, 100_000) for false, delay in ((4, 20), (1, 60))]
    plot.tradeoff({HOSTILE: scores, "blind": [evaluate.Score(missed=2)]}, ax)
    assert ax.lines[0].get_xydata().round(9).tolist() == [[1, 30], [4, 10]]
    assert HOSTILE in rendered_texts(ax)


def seasonal_rows(n=1500, at=1300):
    values = 50 + 20 * wave(n, 24) + rng(0).normal(size=n) + 15 * (np.arange(n) >= at)
    times = pd.date_range("2024-03-01", periods=n, freq="h").to_pydatetime()
    shops = rng(1).choice([HOSTILE, "web"], n).tolist()
    return [({"time": t, HOSTILE: v, "shop": s}, None) for t, v, s in zip(times, values, shops)]


def test_a_stream_shows_its_data_and_forecast_on_a_time_axis(ax):
    rows = seasonal_rows()
    trace = evaluate.trace(KLD(), rows)
    assert plot.stream(trace, ax=ax) is ax
    lines, drift = {line.get_label(): line for line in ax.child_axes[0].lines}, trace.drifts[-1]
    assert list(lines["data"].get_ydata()) == [x[HOSTILE] for x, _ in rows]
    assert list(lines["data"].get_xdata()) == [x["time"] for x, _ in rows]
    errors = (lines["expected"].get_ydata() - 50 - 20 * wave(1500, 24))[1000:1300]
    assert np.abs(errors).mean() < 0.5
    assert (lines["onset"].get_xdata()[0], drift.onset) == (rows[1300][0]["time"], 1300)
    assert lines["alarm"].get_xdata()[0] == drift.time
    assert {HOSTILE, "web", "shop"} <= set(rendered_texts(ax))


@pytest.mark.parametrize("detector", [KLD(), ClassicKLD(), EDDM()])
def test_a_stream_of_single_values_is_drawn_on_the_axes_itself(detector, ax):
    plot.stream(evaluate.trace(detector, datasets.ErrorBits((0.1, 0.6), 600)), ax=ax)
    assert len(ax.lines[0].get_xdata()) == 1200
    assert {"row", "true change", "moving mean"} <= set(rendered_texts(ax))


def test_a_stream_refuses_a_column_that_it_does_not_have():
    with pytest.raises(ValueError, match="no column 'price'"):
        plot.stream(evaluate.trace(KLD(), seasonal_rows(50)), columns="price")


def ten_long_columns():
    names = [
        f"{HOSTILE}_customer_lifetime_value_over_a_window_of_{days}_days" for days in range(10)
    ]
    before, after = (pd.DataFrame(rng(s).lognormal(size=(900, 10)), columns=names) for s in (0, 1))
    return diff(before, after * 100)


def phishing():
    rows = list(river_datasets.Phishing())
    return KLD().update_many(
        [x for x, _ in rows], [y ^ (i >= 700) for i, (_, y) in enumerate(rows)]
    )[-1]


def test_an_explanation_of_a_diff_has_both_histograms_of_each_column(ax):
    found = ten_long_columns()
    plot.explanation(found, ax)
    widths = [[bar.get_width() for bar in panel.patches] for panel in ax.child_axes]
    assert widths == [[*each.before.values(), *each.after.values()] for each in found.columns]
    assert len(widths) == 10


@pytest.mark.parametrize("find", [ten_long_columns, phishing])
def test_nothing_in_an_explanation_is_clipped_or_overlaps(find):
    ax = plot.explanation(find())
    ax.figure.draw_without_rendering()
    boxes = [each.get_tightbbox() for each in (*ax.child_axes, *ax.texts, ax.get_legend())]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    pyplot.close(ax.figure)
