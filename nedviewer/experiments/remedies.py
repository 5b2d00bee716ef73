"""The change of settings that addresses each cause of errors, and the measurement of its effect."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nedviewer.detectors.history_window import HistoryWindow
from nedviewer.detectors.options import get_option_specs, summarize_lines
from nedviewer.detectors.registry import load_detector_type
from nedviewer.detectors.vector_options import TextOptions
from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.bootstrap import MIN_EVENT_COUNT, ConfidenceInterval, compute_bootstrap
from nedviewer.evaluation.comparison import compare_runs
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve
from nedviewer.evaluation.difference import Change, RunDifference
from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.errors import InputError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress
from nedviewer.text.ignore_list import IgnoreList

_GROWTH_FACTOR = 4
_MAX_TOKEN_COUNT = 128
_SHORT_WINDOW = "7d"
_MAX_IGNORED_PASSAGE_COUNT = 10
_SIGNIFICANCE_LEVEL, _SEARCH_SAMPLE_COUNT = 0.05, 4000
_STREAM_OPTIONS = (*get_option_specs(TextOptions), "background", "warm_up", "idf")


@dataclass(frozen=True)
class Remedy:
    """The `settings` to try, and a `description` of how they differ from the run's."""

    description: str
    settings: Settings


def create_ignore_remedy(settings: Settings, ignore_list: IgnoreList) -> Remedy:
    """Return the remedy that replaces the ignore list of `settings` with `ignore_list`."""
    old_entries = settings.ignore_list.entries
    added = IgnoreList(tuple(entry for entry in ignore_list.entries if entry not in old_entries))
    is_extension = added and set(old_entries) <= set(ignore_list.entries)
    description = f"Ignore {summarize_lines(added.to_text())}" if is_extension else "Edit the ignore list"
    return Remedy(description, settings.with_values(ignore=ignore_list.entries))


def list_remedies(causes: CauseAnalysis, cause: Cause, error_mask: Mask) -> list[Remedy]:
    """Return the changes to the run of `causes` that address `cause`, the most direct first.

    The passages to ignore are those that take part in the errors of `error_mask`, of shape (story count,). A wrong
    label has no remedy in the settings.
    """
    settings = causes.run.settings
    if causes.run.is_imported:
        return []
    if cause is not Cause.BOILERPLATE:
        return [remedy for remedy in _iter_remedies(causes.run, cause) if remedy.settings != settings]
    texts = [passage.text for passage, error_count in causes.rank_passages(error_mask) if error_count]
    if not (texts and "ignore" in settings.values):
        return []
    return [create_ignore_remedy(settings, settings.ignore_list.with_entries(texts[:_MAX_IGNORED_PASSAGE_COUNT][::-1]))]


def _iter_remedies(run: Run, cause: Cause) -> Iterator[Remedy]:
    settings, values = run.settings, run.settings.values
    window = HistoryWindow.from_text(str(values.get("window", "")))

    def change_options(description: str, **changes: object) -> Iterator[Remedy]:
        # A model is valid only with the options that it was trained with.
        if settings.detector_type.is_trainable and values.get("model"):
            description, changes = f"{description}, without the model", {**changes, "model": ""}
        if changes.keys() <= values.keys() and not ("tf" in changes and changes.get("model", values.get("model"))):
            yield Remedy(description, settings.with_values(**changes))

    def change_detector(detector: str) -> Iterator[Remedy]:
        names = get_option_specs(load_detector_type(detector).options_type).keys() & set(_STREAM_OPTIONS)
        overrides = {name: value for name, value in settings.options.get_non_default_values().items() if name in names}
        if detector != settings.detector:
            yield Remedy(f"Use {detector}", Settings.from_values(detector, overrides))

    match cause:
        case Cause.OUTSIDE_WINDOW if window.size:
            longer_window = replace(window, size=_GROWTH_FACTOR * window.size)
            yield from change_options("Use all the history", window="")
            yield from change_options(f"Use a history of {longer_window}", window=str(longer_window))
        case Cause.CUT_BY_VLEN if vlen := int(values.get("vlen", 0)):
            yield from change_options(f"Keep {_GROWTH_FACTOR * vlen:,} terms", vlen=_GROWTH_FACTOR * vlen)
            yield from change_options("Keep all terms", vlen=0)
        case Cause.DIFFERENT_WORDING | Cause.TOO_SHORT:
            yield from change_detector("semantic")
            if int(values.get("tokens", _MAX_TOKEN_COUNT)) < _MAX_TOKEN_COUNT:
                yield from change_options(f"Read {_MAX_TOKEN_COUNT} tokens", tokens=_MAX_TOKEN_COUNT)
        case Cause.SIMILAR_EVENT:
            if not settings.detector_type.is_trainable:
                yield from change_detector("fused")
            if not window.size and run.corpus.original.stories.has_times:
                yield from change_options(f"Use a history of {_SHORT_WINDOW}", window=_SHORT_WINDOW)
            yield from change_detector("semantic")
        case Cause.NOTHING_CLOSE | Cause.CLOSE_MATCH_UNUSED:
            if not settings.detector_type.is_trainable:
                yield from change_detector("fused")
            yield from change_detector("nn")
            yield from change_options("Use log tf", tf="log")


@dataclass(frozen=True, eq=False)
class RemedyEffect:
    """The difference between the runs before and after a remedy."""

    verdict: str
    summary: str
    story_lists: dict[str, Ints]
    """The stories whose decision changed, under two titles."""
    thresholds: tuple[float, float]
    """The matched thresholds before and after, at which the decisions are compared."""
    threshold_note: str


def measure_effect(
    stream: Stream, runs: tuple[Run, Run], threshold: float | None, costs: Costs, weighting: Weighting
) -> RemedyEffect:
    """Compare the `runs` before and after a remedy on `stream`, under `costs` and `weighting`.

    If the labels are too few for a cost, it compares the alarms of the first run at `threshold`, or else at its
    default, with as many of the second.
    """
    story_count = min(len(stream), *(len(run.scores) for run in runs))
    before, after = (
        RunEvaluation(stream, run.scores[:story_count], costs, weighting, run.detector_threshold) for run in runs
    )
    if before.has_reliable_minimum and after.has_reliable_minimum:
        entries = compare_runs(stream, runs, costs, weighting).entries
        return _describe_difference(RunDifference.from_entries(entries[runs[0]], entries[runs[1]]))
    threshold = before.default_threshold if threshold is None else threshold
    old_alarms = before.get_alarm_mask(threshold)
    new_threshold = after.find_threshold_for_alarms(int(old_alarms.sum()))
    new_alarms = after.get_alarm_mask(new_threshold)
    gained, lost = np.flatnonzero(new_alarms & ~old_alarms), np.flatnonzero(old_alarms & ~new_alarms)
    return RemedyEffect(
        "There are too few labels for a cost",
        f"Of {pluralize(int(old_alarms.sum()), 'alarm')}, {len(lost):,} are dropped, and {len(gained):,} are new.",
        {"New alarms": gained[np.argsort(-after.novelty[gained])], "Dropped": lost[np.argsort(after.novelty[lost])]},
        (threshold, new_threshold),
        "Both runs raise the same number of alarms, or as near as they can.",
    )


def _describe_difference(difference: RunDifference) -> RemedyEffect:
    fixed, broken = map(difference.get_story_indices, (Change.FIXED, Change.BROKEN))
    before, after = (entry.bootstrap.curve.minimum.cost for entry in (difference.baseline, difference.challenger))
    cost, verdict = difference.cost, difference.verdict
    if difference.is_significant:
        verdict = f"It is {'better' if cost.sign < 0 else 'worse'}, beyond chance"
    return RemedyEffect(
        verdict,
        f"The minimum cost goes from {before:.3f} to {after:.3f}: {format_change(cost)}. "
        f"{pluralize(len(fixed), 'error')} fixed, {len(broken):,} broken.",
        {"Fixed": fixed, "Broken": broken},
        (difference.points[0].threshold, difference.points[1].threshold),
        f"Both runs are at {difference.rate:.2%} false alarms, or as near below it as they can.",
    )


def format_change(change: ConfidenceInterval) -> str:
    """Return the signed value of `change` with its interval."""
    return f"{change.value:+z.3f} ({change.low:+z.3f} to {change.high:+z.3f})".replace("-", "−")


@dataclass(frozen=True)
class RankedRemedy:
    """A remedy's change in minimum cost on the held-out events, or the `error` that prevented its measurement."""

    remedy: Remedy
    change: ConfidenceInterval | None = None
    """Its interval is widened for the number of remedies, so that 95% holds for all of them at once."""
    is_better: bool = False
    """Whether it lowers the cost on the selection events, and its held-out interval is below zero."""
    error: str = ""

    @property
    def verdict(self) -> str:
        if self.change is None:
            return "Failed"
        return "Better" if self.is_better else "Worse" if self.change.sign > 0 else "May be chance"

    @property
    def summary(self) -> str:
        if self.change is None:
            return f"It failed: {self.error}"
        return f"On held-out events, the minimum cost changes by {format_change(self.change)}: {self.verdict.lower()}."


def split_events(evaluation: RunEvaluation) -> tuple[Mask, Mask]:
    """Return story masks for two random halves of the events of `evaluation`. A story of both halves is in neither."""
    trials = evaluation.trials
    order = np.random.default_rng(0).permutation(trials.event_count)
    order = order[np.argsort(trials.is_complete_event[order], kind="stable")]  # Both halves get as many of these.
    is_held_out = np.zeros(trials.event_count, bool)
    is_held_out[order[::2]] = True
    selection, held_out = np.zeros((2, len(evaluation)), bool)
    selection[trials.story_indices[~is_held_out[trials.event_codes]]] = True
    held_out[trials.story_indices[is_held_out[trials.event_codes]]] = True
    return selection & ~held_out, held_out & ~selection


def list_search_remedies(causes: CauseAnalysis) -> list[Remedy]:
    """Return the remedies of every cause for the run of `causes`, chosen without the held-out events' errors.

    Raises `InputError` if too few events are held out for an interval.
    """
    evaluation = causes.evaluation
    selection_mask, held_out_mask = split_events(evaluation)
    selection_curve = _compute_curve(evaluation, evaluation.novelty, selection_mask)
    held_out_trials = evaluation.trials.filter_stories(held_out_mask)
    is_weighted = held_out_trials.compute_trial_weights(evaluation.weighting) > 0
    event_count = len(np.unique(held_out_trials.event_codes[is_weighted]))
    if selection_curve is None or event_count < MIN_EVENT_COUNT:
        raise InputError(
            f"{evaluation.stream.name}: finding better settings needs {2 * MIN_EVENT_COUNT} or more labelled events, "
            f"half of them to hold out; the held-out half has {event_count}"
        )
    error_mask = evaluation.get_error_mask(selection_curve.minimum.threshold) & selection_mask
    remedies: Iterable[Remedy] = (remedy for cause in Cause for remedy in list_remedies(causes, cause, error_mask))
    return list({remedy.settings: remedy for remedy in remedies}.values())


def rank_remedies(evaluation: RunEvaluation, remedies: Sequence[Remedy], progress: Progress) -> list[RankedRemedy]:
    """Run `remedies`, and return them by ascending change from the cost of `evaluation` on the held-out events.

    The sweep reports to `progress`.
    """
    sweep = Sweep(evaluation.stream.stories[: len(evaluation)], [remedy.settings for remedy in remedies])
    results = {result.settings: result for result in sweep.run_remaining(progress).results}
    selection_mask, held_out_mask = split_events(evaluation)

    def measure_remedy(remedy: Remedy) -> RankedRemedy:
        progress.raise_if_cancelled()
        if (result := results[remedy.settings]).error:
            return RankedRemedy(remedy, error=result.error)
        novelties, is_scored = (evaluation.novelty, result.novelty), result.is_evaluated
        trials = evaluation.trials.filter_stories(held_out_mask & is_scored)
        before, after = (
            compute_bootstrap(novelty, trials, evaluation.weighting, evaluation.costs, _SEARCH_SAMPLE_COUNT)
            for novelty in novelties
        )
        old_curve, new_curve = (
            _compute_curve(evaluation, novelty, selection_mask & is_scored) for novelty in novelties
        )
        if not (before and after and old_curve and new_curve) or before.event_count < MIN_EVENT_COUNT:
            return RankedRemedy(remedy, error="it scores too few of the labelled events")
        tail = _SIGNIFICANCE_LEVEL / 2 / len(remedies)  # Bonferroni's correction
        low, high = np.quantile(after.min_costs - before.min_costs, (tail, 1 - tail)).tolist()
        change = ConfidenceInterval(after.curve.minimum.cost - before.curve.minimum.cost, low, high)
        return RankedRemedy(remedy, change, high < 0 and new_curve.minimum.cost < old_curve.minimum.cost)

    return sorted(map(measure_remedy, remedies), key=lambda ranked: ranked.change.value if ranked.change else np.inf)


def _compute_curve(evaluation: RunEvaluation, novelty: Floats, story_mask: Mask) -> DetCurve | None:
    trials = evaluation.trials.filter_stories(story_mask)
    return DetCurve.from_novelty(novelty, trials, evaluation.weighting, evaluation.costs)
