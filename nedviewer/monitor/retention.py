"""Retention: dropping the text of old stories that nobody reviewed. Their term counts are stored in its place."""

import numpy as np
import pyarrow.compute as pc

from nedviewer.detectors.history_window import HistoryWindow
from nedviewer.monitor.history import WarningCallback
from nedviewer.review.review import UNREVIEWED
from nedviewer.stream.dropped_text import drop_texts
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.progress import Progress
from nedviewer.text.counts import TermCounts
from nedviewer.workspace.parts import StoredPart
from nedviewer.workspace.workspace import Workspace

RETENTION = StoredPart[HistoryWindow](
    "retention",
    HistoryWindow(),
    serialize=lambda retention: {"period": str(retention)},
    deserialize=lambda data: HistoryWindow.from_text(data["period"]),
)
"""The newest stories, whose text is retained. By default, all of them."""


def parse_retention(text: str) -> HistoryWindow:
    """Parse `text`: a time span such as "90d", a number of stories, or "all". Raises `OptionError` if invalid."""
    try:
        return HistoryWindow.from_text(text)
    except OptionError:
        raise OptionError(
            t"{OptionRef('retention')} must be a time span (90d), a number of stories (50000) or all, not {text!r}"
        ) from None


def apply_retention(workspace: Workspace, on_warning: WarningCallback, progress: Progress) -> Workspace:
    """Return `workspace` without the text of the unreviewed stories that are older than its retention period.

    Every run first scores those stories, reporting to `progress`. If a run always needs their text, nothing is
    dropped, and `on_warning` receives the reason.
    """
    story_indices = _find_expired_stories(workspace)
    if not len(story_indices):
        return workspace
    for run in workspace.runs:
        if run.is_plugin_missing or run.settings.detector_type.needs_history_text:
            on_warning(f"{workspace.stream.name}: retention dropped no text, because the run “{run.name}” needs it")
            return workspace
    stop, corpus = int(story_indices[-1]) + 1, workspace.corpus
    for run in workspace.runs:
        if len(run.scores) < stop:
            run.score_remaining(progress)
        TermCounts.from_corpus(run.corpus, run.settings.tokenizer_options).store_counts(stop, progress)
    stream = drop_texts(workspace.stream, story_indices)
    corpus.mark_dropped_texts(stream.stories, stop)
    return workspace.with_changes(stream=stream)


def _find_expired_stories(workspace: Workspace) -> Ints:
    retention, clock = workspace.get_part(RETENTION), workspace.corpus.clock
    if not retention.size or not len(workspace.stream):
        return np.zeros(0, np.int64)
    # The confirmed clock ignores a story with a wrong date in the future.
    [stop] = retention.compute_starts(clock, np.array([len(workspace.stream)]), clock.confirmed_times[-1:])
    has_text = np.asarray(pc.binary_length(workspace.stream.stories.texts[: int(stop)])) > 0
    reviewed_indices = [index for index, review in workspace.review.story_reviews.items() if review != UNREVIEWED]
    return np.setdiff1d(np.flatnonzero(has_text), np.array(reviewed_indices, np.int64))
