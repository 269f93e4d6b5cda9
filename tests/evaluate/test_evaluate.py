import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import drift, linear_model, naive_bayes
from river.datasets import synth

from river_kld import EDDM, KLD, Drift, datasets, evaluate
from river_kld.evaluate import comparison

SINE = datasets.Synthetic("sine", 800, 2)


def test_score_by_hand():
    alarms = [5, Drift(110, "value"), 150, 151, 480, 900]
    score = evaluate.score(alarms, [100, (400, 500), 700], n_rows=1000, tolerance=50)
    assert (score.found, score.missed, score.false_alarms, score.repeats) == (2, 1, 3, 1)
    assert (score.mean_delay, score.precision, score.recall) == (45, 2 / 6, 2 / 3)
    assert score.f1 == pytest.approx(4 / 9)
    assert score.false_alarm_rate == 3 / (1000 - 51 - 151 - 51)


def test_one_alarm_finds_one_change_and_undefined_ratios_are_nan():
    assert evaluate.score([25], [10, 20], 100, 50).total_delay == 5
    assert evaluate.score([25, 26], [10, 20], 100, 50).found == 2
    nothing = evaluate.score([], [], 100, 50)
    assert all(map(math.isnan, (nothing.mean_delay, nothing.precision, nothing.recall, nothing.f1)))
    with pytest.raises(ValueError, match="beyond the 100 rows"):
        evaluate.score([100], [], 100, 5)


@given(*[st.lists(st.integers(0, 199), max_size=9)] * 2, st.integers(0, 60))
def test_every_alarm_change_and_row_is_counted_once(alarms, changes, tolerance):
    score = evaluate.score(alarms, changes, 200, tolerance)
    stable = [row for row in range(200) if not any(0 <= row - c <= tolerance for c in changes)]
    assert score.stable_rows == len(stable)
    assert score.false_alarms == sum(alarm in stable for alarm in alarms)
    assert score.found + score.repeats + score.false_alarms == len(alarms)
    assert score.found + score.missed == len(changes)


def test_compare_mixes_detectors_and_pools_seeds():
    detectors = [KLD(), KLD(5000), drift.ADWIN(), drift.binary.FHDDM(100)]
    table = evaluate.compare(detectors, SINE, (1, 2), naive_bayes.GaussianNB(), 200, timer=300)
    assert [row["detector"] for row in table.rows] == [
        "KLD(100000)",
        "KLD(5000)",
        "ADWIN",
        "FHDDM",
        "every 300 rows",
    ]
    assert [row["found"] for row in table.rows] == [2] * 5
    expected = [[d.index for d in KLD().update_many(*SINE.with_seed(s).arrays())] for s in (1, 2)]
    assert table.results[0].alarms == expected
    assert table.rows[0]["accuracy"] > 0.8
    assert table.rows[-1]["false_alarms"] == 8
    assert detectors[0].last_drift is None
    for backend in ("pandas", "polars"):
        assert list(table.to_frame(backend)["found"]) == [2] * 5


def test_compare_runs_on_every_kind_of_stream():
    shift = datasets.shift_feature(1, by=3)
    streams = {
        "bits": datasets.ErrorBits([0.1, 0.7], 1000),
        "unlabelled": datasets.Injected(datasets.Synthetic("spread", 2000, 1), shift, 1000),
        "plain list": (list(SINE), [800]),
    }
    assert [r["found"] for r in evaluate.compare([KLD(), drift.ADWIN()], streams).rows] == [1] * 6
    numeric = datasets.Synthetic("regression", 1000, 2)
    [row] = evaluate.compare([KLD()], numeric, model=linear_model.LinearRegression()).rows
    assert row["accuracy"] is None
    assert 0.39 < row["mae"] < 0.6  # The noise alone gives 0.5 * sqrt(2 / pi).
    with pytest.raises(ValueError, match="never ends"):
        evaluate.compare([KLD()], synth.SEA())


def test_names_stay_text_in_the_table():
    table = evaluate.compare({"<b>x</b>\n": KLD()}, {"a & b": SINE})
    assert "<td>a &amp; b</td><td>&lt;b&gt;x&lt;/b&gt;</td>" in table._repr_html_()
    assert len(repr(table).splitlines()) == 3


def test_only_long_runs_show_progress(capsys, monkeypatch):
    evaluate.compare([KLD()], SINE)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(comparison, "_QUIET_SECONDS", 0)
    evaluate.compare([KLD(), KLD(5000)], SINE, seeds=range(3))
    assert " 6/6 [" in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(("detector", "model"), [(KLD(), None), (EDDM(), naive_bayes.GaussianNB())])
def test_a_trace_crosses_its_threshold_at_each_alarm(detector, model):
    trace = evaluate.trace(detector, SINE, model)
    above = [row for row in range(1600) if trace.statistic[row] > trace.threshold[row]]
    assert above == [each.index for each in trace.drifts] != []
    assert trace.changes == [800]
