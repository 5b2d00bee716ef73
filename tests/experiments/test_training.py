from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit

import nedviewer
from nedviewer.cli.main import main
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused.features import EvidenceKind, Feature
from nedviewer.detectors.fused.fitting import TrainingExamples, fit_fusion_model
from nedviewer.detectors.fused.model import FusionModel
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.bootstrap import MIN_EVENT_COUNT, compute_bootstrap
from nedviewer.evaluation.difference import RunDifference
from nedviewer.evaluation.trials import Trials
from nedviewer.experiments import training
from nedviewer.experiments.training import TrainingEvaluation, train_detector
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.labels import Labels
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.files import SAMPLE
from nedviewer.support.progress import Progress
from tests.embedding_models import create_tiny_model
from tests.support import get_shared_file, run_detector

FUSED = Settings.from_values("fused")


def invoke_cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def simulate_examples(true_weights, drift=0.0, story_count=20_000):
    """Draw labels from a model with `true_weights`. The last feature depends only on the story index."""
    rng, story_indices = np.random.default_rng(0), np.arange(story_count)
    values, candidates = rng.random((len(true_weights), story_count, 3)), np.zeros((story_count, 3), np.int32)
    log_position = np.log(story_indices + 20)
    values[-1] = (log_position / log_position.max())[:, np.newaxis]
    support = np.log(np.exp(np.tensordot(true_weights, values, 1)).sum(axis=1))
    is_first = rng.random(story_count) > expit(support - support.mean() + drift * (log_position - log_position.mean()))
    prior = FusionModel(
        [Feature(str(weight), EvidenceKind.WORDS) for weight in true_weights], np.zeros(len(true_weights)), 1, 0
    )
    return TrainingExamples(candidates, values, story_indices, is_first, np.ones(story_count)), prior


@pytest.mark.slow
def test_fit_recovers_true_weights_and_is_calibrated():
    examples, prior = simulate_examples([6, 3, 0, 0])
    fusion_model = fit_fusion_model([examples], prior, 1e-6, Progress())
    assert fusion_model.weights[:3] * fusion_model.slope == pytest.approx([6, 3, 0], abs=0.4)
    novelty = fusion_model.compute_novelty(examples.compute_log_support(fusion_model))
    for low in (0, 0.25, 0.5, 0.75):
        band = (low <= novelty) & (novelty < low + 0.25)
        assert examples.is_first[band].mean() == pytest.approx(novelty[band].mean(), abs=0.03)


@pytest.mark.slow
def test_fit_ignores_feature_that_tracks_position():
    examples, prior = simulate_examples([6, 3, 0], drift=1)
    assert fit_fusion_model([examples], prior, 1e-4, Progress()).weights[-1] < 0.3


def test_training_stories_are_scored_but_not_evaluated(sample, tmp_path):
    learned = train_detector(sample, FUSED, share=0.5)
    learned.model.save(path := tmp_path / "model")
    run = run_detector(sample, "fused", model=path)
    excluded = np.flatnonzero(~run.scores.is_evaluated)
    assert learned.story_count <= len(excluded) <= learned.story_count + 1  # The sample has a duplicate.
    assert sample.events.is_labelled[excluded].all()
    assert not RunEvaluation(sample, run.scores).roles[excluded].any()
    assert (run.scores.novelty != run_detector(sample, "fused").scores.novelty)[1:].mean() > 0.9
    path.unlink()
    reopened = Run(run.settings, run.corpus, run.take_snapshot())
    assert reopened.detector.explain_score(Query(250)).novelty == pytest.approx(run.scores.novelty[250])


@pytest.mark.slow
def test_training_ignores_held_out_stories(sample):
    half = train_detector(sample, FUSED, share=0.5)
    end = np.flatnonzero(sample.events.is_labelled)[round(sample.events.is_labelled.sum() / 2)]
    assert train_detector(sample.take_stories(np.arange(end)), FUSED).learned == half.learned != half.built_in


def test_subsampled_examples_give_similar_weights(sample, monkeypatch):
    full = train_detector(sample, FUSED).learned
    monkeypatch.setattr(training, "_MAX_EXAMPLE_COUNT", 250)
    subsampled = train_detector(sample, FUSED).learned
    assert subsampled != full
    assert subsampled == pytest.approx(full, abs=0.1)


def test_training_can_be_cancelled(sample):
    progress = Progress(lambda fraction: fraction > 0.5 and progress.cancel())
    with pytest.raises(Cancelled):
        train_detector(sample, FUSED, progress=progress)


def test_training_rejects_unlabelled_stream(sample):
    with pytest.raises(InputError, match=r"5 or more events .* the stream has 0"):
        train_detector(sample.with_events(Labels.create_empty(len(sample))), FUSED)


@pytest.mark.parametrize(
    "arrays",
    [
        {"weight of opening": np.array([1e9])},
        {"weight of opening": np.array([-1.0])},
        {"weight of opening": np.ones(2)},
        {"calibration": np.array([0.0, 1.0])},
        {"calibration": np.ones(3)},
        {"adaptation": np.array([0.0, -1.0])},
    ],
)
def test_model_with_invalid_values_is_rejected(sample, tmp_path, arrays):
    model = train_detector(sample, FUSED).model
    replace(model, arrays={**model.arrays, **arrays}).save(tmp_path / "model")
    with pytest.raises(InputError, match="the model is corrupt"):
        run_detector(sample, "fused", model=tmp_path / "model")


@pytest.mark.parametrize("detector", ["fused", "semantic"])
@pytest.mark.slow
def test_cli_and_api_write_identical_models(tmp_path, detector):
    options = {"embeddings": create_tiny_model(tmp_path / "tiny")} if detector == "semantic" else {}
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    result = invoke_cli("train", SAMPLE, "-o", tmp_path / "a", "--detector", detector, "--share", 0.5, *flags)
    table = nedviewer.train(SAMPLE, tmp_path / "b", detector, share=0.5, **options)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert result.stdout.splitlines()[1].split() == ["Words", *(f"{x:+.2f}" for x in table.loc["Words"])]
    assert result.stderr.startswith("Learned from 14")
    scored = nedviewer.detect(SAMPLE, model=tmp_path / "a", **options).scored
    assert (scored[:100].mean(), scored[200:].mean()) == pytest.approx((0, 1), abs=0.15)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--detector", "nn"], "only fused and semantic learn from labels"),
        (["--share", "50"], "--share must be above 0 and at most 1"),
        (["--share", "0.02"], "the first 2% of its labelled stories have"),
        (["--tokens", "20"], "fused has no option --tokens"),
    ],
)
def test_cli_rejects_invalid_options_without_output(tmp_path, flags, message):
    result = invoke_cli("train", SAMPLE, "-o", tmp_path / "model", *flags)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_training_halves_the_cost_of_nearest_neighbour_on_later_stories(tmp_path):
    ratios = []
    for name in ("gva", "allsides"):
        stream = read_stream(get_shared_file(f"events/{name}.jsonl.gz"))
        train_detector(stream, FUSED, share=0.5).model.save(tmp_path / name)
        learned = run_detector(stream, "fused", model=tmp_path / name).scores
        baseline = replace(run_detector(stream, "nn").scores, is_evaluated=learned.is_evaluated)
        ratios.append(np.divide(*(RunEvaluation(stream, scores).curve.minimum.cost for scores in (learned, baseline))))
    assert np.mean(ratios) <= 0.5


CORRECT, INVERTED = [1.0, 0.0], [0.0, 1.0]


@pytest.mark.parametrize(
    ("event_count", "built_in", "learned", "expected_text"),
    [
        (MIN_EVENT_COUNT - 1, INVERTED, CORRECT, "too few events to tell"),
        (MIN_EVENT_COUNT, INVERTED, CORRECT, "are better"),
        (MIN_EVENT_COUNT, CORRECT, INVERTED, "are worse"),
        (MIN_EVENT_COUNT, CORRECT, CORRECT, "too small to trust"),
    ],
)
def test_training_verdict_requires_min_event_count(event_count, built_in, learned, expected_text):
    trials = Trials.from_labels(Labels.from_lists([str(story_index // 2)] for story_index in range(2 * event_count)))
    before, after = (compute_bootstrap(np.tile(pair, event_count), trials) for pair in (built_in, learned))
    entries = SimpleNamespace(bootstrap=before), SimpleNamespace(bootstrap=after)
    difference = RunDifference(
        *entries, after.compute_paired_difference(before), rate=0, points=None, ranks=None, changes=None
    )
    assert expected_text in TrainingEvaluation(None, None, None, difference).verdict
