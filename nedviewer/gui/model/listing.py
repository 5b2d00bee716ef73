"""Filtering, searching and sorting of the story list."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QObject, Signal

from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.evaluation.trials import Role
from nedviewer.gui.model.filters import FilterModel
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.stream.search import search_stories, sort_by_headline
from nedviewer.stream.stream import Stories, Stream
from nedviewer.support.arrays import Floats, Ints, Mask

_ERRORS_FIRST = (
    Outcome.MISS,
    Outcome.FALSE_ALARM,
    Outcome.HIT,
    Outcome.UNJUDGED_ALARM,
    Outcome.CORRECT_REJECT,
    Outcome.UNJUDGED,
)
_MAX_SYNCHRONOUS_SORT_SIZE = 50_000  # Longer streams are sorted in a worker, in advance.


class StoryFilter(Enum):
    """A filter on outcomes. Each value is its display label."""

    ALL = "All"
    ALARMS = "Alarms"
    MISSES = "Misses"
    FALSE_ALARMS = "False alarms"


# For each filter, the required role (None for any) and the required alarm decision.
_FILTER_CRITERIA = {
    StoryFilter.ALARMS: (None, True),
    StoryFilter.MISSES: (Role.TARGET, False),
    StoryFilter.FALSE_ALARMS: (Role.NON_TARGET, True),
}


class SortKey(Enum):
    """The order of the story list."""

    ARRIVAL = auto()
    OUTCOME = auto()  # errors first, and by descending severity within each outcome
    HEADLINE = auto()
    NOVELTY = auto()
    SUBSET_ORDER = auto()  # the order of `StorySubset.story_indices`


@dataclass(frozen=True, eq=False)
class StorySubset:
    """A named, ordered set of stories to list, such as the errors with one cause."""

    name: str
    story_indices: Ints


class StoryListModel(QObject):
    """The listed stories. Sort and search results are cached, so a threshold change costs one comparison per story."""

    changed = Signal()  # `story_indices` or `mask` may have changed
    criteria_changed = Signal()  # the filter, the search, the subset or the sort

    def __init__(self, jobs: JobManager, filters: FilterModel, parent: QObject) -> None:
        super().__init__(parent)
        self._filters = filters
        filters.changed.connect(self._on_filters_changed)
        self._search_executor = LatestOnlyExecutor(jobs)
        self._sort_executor = LatestOnlyExecutor(jobs)
        self._stream: Stream | None = None
        self._evaluation: RunEvaluation | None = None
        self._threshold = 0.0
        self.filter, self.query = StoryFilter.ALL, ""
        self.subset: StorySubset | None = None
        self.sort_key, self.is_descending = SortKey.ARRIVAL, False
        self._search_mask: Mask | None = None
        self._headline_order: Ints | None = None
        self._sort_order: Ints | None = None
        self._sorted_matches: Ints | None = None
        self._matches_by_role: dict[Role | None, tuple[Ints, Floats]] = {}
        self._story_indices: Ints | None = None
        self._mask: Mask | None = None

    @property
    def story_count(self) -> int:
        """The number of evaluated stories, or the stream's length if there is no evaluation."""
        return len(self._evaluation or self._stream or ())

    @property
    def story_indices(self) -> Ints:
        """The indices of the listed stories, in display order."""
        if self._story_indices is None:
            self._story_indices = self._compute_story_indices()[:: -1 if self.is_descending else 1]
        return self._story_indices

    @property
    def mask(self) -> Mask | None:
        """The mask of the listed stories, of shape (story_count,), or None if no filter applies."""
        if self._mask is None:
            self._mask = self._compute_match_mask()
            if self.filter is not StoryFilter.ALL and self._evaluation:
                role, is_alarm = _FILTER_CRITERIA[self.filter]
                keep_mask = self._evaluation.get_alarm_mask(self._threshold) == is_alarm
                if role is not None:
                    keep_mask &= self._evaluation.roles == role.value
                self._mask = keep_mask if self._mask is None else keep_mask & self._mask
        return self._mask

    def set_filter(self, story_filter: StoryFilter) -> None:
        """List only the stories that pass `story_filter`."""
        self.filter, self._story_indices, self._mask = story_filter, None, None
        self._emit_criteria_changed()

    def set_query(self, query: str) -> None:
        """Search for `query` in a worker, and list only the matches. A blank `query` clears the search."""
        self.query = query
        self._start_search()
        self.criteria_changed.emit()

    def set_subset(self, subset: StorySubset | None) -> None:
        """List `subset` in its own order, clearing the filter and the search. None removes the subset."""
        self.subset = subset
        if subset:
            self._search_executor.cancel()
            self.filter, self.query, self._search_mask = StoryFilter.ALL, "", None
            self.sort_key, self.is_descending = SortKey.SUBSET_ORDER, False
        elif self.sort_key is SortKey.SUBSET_ORDER:
            self.sort_key = SortKey.ARRIVAL
        self._clear_cache()
        self._emit_criteria_changed()

    def set_sort(self, sort_key: SortKey, descending: bool = False) -> None:
        """Sort by `sort_key`, in reverse if `descending`."""
        self.sort_key, self.is_descending = sort_key, descending
        self._clear_cache()
        self._emit_criteria_changed()

    def reset_criteria(self, stories: Stories) -> None:
        """Clear the filter, the search and the subset for the newly opened `stories`. Only `AppState` calls this."""
        self._search_executor.cancel()
        self.filter, self.query = StoryFilter.ALL, ""
        self.subset = self._search_mask = self._headline_order = None
        self._sort_executor.cancel()
        if len(stories) > _MAX_SYNCHRONOUS_SORT_SIZE:
            self._sort_headlines(stories)
        if self.sort_key is SortKey.SUBSET_ORDER:
            self.sort_key = SortKey.ARRIVAL
        self._clear_cache()

    def set_data(self, stream: Stream | None, evaluation: RunEvaluation | None, threshold: float) -> None:
        """Set `stream`, `evaluation` and `threshold`, and invalidate the caches. Only `AppState` calls this."""
        is_new_stream = stream is not self._stream
        if is_new_stream or evaluation is not self._evaluation:
            self._clear_cache()
        elif self.filter is not StoryFilter.ALL or self.sort_key is SortKey.OUTCOME:
            self._story_indices = self._mask = None
        self._stream, self._evaluation, self._threshold = stream, evaluation, threshold
        if is_new_stream and self.query.strip():
            self._start_search()

    def _on_filters_changed(self) -> None:
        self._clear_cache(keep_order=True)
        self.changed.emit()

    def _start_search(self) -> None:
        stream, query = self._stream, self.query
        if stream is not None and query.strip():
            self._search_executor.submit(
                lambda progress: search_stories(stream, query, progress), self._on_search_result
            )
        else:
            self._search_executor.cancel()
            self._on_search_result(None)

    def _on_search_result(self, search_mask: Mask | None) -> None:
        self._search_mask = search_mask
        self._clear_cache()
        self.changed.emit()

    def _sort_headlines(self, stories: Stories) -> None:
        self._sort_executor.submit(lambda _: sort_by_headline(stories), self._on_headlines_sorted)

    def _on_headlines_sorted(self, order: Ints) -> None:
        self._headline_order = order
        if self.sort_key is SortKey.HEADLINE:
            self._clear_cache()
            self.changed.emit()

    def _get_headline_order(self, stories: Stories) -> Ints:
        """Return the story indices by headline. Stories that the worker has not sorted yet come last."""
        order = np.zeros(0, np.int64) if self._headline_order is None else self._headline_order
        if len(order) < len(stories) <= _MAX_SYNCHRONOUS_SORT_SIZE:
            order = self._headline_order = sort_by_headline(stories)
        elif len(order) < len(stories) and not self._sort_executor.is_busy:
            self._sort_headlines(stories)
        return np.append(order[order < self.story_count], np.arange(len(order), self.story_count))

    def _clear_cache(self, *, keep_order: bool = False) -> None:
        if not keep_order:
            self._sort_order = None
        self._story_indices = self._mask = self._sorted_matches = None
        self._matches_by_role = {}

    def _emit_criteria_changed(self) -> None:
        self.criteria_changed.emit()
        self.changed.emit()

    def _compute_match_mask(self) -> Mask | None:
        match_mask = None
        if self.subset:
            match_mask = np.zeros(self.story_count, bool)
            match_mask[self.subset.story_indices[self.subset.story_indices < self.story_count]] = True
        for mask in self._search_mask, self._filters.mask:
            if mask is not None:
                resized_mask = np.zeros(self.story_count, bool)
                resized_mask[: len(mask)] = mask[: self.story_count]
                match_mask = resized_mask if match_mask is None else match_mask & resized_mask
        return match_mask

    def _compute_story_indices(self) -> Ints:
        if self.filter is StoryFilter.ALL:
            if self.sort_key is not SortKey.OUTCOME or not self._evaluation:
                return self._get_sorted_matches()
            return np.concatenate(
                [self._select_by_decision(Role(outcome // 2), outcome % 2 == 1) for outcome in _ERRORS_FIRST]
            )
        if not self._evaluation:
            return np.zeros(0, np.int64)
        if self.sort_key is SortKey.ARRIVAL and self.mask is not None:
            return np.flatnonzero(self.mask)
        return self._select_by_decision(*_FILTER_CRITERIA[self.filter])

    def _select_by_decision(self, role: Role | None, is_alarm: bool) -> Ints:
        """Return the sorted matches that have `role` (None for any) and whose decision equals `is_alarm`."""
        assert self._evaluation is not None
        if role not in self._matches_by_role:
            story_indices = self._get_sorted_matches()
            if role is not None:
                story_indices = story_indices[self._evaluation.roles[story_indices] == role.value]
            self._matches_by_role[role] = story_indices, self._evaluation.novelty[story_indices]
        story_indices, novelty = self._matches_by_role[role]
        return story_indices[novelty >= self._threshold if is_alarm else novelty < self._threshold]

    def _get_sorted_matches(self) -> Ints:
        """Return the sorted indices of the stories that match the search and the subset."""
        if self._sorted_matches is None:
            if self._sort_order is None:
                self._sort_order = self._compute_sort_order().astype(np.int32)
            order, match_mask = self._sort_order, self._compute_match_mask()
            self._sorted_matches = order if match_mask is None else order[match_mask[order]]
        return self._sorted_matches

    def _compute_sort_order(self) -> Ints:
        evaluation = self._evaluation
        if self.sort_key is SortKey.SUBSET_ORDER and self.subset:
            return self.subset.story_indices[self.subset.story_indices < self.story_count]
        if self.sort_key is SortKey.HEADLINE and self._stream is not None:
            return self._get_headline_order(self._stream.stories)
        if self.sort_key is SortKey.NOVELTY and evaluation:
            return np.argsort(evaluation.novelty, kind="stable")
        if self.sort_key is SortKey.OUTCOME and evaluation:
            severity_key = np.where(evaluation.roles == Role.TARGET, evaluation.novelty, -evaluation.novelty)
            return np.lexsort((severity_key, -evaluation.error_costs, -evaluation.roles))
        return np.arange(self.story_count)
