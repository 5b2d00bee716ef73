"""The conformance suite, which every detector must pass."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import cache

import numpy as np
import pytest

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused.detector import FusedDetector
from nedviewer.detectors.options import get_option_specs
from nedviewer.detectors.registry import load_detector_type
from nedviewer.detectors.scores import NEIGHBOUR_COUNT, NO_SCORE, ScoreLog, Scores
from nedviewer.detectors.svdd.base import BallDetector
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.files import SAMPLE
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

type SettingsFactory = Callable[..., Settings]
_STORY_COUNT = 90


@cache
def _read_sample_stories() -> Stories:
    return read_stream(SAMPLE).stories[:_STORY_COUNT]


def _compute_scores(settings: Settings, stories: Stories) -> Scores:
    return Run(settings, Corpus(stories)).score_remaining().scores


def _assert_scores_equal(actual: Scores, expected: Scores) -> None:
    np.testing.assert_equal(asdict(actual), asdict(expected))


class DetectorConformance:
    """Subclass it under a name that starts with `Test`, and define a `detector_name` fixture."""

    @pytest.fixture
    def required_options(self) -> dict[str, object]:
        """Override it with the options that the detector cannot run without."""
        return {}

    @pytest.fixture
    def create_settings(self, detector_name: str, required_options: dict[str, object]) -> SettingsFactory:
        """A function from option keywords to the detector's settings."""
        return lambda **options: Settings.from_values(detector_name, required_options | options)

    @pytest.fixture(params=["", "25", "2d"], ids=["all", "25 stories", "2 days"])
    def settings(self, request: pytest.FixtureRequest, create_settings: SettingsFactory) -> Settings:
        """The detector's settings under each kind of history window."""
        return create_settings(window=request.param)

    @pytest.fixture
    def stories(self) -> Stories:
        """The first stories of the sample."""
        return _read_sample_stories()

    def test_scores_are_finite_and_neighbours_are_earlier(self, settings: Settings, stories: Stories) -> None:
        run = Run(settings, Corpus(stories)).score_remaining()
        scores = run.scores
        assert np.isfinite(scores.novelty).all()
        assert scores.neighbours.shape == scores.similarities.shape == (_STORY_COUNT, NEIGHBOUR_COUNT)
        assert (np.diff(scores.similarities, axis=1) <= 0).all()
        assert (scores.neighbours[1:, 0] >= 0).mean() > 0.8
        for story_index, row in enumerate(scores.neighbours):
            neighbours = row[row >= 0]
            assert len(set(neighbours)) == len(neighbours)
            assert (
                (run.detector.get_history_start(Query(story_index)) <= neighbours) & (neighbours < story_index)
            ).all()

    def test_scores_are_independent_of_later_stories(self, settings: Settings, stories: Stories) -> None:
        _assert_scores_equal(_compute_scores(settings, stories[:40]), _compute_scores(settings, stories)[:40])

    def test_novelty_is_independent_of_neighbour_search(self, settings: Settings, stories: Stories) -> None:
        run = Run(settings, Corpus(stories)).score_remaining(needs_neighbours=False)
        np.testing.assert_array_equal(run.scores.novelty, _compute_scores(settings, stories).novelty)

    @pytest.mark.parametrize("batch_size", [1, 7, _STORY_COUNT])
    def test_scores_are_independent_of_batch_size(self, settings: Settings, stories: Stories, batch_size: int) -> None:
        detector, log = Run(settings, Corpus(stories)).detector, ScoreLog()
        for start in range(0, _STORY_COUNT, batch_size):
            log.extend(detector.score_batch(start, min(start + batch_size, _STORY_COUNT)))
        _assert_scores_equal(log.scores, _compute_scores(settings, stories))

    def test_incremental_scores_equal_batch_scores(self, settings: Settings, stories: Stories) -> None:
        run = Run(settings, Corpus(stories[:1]))
        for story_count in (1, 2, 30, 31, _STORY_COUNT):
            run.corpus.grow_to(stories[:story_count])
            run.score_remaining()
        _assert_scores_equal(run.scores, _compute_scores(settings, stories))

    def test_restored_run_resumes_and_explains(self, settings: Settings, stories: Stories) -> None:
        original = Run(settings, Corpus(stories[:50])).score_remaining()
        snapshot = original.take_snapshot()
        assert all(array.dtype.kind in "biuf" for array in snapshot.state.values())
        restored = Run(settings, Corpus(stories), snapshot)
        assert restored.detector.explain_score(Query(45)) == original.detector.explain_score(Query(45))
        _assert_scores_equal(restored.score_remaining().scores, _compute_scores(settings, stories))

    def test_cancelled_run_retains_scores_and_resumes(self, create_settings: SettingsFactory, stories: Stories) -> None:
        run, thread_count = Run(create_settings(), Corpus(stories)), threading.active_count()
        progress: Progress = Progress(lambda _: progress.cancel() if len(run.scores) else None)
        with pytest.raises(Cancelled):
            run.score_remaining(progress)
        assert 0 < len(run.scores) < _STORY_COUNT
        assert threading.active_count() == thread_count
        _assert_scores_equal(run.score_remaining().scores, _compute_scores(create_settings(), stories))

    def test_single_story_is_novel(self, create_settings: SettingsFactory, stories: Stories) -> None:
        scores = _compute_scores(create_settings(), stories[:1])
        assert scores.novelty[0] > 0.9
        assert (scores.neighbours == -1).all()

    def test_empty_stories_are_never_alarms_or_neighbours(self, create_settings: SettingsFactory) -> None:
        texts = ["", "Storm shuts the port", " ?! ", "the and of", "Port still shut by storm", ""]
        run = Run(create_settings(), Corpus(Stories.from_texts(texts))).score_remaining()
        assert run.scores.is_empty.tolist() == [True, False, True, True, False, True]
        assert (run.scores.novelty[run.scores.is_empty] == NO_SCORE).all()
        assert set(run.scores.neighbours.ravel()) == {-1, 1}
        assert run.scores.novelty[1] > 0.9
        assert run.detector.explain_score(Query(2)).novelty == NO_SCORE

    def test_stream_without_terms_has_no_scores(self, create_settings: SettingsFactory) -> None:
        assert _compute_scores(create_settings(), Stories.from_texts(["", "…"])).is_empty.all()

    def test_duplicate_has_low_novelty_and_matches_original(
        self, create_settings: SettingsFactory, stories: Stories
    ) -> None:
        scores = _compute_scores(create_settings(), stories[:41].concatenate(stories[40:41]))
        assert scores.neighbours[41, 0] == 40
        assert scores.novelty[41] < np.quantile(scores.novelty[:41], 0.25)

    def test_explanations_agree_with_scores(self, settings: Settings, stories: Stories) -> None:
        run = Run(settings, Corpus(stories)).score_remaining()
        for story_index in (0, 1, 33, 64, _STORY_COUNT - 1):
            explanation = run.detector.explain_score(Query(story_index))
            assert explanation.novelty == pytest.approx(run.scores.novelty[story_index], abs=1e-4)
            assert sum(explanation.influence) <= 1 + 1e-6
            similarities = run.detector.compute_similarities(Query(story_index))
            assert len(similarities) == story_index
            for match in explanation.matches:
                assert sum(contribution.amount for contribution in match.evidence or match.terms) == pytest.approx(
                    match.similarity, abs=1e-5
                )
                assert similarities[match.story_index] == pytest.approx(match.similarity, abs=1e-5)
            neighbour_mask = run.scores.neighbours[story_index] >= 0
            actual = similarities[run.scores.neighbours[story_index, neighbour_mask]]
            assert actual == pytest.approx(run.scores.similarities[story_index, neighbour_mask], abs=1e-5)

    def test_query_story_reproduces_score_without_side_effects(self, settings: Settings, stories: Stories) -> None:
        run = Run(settings, Corpus(stories[:60])).score_remaining()
        explanation = run.detector.explain_score(Query(50, stories[50:51]))
        assert explanation.novelty == pytest.approx(run.scores.novelty[50], abs=1e-4)
        novel = run.detector.explain_score(Query(60, Stories.from_texts(["Zeppelins quiver"])))
        assert {contribution.label for contribution in novel.unseen_terms} == {"zeppelins", "quiver"}
        run.corpus.grow_to(stories)
        _assert_scores_equal(run.score_remaining().scores, _compute_scores(settings, stories))

    def test_time_window_requires_times(self, create_settings: SettingsFactory) -> None:
        with pytest.raises(InputError, match="no times"):
            _compute_scores(create_settings(window="7d"), Stories.from_texts(["Storm shuts the port"]))

    def test_metadata_is_complete(self, detector_name: str) -> None:
        detector = load_detector_type(detector_name)
        assert detector.title
        assert detector.summary.endswith(".")
        assert all(spec.label and spec.help for spec in get_option_specs(detector.options_type).values())

    def test_capabilities_hold(self, create_settings: SettingsFactory, stories: Stories) -> None:
        run = Run(create_settings(), Corpus(stories)).score_remaining()
        assert isinstance(run.detector, FusedDetector) or not run.detector.is_trainable
        assert isinstance(run.detector, BallDetector) or not run.detector.has_support_vectors
        if run.detector.gives_probabilities:
            assert ((run.scores.novelty >= 0) & (run.scores.novelty <= 1)).all()
