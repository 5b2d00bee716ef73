"""BCubed F1 of the detected events with each corpus left out of the fit. `--write` refits the built-in weights.

Run with `python -m benchmarks.event_quality`.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import get_corpus_path, run_detector
from nedviewer.events import model
from nedviewer.events.assignment import Assignments
from nedviewer.events.grouper import EventAssigner, EventGrouper, encode_sources
from nedviewer.events.grouping import find_roots
from nedviewer.events.model import FEATURE_COUNT, PAIR_FEATURE_COUNT, EvidenceKind, GroupingModel
from nedviewer.events.pairs import PairFeatures, StoryBatch
from nedviewer.events.quality import BCubed, GroupingQuality
from nedviewer.readers.read import read_stream
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import TIME_DTYPE, Stream, create_text_column
from nedviewer.support.arrays import Floats, Ints

MEAN_CORPORA = "gva", "allsides", "ecbplus", "groundnews", "ecob_zh", "telegram_ru", "headlines_fr"
CORPORA = *MEAN_CORPORA, "crisislex", "googlenews"
_FULL, _TITLES, _SAMPLE, _UNDATED = "as it is", "headlines only", "25% sample", "no times"
_SMALL_EVENTS, _PREFIX_FORMS = "60 events of about 6 stories", {300: "first 300 stories", 1000: "first 1,000 stories"}
_FORM_WEIGHTS = {_FULL: 5.0, _TITLES: 1.0, _SAMPLE: 1.0, _UNDATED: 1.0, _SMALL_EVENTS: 1.0}
_FORM_WEIGHTS |= dict.fromkeys(_PREFIX_FORMS.values(), 0.7)
_MAX_FITTED_STORY_COUNT, _EXAMPLE_COUNT = 4400, 500
_BIAS_GRID = np.arange(-4.5, 3.1, 0.75)
_BIAS_DEVIATION = 0.6  # The assumed error of a predicted bias. It keeps the fit away from a steep drop in F1.
_PAIR_PENALTY, _EVENT_PENALTY, _INTERCEPT_PENALTY, _BASELINE_PENALTY = 1e-4, 3e-4, 1e-5, 0.001
_BASELINE_FEATURES = list(range(model.MEAN_MARGIN, FEATURE_COUNT))
# These contribute 0 where a stream has no times or no sources.
_UNCENTRED_KINDS = EvidenceKind.TIME, EvidenceKind.SOURCE


@dataclass(frozen=True, eq=False)
class Case:
    """One form of one corpus, with all that does not depend on the weights."""

    corpus: str
    form: str
    batch: StoryBatch
    pairs: PairFeatures
    dense: Floats
    labels: Labels

    @classmethod
    def from_stream(cls, corpus: str, form: str, stream: Stream, detector: str) -> Case:
        run = run_detector(stream.stories, detector)
        grouper = EventGrouper(run, create_zero_model())
        arguments = grouper.compare_batch(run.scores, encode_sources(stream.sources), 0, len(stream))
        return cls(corpus, form, *arguments, stream.events)

    @property
    def label_codes(self) -> Ints:
        """Each story's first label. Every story of these corpora has one."""
        return self.labels.codes[self.labels.offsets[:-1]]

    def get_prefix(self, story_count: int) -> Case:
        return replace(self, batch=self.batch._replace(neighbours=self.batch.neighbours[:story_count]))

    def assign_events(self, weights: GroupingModel, *labels: Ints) -> Assignments:
        return EventAssigner(weights).assign_batch(self.batch, self.pairs, self.dense, *labels)

    def measure_bcubed(self, weights: GroupingModel, granularity: float = 0.0) -> BCubed:
        bcubed = GroupingQuality(_get_event_ids(self.assign_events(weights), granularity), self.labels).compute_bcubed()
        assert bcubed is not None
        return bcubed


def create_zero_model() -> GroupingModel:
    weights, references = np.zeros((2, FEATURE_COUNT))
    return GroupingModel(np.zeros(PAIR_FEATURE_COUNT), weights, references, np.array([0, 0, -np.inf, np.inf]))


def generate_forms(stream: Stream) -> Iterator[tuple[str, Stream]]:
    """Yield `stream`, and the degraded forms in which users might have it."""
    stories, story_count = stream.stories, len(stream)
    yield _FULL, stream
    yield _SAMPLE, stream.take_stories(np.flatnonzero(np.random.default_rng(0).random(story_count) < 0.25))
    rng, codes = np.random.default_rng(0), stream.events.codes[stream.events.offsets[:-1]]
    is_selected = (rng.permutation(codes.max() + 1) < 60)[codes] & (
        rng.random(story_count) < 6 / np.bincount(codes)[codes]
    )
    yield _SMALL_EVENTS, stream.take_stories(np.flatnonzero(is_selected))
    for prefix_length, form in _PREFIX_FORMS.items():
        if story_count > 1.5 * prefix_length:
            yield form, stream.take_stories(np.arange(prefix_length))
    if stories.get_title(0) and stories.get_text(0):
        yield _TITLES, replace(stream, stories=replace(stories, texts=create_text_column([""] * story_count)))
    if stories.has_times:
        yield _UNDATED, replace(stream, stories=replace(stories, times=np.full(story_count, "NaT", TIME_DTYPE)))


def fit_model(cases: Sequence[Case]) -> GroupingModel:
    """Fit the pair weights, then the event weights, then the baseline, to `cases`."""
    fitted = [case.get_prefix(_MAX_FITTED_STORY_COUNT) for case in cases]
    weights = create_zero_model()
    _fit_pair_weights([case for case in fitted if case.form == _FULL], weights)
    _fit_event_weights(fitted, weights)
    _fit_baseline(fitted, weights)
    return weights


def _get_event_ids(assignments: Assignments, granularity: float = 0.0) -> Ints:
    indices = np.arange(len(assignments.parents), dtype=np.int32)
    return find_roots(np.where(assignments.join_scores > granularity, assignments.parents, indices))


def _sample_rows(is_usable: np.ndarray) -> Ints:
    rows = np.flatnonzero(is_usable)
    return rows[:: max(1, len(rows) // _EXAMPLE_COUNT)]


def _fit_conditional_logit(parts: Sequence[tuple[np.ndarray, ...]], penalty: float) -> tuple[Floats, float]:
    """Fit the choice of one of several options, or of none, by Newton's method, with an intercept for each part.

    A part has features (examples, options, features), a mask of the valid options, a mask of the chosen one, and
    example weights. Returns the coefficients and the mean intercept.
    """
    features, is_valid, is_chosen = (np.concatenate([part[index] for part in parts]) for index in range(3))
    weights = np.concatenate([part[3] / part[3].sum() / len(parts) for part in parts])
    part_indices = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
    intercepts = np.repeat(np.eye(len(parts))[part_indices, np.newaxis], features.shape[1], axis=1)
    means = features[:, 0].mean(axis=0)
    design = np.concatenate([features - means, intercepts], axis=2)
    flat, coefficients = design.reshape(-1, design.shape[2]), np.zeros(design.shape[2])
    penalties = np.append(np.full(len(means), penalty), np.full(len(parts), _INTERCEPT_PENALTY))
    observed = (is_chosen * weights[:, np.newaxis]).ravel() @ flat
    for _ in range(20):
        odds = np.exp(np.clip(design @ coefficients, -40, 40)) * is_valid
        probabilities = odds / (1 + odds.sum(axis=1, keepdims=True))
        expected = np.einsum("nk,nkf->nf", probabilities, design)
        hessian = (flat.T * (probabilities * weights[:, np.newaxis]).ravel()) @ flat
        hessian += np.diag(penalties) - (expected.T * weights) @ expected
        step = np.linalg.solve(hessian, observed - weights @ expected - penalties * coefficients)
        coefficients += step
        if np.abs(step).max() < 0.01:
            break
    slopes = coefficients[: len(means)]
    return slopes, float(coefficients[len(means) :].mean() - slopes @ means)


def _fit_pair_weights(cases: Sequence[Case], weights: GroupingModel) -> None:
    """Logistic regression of whether a neighbour has the story's label. Nearer neighbours count more."""
    parts = []
    for case in cases:
        neighbours, codes = case.batch.neighbours, case.label_codes
        rows = _sample_rows(neighbours[:, 0] >= 0)
        indices, ranks = np.nonzero(neighbours[rows] >= 0)
        stories = rows[indices]
        is_match = (codes[neighbours[stories, ranks]] == codes[stories])[:, np.newaxis]
        parts.append((case.pairs.values[stories, ranks, np.newaxis], np.ones_like(is_match), is_match, 1 / (1 + ranks)))
    weights.pair_weights[:], weights.constants[model.PAIR_BIAS] = _fit_conditional_logit(parts, _PAIR_PENALTY)


def _fit_event_weights(cases: Sequence[Case], weights: GroupingModel) -> None:
    """Teacher-forced choice among the candidates and a new event. The pair strength is an additional feature."""
    parts = []
    for case in cases:
        assignments = case.assign_events(weights, case.label_codes)
        rows = _sample_rows(assignments.candidates[:, 0] >= 0)
        candidates = assignments.candidates[rows]
        is_chosen = candidates == _get_event_ids(assignments)[rows, np.newaxis]
        parts.append((assignments.features[rows].astype(np.float64), candidates >= 0, is_chosen, np.ones(len(rows))))
    best_features = np.concatenate([part[0][:, 0] for part in parts])
    projection = np.eye(FEATURE_COUNT)[:, [0, *range(model.MEAN_MARGIN)]]
    projection[:PAIR_FEATURE_COUNT, 0] = weights.pair_weights
    slopes, intercept = _fit_conditional_logit([(part[0] @ projection, *part[1:]) for part in parts], _EVENT_PENALTY)
    is_centred = [kind not in _UNCENTRED_KINDS for kind in model.FEATURE_KINDS.values()]
    weights.weights[:], weights.references[:] = projection @ slopes, best_features.mean(axis=0) * is_centred
    weights.constants[model.BIAS] = intercept + weights.weights @ weights.references


def _fit_baseline(cases: Sequence[Case], weights: GroupingModel) -> None:
    """Maximise the mean F1 of `cases` over a bias that is linear in the stream's statistics, with an L2 penalty."""
    rows, curves, biases = [], [], weights.constants[model.BIAS] + _BIAS_GRID
    for case in cases:
        scores = np.zeros(len(biases))
        for index, weights.constants[model.BIAS] in enumerate(biases):
            scores[index] = case.measure_bcubed(weights).f1
        curves.append(scores)
        assignments = case.assign_events(weights)
        rows.append(assignments.features[assignments.parents >= 0, 0][:, _BASELINE_FEATURES].mean(axis=0))
    statistics, shares = np.array(rows, np.float64), np.array([_FORM_WEIGHTS[case.form] for case in cases])
    means, deviations = statistics.mean(axis=0), statistics.std(axis=0)
    design = np.column_stack([np.ones(len(cases)), (statistics - means) / deviations])

    def compute_loss(coefficients: Floats) -> float:
        kernel = np.exp(-0.5 * (((design @ coefficients)[:, np.newaxis] - biases) / _BIAS_DEVIATION) ** 2)
        smoothed_scores = (kernel * curves).sum(axis=1) / (kernel.sum(axis=1) + 1e-12)
        penalty = _BASELINE_PENALTY / 2 * coefficients[1:] @ coefficients[1:]
        return float(penalty - np.average(smoothed_scores, weights=shares))

    initial = np.append(biases[(shares @ curves).argmax()], np.zeros(len(means)))
    coefficients = minimize(compute_loss, initial).x
    predictions = design @ coefficients
    weights.weights[_BASELINE_FEATURES], weights.references[_BASELINE_FEATURES] = coefficients[1:] / deviations, means
    weights.constants[model.BIAS] = coefficients[0]
    weights.constants[[model.MIN_BASELINE, model.MAX_BASELINE]] = predictions.min(), predictions.max()


def print_row(title: str, scores: dict[str, float]) -> None:
    """Print a Markdown row of `scores` by corpus. The mean is blank unless all of its corpora are there."""
    mean = np.mean([scores.get(corpus, np.nan) for corpus in MEAN_CORPORA])
    cells = [scores.get(corpus, np.nan) for corpus in CORPORA]
    cells.insert(len(MEAN_CORPORA), float(mean))
    print(f"| {title} | " + " | ".join("" if np.isnan(cell) else f"{cell:.3f}" for cell in cells) + " |", flush=True)


def print_table(cases: Sequence[Case], other_cases: dict[str, list[Case]]) -> None:
    """Print the left-out figures for `cases`, and for `other_cases` by detector under the same weights."""
    folds = {corpus: fit_model([case for case in cases if case.corpus != corpus]) for corpus in CORPORA}
    full = [case for case in cases if case.form == _FULL]
    header = ["BCubed, corpus left out", *MEAN_CORPORA, "mean", *CORPORA[len(MEAN_CORPORA) :]]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    results = {case.corpus: case.measure_bcubed(folds[case.corpus]) for case in full}
    for title, field in ("F1", "f1"), ("Precision", "precision"), ("Recall", "recall"):
        print_row(title, {corpus: getattr(result, field) for corpus, result in results.items()})
    print_row(
        "F1, granularity tuned on the labels",
        {
            case.corpus: max(case.measure_bcubed(folds[case.corpus], value).f1 for value in np.arange(-4, 4.1, 0.25))
            for case in full
        },
    )
    groups = {form: [case for case in cases if case.form == form] for form in _FORM_WEIGHTS if form != _FULL}
    for title, group in (groups | {f"`{name}`": group for name, group in other_cases.items()}).items():
        print_row(f"F1, {title}", {case.corpus: case.measure_bcubed(folds[case.corpus]).f1 for case in group})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="refit the built-in weights to all corpora")
    parser.add_argument("--detectors", nargs="*", default=["nn"], help="other detectors whose runs are measured")
    arguments = parser.parse_args()
    streams = {corpus: read_stream(get_corpus_path(f"events/{corpus}")) for corpus in CORPORA}
    cases = [
        Case.from_stream(corpus, form, variant, "fused")
        for corpus, stream in streams.items()
        for form, variant in generate_forms(stream)
    ]
    other_cases = {
        detector: [Case.from_stream(corpus, _FULL, stream, detector) for corpus, stream in streams.items()]
        for detector in arguments.detectors
    }
    print_table(cases, other_cases)
    if arguments.write:
        model.BUILT_IN_PATH.write_text(fit_model(cases).to_json(), encoding="utf-8")
    weights = GroupingModel.load_built_in()
    in_sample = {case.corpus: case.measure_bcubed(weights).f1 for case in cases if case.form == _FULL}
    print_row("F1, built-in weights (in sample)", in_sample)


if __name__ == "__main__":
    main()
