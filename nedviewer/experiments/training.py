"""Training of a fused detector's weights on a stream's labels, and evaluation on the held-out stories."""

import hashlib
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nedviewer.detectors.fused.detector import FeatureMatrix, FusedDetector
from nedviewer.detectors.fused.features import EvidenceKind
from nedviewer.detectors.fused.fitting import TrainingExamples, fit_fusion_model
from nedviewer.detectors.fused.model import FusionModel
from nedviewer.detectors.options import OptionKind, OptionValue, get_option_specs
from nedviewer.detectors.registry import list_trainable_detectors
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.evaluation.comparison import compare_runs
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.difference import RunDifference
from nedviewer.evaluation.trials import Role, Trials, Weighting, find_prefix_length
from nedviewer.learning.model_file import SUFFIX, ModelFile, compute_fingerprints
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.dropped_text import require_texts
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.errors import InputError, OptionError, OptionRef
from nedviewer.support.files import get_data_directory
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress, SubProgress
from nedviewer.text.corpus import Corpus

_MIN_TRAINING_EVENT_COUNT = 5
_MAX_EXAMPLE_COUNT = 50_000
_MAX_CANDIDATE_COUNT = 20  # Per story, over all feature sources.
_REGULARIZATION = 0.01  # Divided by the event count, so few labels change the built-in weights only slightly.


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A trained model, the settings that it applies to, and the size of its training data."""

    settings: Settings
    model: ModelFile
    story_count: int
    event_count: int
    built_in: dict[EvidenceKind, float]
    learned: dict[EvidenceKind, float]
    """The maximum contribution, positive or negative, of each evidence kind to a similarity."""

    @property
    def summary(self) -> str:
        return (
            f"Learned from {pluralize(self.story_count, 'story', 'stories')} of {pluralize(self.event_count, 'event')}."
        )


def train_detector(
    stream: Stream,
    settings: Settings,
    share: float = 1.0,
    costs: Costs = Costs(),
    progress: Progress | None = None,
    corpus: Corpus | None = None,
) -> TrainingResult:
    """Fit the detector of `settings` to the first `share` of the labelled stories of `stream`, under `costs`.

    It reports to `progress`. Passing the stream's `corpus` avoids tokenising again.
    """
    progress = progress or Progress()
    if not settings.detector_type.is_trainable:
        raise OptionError(f"only {' and '.join(list_trainable_detectors())} learn from labels, not {settings.detector}")
    assert isinstance(settings.options, VectorOptions), f"expected VectorOptions, not {settings.options!r}"
    options = replace(settings.options, model="")
    settings = Settings(settings.detector, options)
    if not 0 < share <= 1:
        raise OptionError(t"{OptionRef('share')} must be above 0 and at most 1, not {share:g}")
    trials = Trials.from_labels(stream.events).filter_stories(np.ones(find_prefix_length(stream.events, share), bool))
    trials = replace(trials, sample_weights=None)  # Training weights examples by event.
    event_count = int(trials.is_complete_event.sum())
    if event_count < _MIN_TRAINING_EVENT_COUNT:
        subject = "the stream has" if share == 1 else f"the first {share:.0%} of its labelled stories have"
        raise InputError(
            f"{stream.name}: learning needs {_MIN_TRAINING_EVENT_COUNT} or more events with both a first "
            f"story and a follow-up labelled, and {subject} {event_count}"
        )
    story_indices = np.unique(trials.story_indices)
    # Fingerprints need the training stories' text. For the others, stored term counts suffice, except for embeddings.
    required_indices = slice(trials.story_count) if settings.detector_type.uses_embeddings else story_indices
    require_texts(stream, "learning", required_indices)
    detector = create_fused_detector(settings, corpus or Corpus.from_stream(stream), progress)
    examples = gather_examples(detector, trials, costs, SubProgress(progress, 0, 0.9, "Weighing the evidence"))
    fusion_model = fit_fusion_model(
        [examples], detector.fusion_model, _REGULARIZATION / event_count, SubProgress(progress, 0.9, 1, "Learning")
    )
    trained_on = compute_fingerprints(stream.stories[: trials.story_count])[story_indices]
    details = {"wording": options.tokenizer_options.to_dict(), "options": _serialize_options(options)}
    model = ModelFile(detector.model_kind, details, fusion_model.to_arrays(), trained_on)
    return TrainingResult(
        settings,
        model,
        len(story_indices),
        len(np.unique(trials.event_codes)),
        _compute_max_contributions(detector.fusion_model),
        _compute_max_contributions(fusion_model),
    )


def _serialize_options(options: VectorOptions) -> dict[str, OptionValue]:
    """Paths become absolute, since the model may be used from another working directory."""
    values = options.to_dict()
    del values["model"]
    for name, spec in get_option_specs(type(options)).items():
        is_path = spec.kind in (OptionKind.FILE, OptionKind.TEXT) and values.get(name)
        if is_path and (path := Path(str(values[name]))).exists():
            values[name] = str(path.absolute())
    return values


def create_fused_detector(settings: Settings, corpus: Corpus, progress: Progress) -> FusedDetector[Any]:
    """Return a new fused detector for `settings` on `corpus`, reporting to `progress`."""
    detector = settings.detector_type(settings.options, corpus.with_ignore_list(settings.ignore_list), {}, progress)
    assert isinstance(detector, FusedDetector), f"expected a FusedDetector, not {type(detector).__name__}"
    return detector


def gather_examples(detector: FusedDetector[Any], trials: Trials, costs: Costs, progress: Progress) -> TrainingExamples:
    """Return the features of the topic-weighted stories of `trials`, weighted by `costs`.

    `detector` must not have scored any story. It reports to `progress`.
    """
    is_first = trials.roles == Role.TARGET
    error_costs = downsample_costs(
        trials.get_story_weights(Weighting.TOPIC) * np.where(is_first, *costs.factors), _MAX_EXAMPLE_COUNT
    )
    parts, start = [], 0
    with closing(detector.prefetch(0, progress)) as stops:
        for prefetched_stop in stops:
            stop = min(prefetched_stop, len(error_costs))
            story_indices = start + np.flatnonzero(error_costs[start:stop])
            evidence = select_evidence(detector.extract_features(start, stop), story_indices - start)
            parts.append(
                TrainingExamples(*evidence, story_indices, is_first[story_indices], error_costs[story_indices])
            )
            progress.report(stop / len(error_costs))
            if (start := stop) == len(error_costs):
                break
    return TrainingExamples.from_parts(parts)


def downsample_costs(error_costs: Floats, max_count: int) -> Floats:
    """Resample `error_costs` systematically, so that at most `max_count` are non-zero."""
    if np.count_nonzero(error_costs) <= max_count:
        return error_costs
    step = error_costs.sum() / max_count
    return np.diff(np.floor(np.cumsum(error_costs) / step), prepend=0) * step


def select_evidence(evidence: FeatureMatrix, rows: Ints) -> FeatureMatrix:
    """Return the `rows` of `evidence` in float32, padded to a constant number of candidates."""
    padding = (_MAX_CANDIDATE_COUNT - evidence.candidates.shape[1], 0)
    return FeatureMatrix(
        np.pad(evidence.candidates[rows], ((0, 0), padding), constant_values=-1),
        np.pad(evidence.values[:, rows].astype(np.float32), ((0, 0), (0, 0), padding)),
    )


def _compute_max_contributions(fusion_model: FusionModel) -> dict[EvidenceKind, float]:
    return fusion_model.sum_by_kind(np.array([feature.sign for feature in fusion_model.features], np.float64))


@dataclass(frozen=True, eq=False)
class TrainingEvaluation:
    """A training result, with runs under the built-in and the learned weights."""

    training: TrainingResult
    built_in_run: Run
    learned_run: Run
    difference: RunDifference | None
    """The difference between the runs on the held-out stories, or None if those are too few for a cost."""

    @property
    def verdict(self) -> str:
        if (difference := self.difference) is None:
            return "Too few labelled stories are left to judge by, so there is no cost to compare."
        prefix = f"On the {pluralize(difference.baseline.bootstrap.event_count, 'event')} kept back,"
        if not difference.is_significant:
            return f"{prefix} {difference.verdict.lower()}."
        direction = "better" if difference.cost.sign < 0 else "worse"
        return f"{prefix} the learned weights are {direction}, beyond chance."


def train_and_evaluate(
    stream: Stream,
    corpus: Corpus,
    settings: Settings,
    share: float,
    costs: Costs,
    weighting: Weighting,
    progress: Progress,
) -> TrainingEvaluation:
    """Call `train_detector`, and compare the learned and built-in weights on the held-out stories under `weighting`.

    `stream`, `corpus`, `settings`, `share`, `costs` and `progress` are as in `train_detector`.
    """
    training = train_detector(stream, settings, share, costs, SubProgress(progress, 0, 0.4), corpus)
    with_model = Settings.from_values(settings.detector, training.settings.values | {"model": _store_model(training)})
    built_in_run = Run(training.settings, corpus).score_remaining(
        SubProgress(progress, 0.4, 0.7, "Trying the built-in weights")
    )
    learned_run = Run(with_model, corpus).score_remaining(SubProgress(progress, 0.7, 1, "Trying the learned weights"))
    try:
        entries = compare_runs(stream, [built_in_run, learned_run], costs, weighting, progress).entries
    except InputError:
        return TrainingEvaluation(training, built_in_run, learned_run, None)
    return TrainingEvaluation(
        training, built_in_run, learned_run, RunDifference.from_entries(entries[built_in_run], entries[learned_run])
    )


def _store_model(training: TrainingResult) -> Path:
    """Save the model in the data directory and return its path, which stored settings refer to."""
    parts = *training.model.arrays.values(), training.model.trained_on
    digest = hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()
    path = get_data_directory() / f"learned-{digest[:8]}{SUFFIX}"
    training.model.save(path)
    return path
