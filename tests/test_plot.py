import io

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from river_kld import KLD, Drift, Region, datasets, evaluate, plot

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
