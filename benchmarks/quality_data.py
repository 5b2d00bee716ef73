"""Features of the nine labelled streams and their variants, and the procedure that fits the built-in weights."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from benchmarks.common import EVENT_STREAMS, get_corpus_path
from nedviewer.detectors.fused.calibration import LOW_MEAN, StreamShift
from nedviewer.detectors.fused.detector import FeatureMatrix
from nedviewer.detectors.fused.features import Feature
from nedviewer.detectors.fused.fitting import TrainingExamples, calibrate_model, fit_fusion_model
from nedviewer.detectors.fused.model import FusionModel, compute_log_support
from nedviewer.detectors.registry import load_detector_type
from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.experiments.training import create_fused_detector, downsample_costs, select_evidence
from nedviewer.readers.read import read_stream
from nedviewer.runs.settings import Settings
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import TIME_DTYPE, Stream, create_text_column
from nedviewer.support.arrays import Floats, Mask, Times
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

type Variants = Iterator[tuple[str, list[Stream]]]

CORPUS_NAMES = (*EVENT_STREAMS, "crisislex", "ecob_zh", "telegram_ru", "headlines_fr")
ORIGINAL_VARIANT, SHORT_VARIANT = "whole", "80 stories"
_DEGRADED_WEIGHT, _SHORT_CALIBRATION_WEIGHT = 0.3, 0.15
_SHORT_STREAM_COUNT, _SHORT_STORY_COUNT = 12, 80
_MAX_EXAMPLE_COUNT = 3000  # For each variant of each corpus.
_REGULARIZATION = 5e-5
# Reprints are rarely misclassified, so the labels barely constrain their weight.
_INITIAL_WEIGHT, _REPRINT_WEIGHT = 2.0, 8.0


@dataclass(frozen=True, eq=False)
class CorpusVariant:
    """The features of every story of `streams`, which are scored separately but share one threshold."""

    corpus_name: str
    name: str
    streams: Sequence[Stream]
    features: Sequence[Feature]
    matrix: FeatureMatrix
    is_empty: Mask

    @classmethod
    def from_streams(cls, detector_name: str, corpus_name: str, name: str, streams: Sequence[Stream]) -> CorpusVariant:
        """Extract the features of `detector_name` from `streams`, the variant `name` of `corpus_name`."""
        matrices, empty_masks, progress = [], [], Progress()
        for stream in streams:
            detector = create_fused_detector(Settings.from_values(detector_name), Corpus(stream.stories), progress)
            with closing(detector.prefetch(0, progress)) as stops:
                start = 0
                for stop in stops:
                    matrices.append(select_evidence(detector.extract_features(start, stop), np.arange(stop - start)))
                    start = stop
            empty_masks.append(detector.find_empty_stories(0, len(stream)))
        candidates, values = zip(*matrices, strict=True)
        matrix = FeatureMatrix(np.concatenate(candidates), np.concatenate(values, axis=1))
        return cls(corpus_name, name, streams, detector.features, matrix, np.concatenate(empty_masks))

    @cached_property
    def trials(self) -> Trials:
        """The trials of all the streams. An event that spans two streams counts as two events."""
        return Trials.from_labels(
            Labels.from_lists(
                [f"{number} {event}" for event in stream.events[story_index]]
                for number, stream in enumerate(self.streams)
                for story_index in range(len(stream))
            )
        )

    @cached_property
    def example_costs(self) -> Floats:
        """The misclassification cost of each story, downsampled: shape (stories,)."""
        factors = np.where(self.trials.roles == Role.TARGET, *Costs().factors)
        return downsample_costs(
            self.trials.get_story_weights(Weighting.TOPIC) * factors * ~self.is_empty, _MAX_EXAMPLE_COUNT
        )

    def get_examples(self, weight: float) -> TrainingExamples:
        """Return the stories with a non-zero `example_costs`, with those costs multiplied by `weight`."""
        rows = np.flatnonzero(self.example_costs)
        story_indices = np.concatenate([np.arange(len(stream)) for stream in self.streams])
        is_first = self.trials.roles[rows] == Role.TARGET
        return TrainingExamples(
            *select_evidence(self.matrix, rows), story_indices[rows], is_first, weight * self.example_costs[rows]
        )

    def compute_supports_and_shifts(self, model: FusionModel) -> tuple[Floats, Floats]:
        """Return each story's log support and stream shift under `model`."""
        supports = compute_log_support(model.compute_strengths(self.matrix.values, self.matrix.candidates))
        centred = np.where(self.is_empty, np.nan, supports - model.centre)
        bounds = np.cumsum([0, *map(len, self.streams)])
        return supports, np.concatenate([StreamShift().extend(centred[start:stop]) for start, stop in pairwise(bounds)])

    def compute_novelty(self, model: FusionModel) -> Floats:
        """Return the novelty that the detector gives each story under `model`."""
        return np.where(self.is_empty, NO_SCORE, model.compute_novelty(*self.compute_supports_and_shifts(model)))


def read_corpora() -> dict[str, Stream]:
    """Return the streams of `CORPUS_NAMES`, by name."""
    return {name: read_stream(get_corpus_path(f"events/{name}")) for name in CORPUS_NAMES}


def build_training_variants(detector_name: str, corpora: dict[str, Stream]) -> list[CorpusVariant]:
    """Return the features of `detector_name` on each of `corpora` and on its degraded variants."""
    # Headlines alone would have to be embedded again, which takes longer than all the rest.
    includes_headlines = not load_detector_type(detector_name).uses_embeddings
    return [
        CorpusVariant.from_streams(detector_name, corpus_name, *variant)
        for corpus_name, stream in corpora.items()
        for variant in _generate_training_variants(stream, includes_headlines)
    ]


def fit_variants(variants: Sequence[CorpusVariant]) -> FusionModel:
    """Return a model fitted to `variants`. It starts from fixed weights, so no held-out corpus leaks in."""
    features = variants[0].features
    initial_weights = [_REPRINT_WEIGHT if feature.name == "reprint" else _INITIAL_WEIGHT for feature in features]
    examples = [
        variant.get_examples(1 if variant.name == ORIGINAL_VARIANT else _DEGRADED_WEIGHT) for variant in variants
    ]
    model = fit_fusion_model(
        examples, FusionModel(features, np.array(initial_weights), 1, 0), _REGULARIZATION, Progress()
    )
    return calibrate_variants(variants, model)


def calibrate_variants(variants: Sequence[CorpusVariant], model: FusionModel) -> FusionModel:
    """Return `model` with its centre, slope, offset and adaptation fitted to the whole and short `variants`."""
    weights = {ORIGINAL_VARIANT: 1, SHORT_VARIANT: _SHORT_CALIBRATION_WEIGHT}
    examples = {variant: variant.get_examples(weights[variant.name]) for variant in variants if variant.name in weights}
    medians = [
        np.median(part.compute_log_support(model)[part.is_first])
        for variant, part in examples.items()
        if variant.name == ORIGINAL_VARIANT
    ]
    model = replace(model, centre=float(np.mean(medians)) - LOW_MEAN)
    shifts = [variant.compute_supports_and_shifts(model)[1][variant.example_costs > 0] for variant in examples]
    return calibrate_model(list(examples.values()), model, _REGULARIZATION, np.concatenate(shifts))


def with_times(stream: Stream, times: Times | None) -> Stream:
    """Return `stream` with `times` (stories,), or with no times if that is None."""
    times = np.full(len(stream), "NaT", TIME_DTYPE) if times is None else times.astype(TIME_DTYPE)
    return replace(stream, stories=replace(stream.stories, times=times))


def _generate_training_variants(stream: Stream, includes_headlines: bool) -> Variants:
    stories, story_count = stream.stories, len(stream)
    yield ORIGINAL_VARIANT, [stream]
    if stories.has_times:
        yield "no times", [with_times(stream, None)]
    if includes_headlines and stories.get_title(0) and stories.get_text(0):
        yield (
            "headlines only",
            [replace(stream, stories=replace(stories, texts=create_text_column([""] * story_count)))],
        )
    starts = np.linspace(0, story_count - _SHORT_STORY_COUNT, _SHORT_STREAM_COUNT).astype(int)
    yield SHORT_VARIANT, [stream.take_stories(start + np.arange(_SHORT_STORY_COUNT)) for start in starts]
