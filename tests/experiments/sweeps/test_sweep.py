import numpy as np
import pytest

from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.experiments.paper import FindingVerdict, collect_settings, create_paper_methods, evaluate_findings
from nedviewer.experiments.sweeps import sweep as sweep_module
from nedviewer.experiments.sweeps.grid import build_grid, find_swept_options
from nedviewer.experiments.sweeps.results import SweepEvaluator
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.experiments.sweeps.worker import SweepResult, SweepWorker, create_tasks
from nedviewer.runs.run import Run
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.files import get_cache_directory
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts

VLEN_GRID = build_grid(["nn"], {"vlen": range(5, 17)})


@pytest.fixture
def executed_settings(monkeypatch):
    """Record the settings of each task that a worker runs."""
    executed, run_task = [], SweepWorker.run_task
    monkeypatch.setattr(
        SweepWorker, "run_task", lambda *arguments: executed.append(arguments[1].run_settings) or run_task(*arguments)
    )
    return executed


def run_cancelled_sweep(stories, settings):
    sweep = Sweep(stories, settings)
    progress = Progress(lambda _: len(sweep.results) >= 3 and progress.cancel())
    with pytest.raises(Cancelled):
        sweep.run_remaining(progress)
    return sweep


def test_grid_applies_options_only_where_effective():
    settings_list = build_grid(["nn", "svdd"], {"kernel": ["linear", "rbf"], "gamma": ["0.5", 3, 3.0]})
    assert [settings.name for settings in settings_list] == [
        "nn",
        "svdd",
        "svdd · kernel rbf · gamma 0.5",
        "svdd · kernel rbf · gamma 3",
    ]
    assert set(find_swept_options(settings_list)) == {"kernel", "gamma"}


@pytest.mark.parametrize(
    ("value_lists", "message"),
    [
        ({"gamma": [1]}, "gamma is not an option of nn"),
        ({"vlen": [10, "x"]}, "vlen must be an integer"),
        ({"vlen": []}, "vlen needs at least one value"),
        ({"vlen": range(10**4), "warm_up": range(10**4)}, "100,000,000 settings"),
    ],
)
def test_grid_rejects_invalid_lists(value_lists, message):
    with pytest.raises(InputError, match=message):
        build_grid(["nn"], value_lists)


def test_sweep_rejects_too_many_scores(sample, monkeypatch):
    monkeypatch.setattr(sweep_module, "MAX_SCORE_COUNT", 1000)
    with pytest.raises(InputError, match="one sweep can hold 3"):
        Sweep(sample.stories, VLEN_GRID)


def test_paper_grid_plans_47_tasks():
    methods = create_paper_methods(1000)
    assert [len(method.settings) for method in methods if not method.has_paper_score] == [7, 7, 24, 9]
    assert len(create_tasks(collect_settings(methods))) == 47
    for settings in collect_settings(methods):
        assert settings.values["warm_up"] == 100
        assert settings.values["idf"] == ("static" if settings.detector == "svdd" else "adaptive")
    assert {settings.values["warm_up"] for settings in collect_settings(create_paper_methods(1000, "other.csv"))} == {0}


def test_sweep_matches_separate_runs_and_tokenizes_once(sample, monkeypatch):
    built, build = [], TermCounts.__init__
    monkeypatch.setattr(TermCounts, "__init__", lambda *arguments: built.append(1) or build(*arguments))
    value_lists = {"vlen": [10, 0], "score": ["relative", "paper"], "warm_up": [0, 30], "gamma": [3]}
    results = Sweep(sample.stories, build_grid(["nn", "kr", "svdd"], value_lists)).run_remaining().results
    assert (len(results), len(built)) == (16, 1)
    for result in results:
        expected = Run(result.settings, Corpus(sample.stories)).score_remaining().scores
        np.testing.assert_array_equal(result.novelty, expected.novelty)
        np.testing.assert_array_equal(result.is_evaluated, expected.is_evaluated)


def test_failed_setting_is_isolated_and_retried(sample, tmp_path, executed_settings):
    background = tmp_path / "background.csv"
    settings = build_grid(["nn"], {"background": ["", background], "vlen": [10, 20]})
    sweep = Sweep(sample.stories, settings).run_remaining()
    assert [bool(result.error) for result in sweep.results] == [False, False, True, True]
    assert "2 of 4 settings failed" in sweep.failure_message and "background.csv" in sweep.failure_message
    background.write_text("text\nA fire at the port\nThe ferry strike ends\n")
    executed_settings.clear()
    assert not Sweep(sample.stories, settings).run_remaining().failure_message
    assert set(executed_settings) == set(settings[2:])


def test_cancelled_sweep_resumes_and_deletes_checkpoints(sample, executed_settings):
    done = {result.settings for result in run_cancelled_sweep(sample.stories, VLEN_GRID).results}
    executed_settings.clear()
    messages = []
    resumed = Sweep(sample.stories, VLEN_GRID).run_remaining(notify=messages.append)
    assert set(executed_settings) == set(VLEN_GRID) - done
    assert messages == [f"Resuming: {len(done)} of 12 settings were done before."]
    assert not list((get_cache_directory() / "sweeps").iterdir())
    for resumed_result, fresh in zip(
        resumed.results, Sweep(sample.stories, VLEN_GRID).run_remaining().results, strict=True
    ):
        np.testing.assert_array_equal(resumed_result.novelty, fresh.novelty)


def test_mismatched_and_corrupt_checkpoints_are_ignored(sample, executed_settings):
    run_cancelled_sweep(sample.stories, VLEN_GRID)
    executed_settings.clear()
    Sweep(sample.take_stories(np.arange(len(sample))[::-1]).stories, VLEN_GRID).run_remaining()
    assert len(executed_settings) == 12
    for path in (get_cache_directory() / "sweeps").iterdir():
        path.write_bytes(path.read_bytes()[:200])
    assert not Sweep(sample.stories, VLEN_GRID).run_remaining().failure_message
    assert len(executed_settings) == 24


def test_changed_background_invalidates_checkpoints(sample, tmp_path, executed_settings):
    background = tmp_path / "background.csv"
    background.write_text("text\nA fire at the port\n")
    settings = build_grid(["nn"], {"background": [background], "vlen": range(5, 17)})
    run_cancelled_sweep(sample.stories, settings)
    background.write_text("text\nThe ferry strike ends today\n")
    executed_settings.clear()
    Sweep(sample.stories, settings).run_remaining()
    assert len(executed_settings) == 12


@pytest.mark.parametrize(("best_detector", "verdict"), [("nn", FindingVerdict.HOLDS), ("svdd", FindingVerdict.FAILS)])
def test_finding_verdicts_depend_on_scores(sample, best_detector, verdict):
    perfect = (Trials.from_labels(sample.events).roles == Role.TARGET).astype(float)
    noise, is_evaluated = np.random.default_rng(0).random(len(sample)), np.ones(len(sample), bool)
    methods, evaluator = create_paper_methods(len(sample)), SweepEvaluator(sample)
    results = [
        SweepResult(settings, perfect if settings.detector == best_detector else noise, is_evaluated)
        for settings in collect_settings(methods)
    ]
    rows = evaluator.evaluate_results(results)
    verdicts = {
        finding.claim: finding.verdict for finding in evaluate_findings(methods, rows, evaluator, Weighting.TOPIC)
    }
    assert verdicts["Nearest neighbour beats SVDD (relative score)"] == verdict
    assert verdicts["SVDD misses more (paper's score)"] == verdict
    assert verdicts["SVDD suffers with many features (relative score)"] == FindingVerdict.UNCLEAR
    assert verdicts["Kernel regression reaches nearest neighbour as γ grows"] != FindingVerdict.HOLDS
    assert evaluate_findings(methods, rows[1:], evaluator, Weighting.TOPIC) == []
