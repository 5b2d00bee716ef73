"""The stories that a report explains, each paired with the earlier story that determined its score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.explanation import Explanation, Match, Query
from nedviewer.diagnostics.causes import CauseAnalysis
from nedviewer.diagnostics.diagnosis import Diagnosis, diagnose_error
from nedviewer.diagnostics.pairing import explain_pair
from nedviewer.evaluation.assessment import Outcome
from nedviewer.export.report.context import ReportContext
from nedviewer.stream.stream import Stream
from nedviewer.support.progress import Progress

type Spans = Sequence[tuple[int, int]]
type Segments = list[tuple[str, bool]]
"""Consecutive substrings, each with whether it is highlighted."""
_MAX_TITLE_LENGTH = 300
_MAX_TEXT_LENGTH = 600


@dataclass(frozen=True)
class StoryExcerpt:
    """A story's metadata, with its truncated title and text."""

    metadata: list[str]
    title: Segments
    text: Segments
    web_url: str
    """The story's URL if it is safe to link to, or empty."""
    extra_values: dict[str, str]
    """The values of the stream's extra columns, except `web_url`."""

    @classmethod
    def from_story(cls, stream: Stream, story_index: int, spans: tuple[Spans, Spans] = ((), ())) -> StoryExcerpt:
        """Return the excerpt of `story_index` in `stream`, highlighting the title and text `spans`."""
        stories, events = stream.stories, ", ".join(stream.events[story_index])
        metadata = (
            f"id {stream.get_id(story_index)}",
            format_report_time(stories.times[story_index]),
            stream.get_source(story_index),
            events and f"event {events}",
        )
        return cls(
            [item for item in metadata if item],
            _split_segments(stories.get_title(story_index), spans[0], _MAX_TITLE_LENGTH),
            _split_segments(stories.get_text(story_index), spans[1], _MAX_TEXT_LENGTH),
            stream.get_web_url(story_index),
            stream.get_detail_values(story_index),
        )


@dataclass(frozen=True)
class ReportCase:
    """A story, the earlier story that it is compared with, and the explanation of its score."""

    story_index: int
    excerpt: StoryExcerpt
    earlier_excerpt: StoryExcerpt | None
    match: Match | None
    diagnosis: Diagnosis | None
    """None unless the story is an error."""
    explanation: Explanation | None
    """None for imported scores."""


def build_cases(
    context: ReportContext, causes: CauseAnalysis | None, max_count: int, progress: Progress
) -> dict[Outcome, list[ReportCase]]:
    """Return up to `max_count` cases per outcome for the run of `context`, reporting to `progress`.

    With `causes` they are the worst misses and false alarms. An unlabelled stream has none, and gets its top alarms.
    """
    evaluation = context.evaluation
    outcomes = evaluation.compute_outcomes(context.threshold)
    if causes:
        reported, order = [Outcome.MISS, Outcome.FALSE_ALARM], evaluation.get_error_indices(context.threshold)
    else:
        reported, order = [Outcome.UNJUDGED_ALARM], np.argsort(-evaluation.novelty, kind="stable")
    cases: dict[Outcome, list[ReportCase]] = {outcome: [] for outcome in reported}
    story_indices = np.concatenate([order[outcomes[order] == outcome][:max_count] for outcome in reported])
    for index, story_index in enumerate(story_indices.tolist()):
        progress.report(index / len(story_indices))
        cases[Outcome(outcomes[story_index])].append(_build_case(context, causes, story_index))
    return cases


def _build_case(context: ReportContext, causes: CauseAnalysis | None, story_index: int) -> ReportCase:
    """Pair `story_index` with its diagnosed match or, without `causes`, with its nearest neighbour."""
    run, stream = context.run, context.evaluation.stream
    explanation = None if run.is_imported else run.detector.explain_score(Query(story_index))
    diagnosis = diagnose_error(causes, story_index) if causes else None
    if diagnosis:
        match = diagnosis.match
    else:
        nearest_index = int(context.evaluation.scores.neighbours[story_index, 0])
        match = run.detector.match_story(Query(story_index), nearest_index) if nearest_index >= 0 else None
    if match is None:
        return ReportCase(story_index, StoryExcerpt.from_story(stream, story_index), None, None, diagnosis, explanation)
    pairing = explain_pair(run, story_index, match.story_index)
    return ReportCase(
        story_index,
        StoryExcerpt.from_story(stream, story_index, pairing.query_highlights.get_shared_spans()),
        StoryExcerpt.from_story(stream, match.story_index, pairing.earlier_highlights.get_shared_spans()),
        match,
        diagnosis,
        explanation,
    )


def format_report_time(time: np.datetime64) -> str:
    """Return `time` as "2031-03-14 09:12". Midnight omits the time of day, and NaT gives an empty string."""
    return "" if np.isnat(time) else str(np.datetime_as_string(time, "m")).replace("T", " ").removesuffix(" 00:00")


def _split_segments(text: str, spans: Spans, max_length: int) -> Segments:
    if len(text) > max_length:
        text = text[: max(text.rfind(" ", 0, max_length), max_length - 40)] + " …"
    segments, position = [], 0
    for start, stop in spans:
        if position <= start and stop <= len(text):
            segments += [(text[position:start], False), (text[start:stop], True)]
            position = stop
    return [segment for segment in (*segments, (text[position:], False)) if segment[0]]
