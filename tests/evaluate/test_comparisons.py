"""Comparisons as a researcher or a teacher would make them."""

import math
import statistics

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dask.distributed import Client
from helpers import dicts, indices, one_by_one, reversal, rng, wave
from river import base, drift, ensemble, forest, linear_model, naive_bayes
from river import datasets as river_datasets
from river.datasets import synth

from river_kld import EDDM, KLD, ClassicKLD, datasets, evaluate, plot
from river_kld.evaluate import Comparison, Result, Score, compare, trace

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SINE = datasets.Synthetic("sine", 500, 2)
X, Y = reversal(1200, 600)
VALUES = rng(0).normal(size=1200) + 3 * (np.arange(1200) >= 600)


def only(*arguments, **settings):
    [result] = compare(*arguments, **settings).results
    return result


def first_rows(stream):
    return [x for x, *_ in stream][::400]


REDRAWN = {
    "a chain": lambda: datasets.Chain([synth.SEA(v, seed=1) for v in (2, 3)], 500),
    "unseeded": lambda: datasets.Chain([synth.SEA(2), synth.SEA(3)], 500),
    "two seeds": lambda: datasets.Chain([synth.RandomTree(s, seed_sample=1) for s in (1, 2)], 500),
    "nested": lambda: datasets.Chain([synth.ConceptDriftStream(seed=1)], 1000),
    "injected": lambda: datasets.Injected(
        datasets.Chain([synth.SEA(seed=1)], 1000), datasets.swap_labels(True, False), 500
    ),
    "a series": lambda: datasets.Injected(datasets.Series(1000), datasets.missing(), 500),
    "the paper's": lambda: datasets.ACDDMPaper(concept_length=50),
}


@pytest.mark.parametrize("name", REDRAWN)
def test_a_seed_redraws_every_part(name):
    one, again, other = (first_rows(REDRAWN[name]().with_seed(seed)) for seed in (5, 5, 6))
    assert one == again
    assert all(a != b for a, b in zip(one, other) if a is not None)
    assert len(only([KLD()], REDRAWN[name](), seeds=range(3)).scores) == 3


def test_concepts_that_differ_only_by_their_seeds_still_differ():
    planes = [synth.Hyperplane(seed, n_features=4) for seed in (1, 2, 1)]
    first, second, third = (each.seed for each in datasets.Chain(planes, 100).with_seed(7).streams)
    assert first == third != second


@pytest.mark.parametrize("stream", [(X, Y, [600]), datasets.Chain([list(SINE)] * 2, 500)])
def test_what_cannot_be_redrawn_counts_once(stream):
    with pytest.warns(UserWarning, match="can be redrawn.*one trial"):
        table = compare([KLD()], stream, seeds=range(8), timer=400)
    assert [(row["trials"], row["found"] + row["missed"]) for row in table.rows] == [(1, 1)] * 2


def test_detectors_and_models_are_seeded():
    def alarms(seeds=None):
        return only([drift.KSWIN(0.01)], VALUES, seeds).alarms

    assert alarms() == alarms() == alarms([0])
    assert alarms([3, 4]) == alarms([3]) + alarms([4]) != alarms([3]) * 2
    losses = [only([KLD()], SINE, model=forest.ARFClassifier(2)).accuracy for _ in range(2)]
    assert losses[0] == losses[1]
    assert len(only([KLD()], (X, Y, [600]), [1, 2], forest.ARFClassifier(2, seed=1)).scores) == 2


def test_an_alarm_every_hundred_rows_scores_badly():
    score = evaluate.score(range(99, 5000, 100), [1000, 2000, 3000, 4000], 5000, 1000)
    assert (score.found, score.false_alarms, score.repeats) == (4, 10, 36)
    assert (score.precision, score.f1) == (4 / 50, 8 / 54)


NO_BITS = {
    "regression has none": datasets.Synthetic("regression", 300, 2),
    "have no labels": datasets.Synthetic("spread", 300, 2),
    "not 0 or 1": VALUES,
}


@pytest.mark.parametrize("reason", NO_BITS)
def test_detectors_of_bits_do_not_apply_to_real_values(reason):
    binary = [drift.binary.DDM(), drift.binary.FHDDM(), EDDM()]
    table = compare([drift.ADWIN(), *binary], NO_BITS[reason], seeds=[1])
    assert table.results[0].not_applicable is None
    assert all(reason in row["not_applicable"] and row["f1"] is None for row in table.rows[1:])
    assert str(table).count(reason) == 3
    for backend in ("pandas", "polars", "pyarrow"):
        assert len(table.to_frame(backend)) == 4
    with pytest.raises(ValueError, match=reason):
        trace(EDDM(), NO_BITS[reason])


def test_other_mismatches_are_marked_too():
    assert "takes classes" in only([ClassicKLD()], NO_BITS["regression has none"]).not_applicable
    assert "takes numbers" in only([drift.ADWIN()], [{"shop": "a"}] * 9).not_applicable


def test_the_model_waits_for_late_labels():
    result = only([drift.ADWIN()], (X, [None] * 300 + Y[300:].tolist(), [600]))
    assert (result.score.found, result.accuracy > 0.8) == (1, True)


@pytest.mark.parametrize("spell", [float, lambda y: round(100 * y), str])
def test_a_regression_is_known_by_all_its_targets(spell):
    result = only([drift.ADWIN()], (X, list(map(spell, [0.0, *X[1:, 0].tolist()])), []))
    assert (result.accuracy, result.mae > 0) == (None, True)


def test_the_default_regressor_does_not_diverge():
    targets = [y for _, y in river_datasets.TrumpApproval()]
    assert only([drift.ADWIN()], river_datasets.TrumpApproval()).mae < statistics.pstdev(targets)


def test_the_default_model_takes_a_frame_as_it_comes():
    frame = pd.DataFrame({"a": X[:, 0].astype(str), "b": np.where(X[:, 1] > 0.9, np.nan, X[:, 1])})
    frame["shop"], frame["day"] = rng(0).choice(["x", "y", None], 1200), pd.Timestamp(2024, 1, 1)
    assert only([drift.ADWIN()], (frame, Y, [600])).score.found == 1


def test_a_reset_forgets_an_ensembles_members():
    vote = ensemble.VotingClassifier([naive_bayes.GaussianNB() for _ in range(2)])
    alone = only([KLD()], SINE, model=naive_bayes.GaussianNB()).accuracy
    assert only([KLD()], SINE, model=vote).accuracy == pytest.approx(alone, abs=0.01)


SHIFTED = X + np.outer(np.arange(1200) >= 600, [0, 1, 0])
FORMS = {
    "array": (VALUES, (VALUES,)),
    "list": (VALUES.tolist(), (VALUES,)),
    "text": (list(map(str, VALUES.tolist())), (VALUES,)),
    "pandas series": (pd.Series(VALUES), (VALUES,)),
    "polars series": (pl.Series(VALUES), (VALUES,)),
    "pairs": (list(zip(dicts(X), Y)), (X, Y)),
    "pairs of arrays": (list(zip(X, Y)), (X, Y)),
    "weighted": ([(x, y, {"w": 2}) for x, y in zip(dicts(X), Y)], (X, Y)),
    "matrix": (SHIFTED, (SHIFTED,)),
    "lists": (SHIFTED.tolist(), (SHIFTED,)),
    "dicts": (dicts(SHIFTED), (SHIFTED,)),
    "pandas": (pd.DataFrame(SHIFTED), (SHIFTED,)),
    "polars": (pl.DataFrame(SHIFTED), (SHIFTED,)),
}


@pytest.mark.parametrize("name", FORMS)
def test_everyday_data_is_one_stream(name):
    data, batch = FORMS[name]
    expected = indices(KLD().update_many(*batch))
    assert only(KLD(), data).alarms == [expected] == [indices(trace(KLD(), data).drifts)] != [[]]
    assert trace(KLD(), (data, [600])).changes == [600]
    table = compare([KLD(), drift.ADWIN()], [(data, [600]), (data, np.array([600]))])
    assert [row["found"] for row in table.rows] == [1] * 4
    assert [row["stream"] for row in compare([KLD()], [data, data]).rows] == ["data", "data 2"]


@pytest.mark.parametrize("stream", [(X, Y, [600]), (pd.DataFrame(X), pd.Series(Y), 600), (X, Y)])
def test_features_and_labels_apart(stream):
    result = only([KLD()], stream)
    assert result.alarms == [indices(KLD().update_many(X, Y))]
    assert result.score.found == (len(stream) == 3)


def test_a_frame_keeps_its_categories_and_its_clock():
    times = pd.date_range("2024-01-01", periods=1200, freq="min")
    codes = 2 * rng(0).integers(9, size=1200) + (np.arange(1200) >= 600)
    frame = pd.DataFrame({"code": pd.Categorical(codes)}, times)
    assert trace(KLD(), frame).drifts == KLD().update_many(frame) != []
    assert trace(KLD(), pd.Series(VALUES, times)).times == list(times)


def test_what_is_no_stream_is_named():
    with pytest.raises(TypeError, match=r"a stream must be.*not str"):
        compare([KLD()], "data.csv")
    with pytest.raises(ValueError, match="X has 1,200 rows, but y has 9"):
        compare([KLD()], (X, Y[:9], []))
    with pytest.raises(TypeError, match="seeds must be"):
        compare([KLD()], SINE, seeds=5)
    with pytest.raises(TypeError, match="raw text; pass a model"):
        compare([drift.ADWIN()], [("good", 1), ("bad", 0)])


class Mine:
    """Its other attributes mean something else here."""

    family, last_drift, ignore, statistic, drift_detected = "mine", 7, 3, "max", False

    def update(self, x, weight=1.0):
        self.drift_detected = x * weight > 5.5


class OnRows(base.DriftDetector):
    def __init__(self, level=1.99):
        super().__init__()
        self._level = level

    def update(self, x: dict):
        self._drift_detected = x[1] > self._level


class OnLabels(Mine):
    def update(self, x, y=None):
        self.drift_detected = x[0] > 0.99 and not y


@pytest.mark.parametrize(
    ("detector", "stream", "expected"),
    [
        (Mine(), VALUES, VALUES > 5.5),
        (OnRows(), SHIFTED, SHIFTED[:, 1] > 1.99),
        (OnLabels(), (X, Y), (X[:, 0] > 0.99) & (Y == 0)),
    ],
)
def test_a_users_own_detector(detector, stream, expected):
    result, traced = only([detector], stream), trace(detector, stream)
    assert result.alarms == [np.flatnonzero(expected).tolist()] == [indices(traced.drifts)] != [[]]
    assert result.detector == type(detector).__name__
    with pytest.raises(ValueError, match="no `statistic`"):
        plot.statistic(traced)


def test_keywords_pass_through_chains_and_injections_to_the_model():
    weightless = [(x, float(y), {"w": 0.0, "source": "web"}) for x, y in zip(dicts(X), X[:, 0])]
    stream = datasets.Injected(datasets.Chain([weightless], 900), datasets.stuck("a"), 500)
    assert {sample[2]["source"] for sample in stream} == {"web"}
    assert stream.arrays()[0].shape == (900, 3)
    model = linear_model.LinearRegression()
    assert only([KLD()], stream, model=model).mae == pytest.approx(X[:900, 0].mean())


def test_names_show_the_parameters_that_differ():
    detectors = [KLD(1e3), KLD(), KLD(mode="up"), drift.ADWIN(), drift.ADWIN()]
    streams = [SINE, datasets.Synthetic("sine", 500, 2, width=50), datasets.Synthetic("sea", 9)]
    rows = compare(detectors, streams, tolerance=9).rows
    assert [row["detector"] for row in rows[:5]] == [
        "KLD(1000, mode='both')",
        "KLD(100000, mode='both')",
        "KLD(100000, mode='up')",
        "ADWIN",
        "ADWIN 2",
    ]
    assert [row["stream"] for row in rows[::5]] == ["sine(width=0)", "sine(width=50)", "sea"]


def result(stream, detector, *scores):
    return Result(stream, detector, sum(scores, Score()), None, None, 0.0, [], list(scores))


def test_the_interval_of_a_mean_is_students():
    table = Comparison([result("s", "d", *(Score(1, total_delay=d) for d in (10, 20, 30)))])
    reach = 4.3027 * 10 / math.sqrt(3)  # t at 0.975 with 2 degrees of freedom.
    [row] = table.rows
    assert (row["mean_delay_low"], row["mean_delay_high"]) == pytest.approx((0, 20 + reach), 1e-4)
    assert (row["f1_low"], row["f1_high"]) == (1, 1)
    assert "20 [0, 44.8]" in str(table)


def test_each_seed_has_its_score():
    pooled = only([KLD()], SINE, seeds=[4, 5])
    assert pooled.scores == [only([KLD()], SINE.with_seed(seed)).score for seed in (4, 5)]
    assert pooled.score == pooled.scores[0] + pooled.scores[1]


def test_mean_ranks_and_friedmans_test_by_hand():
    false_alarms = {"a": [0, 0, 0, 1], "<b>": [1, 1, 1, 0], "c": [2, 2, 2, 2]}
    table = Comparison(
        [
            result(str(stream), name, Score(1, false_alarms=counts[stream]))
            for stream in range(4)
            for name, counts in false_alarms.items()
        ]
    )
    ranks = table.ranks()
    assert ranks.mean == {"a": 1.25, "<b>": 1.75, "c": 3}
    # 12 n / (k (k + 1)) times the squares about the middle rank, on 2 degrees of freedom.
    assert (ranks.statistic, ranks.p_value) == pytest.approx((6.5, math.exp(-6.5 / 2)))
    assert "Mean rank by f1: a 1.25, <b> 1.75, c 3.00 (Friedman's p = 0.039)" in str(table)
    assert "<b>" not in table._repr_html_()
    assert math.isnan(table.ranks("mean_delay").p_value)


def untimed(n_jobs):
    streams = [SINE, datasets.Injected(datasets.Series(600), datasets.shift_feature(by=9), 300)]
    detectors = [KLD(), drift.KSWIN(), drift.binary.DDM()]
    table = compare(detectors, streams, range(2), n_jobs=n_jobs, progress=False)
    return [
        (each.scores, each.alarms, each.accuracy, each.not_applicable) for each in table.results
    ]


def test_processes_and_a_cluster_give_the_same_results():
    expected = untimed(1)
    assert untimed(2) == expected
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        with joblib.parallel_config(backend="dask"):
            assert untimed(-1) == expected
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0


def test_a_series_has_the_memory_cycle_and_trend_that_it_was_given():
    n = 30_000
    values, _ = datasets.Series(n, 0.7, period=50, amplitude=2, trend=1e-3, level=5).arrays()
    noise = values - 5 - 1e-3 * np.arange(n) - 2 * wave(n, 50)
    measured = noise.mean(), noise.std(), np.corrcoef(noise[1:], noise[:-1])[0, 1]
    assert measured == pytest.approx((0, 1, 0.7), abs=0.04)


def test_ready_made_faults():
    def values(edit, data=(1.0, 2.0, 3.0, 4.0, 5.0)):
        stream = datasets.Injected(list(data), edit, at=1, until=4)
        assert list(stream) == list(stream)
        return [x for x, _ in stream]

    frozen = datasets.stuck()
    assert values(frozen) == [1, 2, 2, 2, 5]
    assert values(frozen, range(5, 10)) == [5, 6, 6, 6, 9]
    assert values(datasets.stuck(value=0)) == [1, 0, 0, 0, 5]
    assert values(datasets.missing()) == [1, None, None, None, 5]
    assert values(datasets.missing("a"), [{"a": 1, "b": 2}] * 5)[1] == {"a": None, "b": 2}
    with pytest.raises(ValueError, match=r"feature 'A' of a row with the features \['a'\]"):
        values(datasets.stuck("A"), [{"a": 1}] * 5)
    broken = datasets.Injected(datasets.Series(1500), datasets.missing(), 1000)
    assert only([KLD()], broken).alarms == [indices(one_by_one(KLD(), [x for x, _ in broken]))]


def test_an_injection_keeps_the_changes_of_its_stream():
    assert datasets.Injected(SINE, datasets.stuck(0), 200, until=700).changes == [200, 500, 700]


@pytest.mark.parametrize("detectors", [KLD, [KLD(), drift.ADWIN], {"ours": KLD}])
def test_a_class_in_place_of_a_detector_is_named(detectors):
    with pytest.raises(TypeError, match="must be an instance of a drift detector, got <class"):
        evaluate.compare(detectors, [0.1, 0.2, 0.3])
