"""The highlighted spans of a story that is compared with another, and its most similar passage."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nedviewer.text.counts import LOWER_CASE, PROPER_NOUN, TermCounts
from nedviewer.text.tokenizer import NUMBER

type Spans = tuple[tuple[int, int], ...]
type TermSpans = Sequence[tuple[int, int, str]]

_PASSAGE_LENGTH = 200
_MAX_PASSAGE_START = 20_000  # A view must lay out all the text before the passage.
_MIN_GAIN_OVER_LEAD = 1.25
_MAX_NAME_FRACTION = 0.6  # Above this fraction of a story's terms, capitalisation does not indicate a name.


class Highlight(NamedTuple):
    """The character range `start` to `stop`: a shared term, or a name or number that the other story lacks."""

    start: int
    stop: int
    share: float | None
    """The term's fraction of the similarity of all shared terms, or None if it is not shared."""


@dataclass(frozen=True)
class StoryHighlights:
    """The highlights in a story's title and text, each sorted by start."""

    title: tuple[Highlight, ...] = ()
    text: tuple[Highlight, ...] = ()
    passage_start: int = 0
    """The offset in the text of the passage that contributes most to the similarity."""

    @classmethod
    def from_term_spans(
        cls, title: TermSpans, text: TermSpans, shares: Mapping[str, float], differing_terms: Collection[str]
    ) -> StoryHighlights:
        """Return highlights for the spans of `title` and `text` whose term is in `shares` or `differing_terms`."""
        title_highlights, text_highlights = (
            tuple(
                Highlight(start, stop, shares.get(term))
                for start, stop, term in spans
                if term in shares or term in differing_terms
            )
            for spans in (title, text)
        )
        return cls(title_highlights, text_highlights, find_passage_start(title, text, shares))

    def get_shared_spans(self) -> tuple[Spans, Spans]:
        """Return the (start, stop) ranges of the shared terms in the title and in the text."""
        title, text = (
            tuple((start, stop) for start, stop, share in highlights if share is not None)
            for highlights in (self.title, self.text)
        )
        return title, text


def find_passage_start(title: TermSpans, text: TermSpans, shares: Mapping[str, float]) -> int:
    """Return the offset of the passage of `text` whose distinct terms have the largest sum of `shares`.

    The result is 0 unless that sum clearly exceeds the sum of `title` and the first passage together.
    """
    shared_spans = [(start, term) for start, _, term in text if term in shares and start < _MAX_PASSAGE_START]
    lead_terms = {term for *_, term in title} | {term for start, term in shared_spans if start < _PASSAGE_LENGTH}
    best_start, best_share = 0, _MIN_GAIN_OVER_LEAD * sum(shares.get(term, 0) for term in sorted(lead_terms))
    stop_index = 0
    for index, (start, _) in enumerate(shared_spans):
        while stop_index < len(shared_spans) and shared_spans[stop_index][0] < start + _PASSAGE_LENGTH:
            stop_index += 1
        share = sum(shares[term] for term in sorted({term for _, term in shared_spans[index:stop_index]}))
        if share > best_share:
            best_start, best_share = start, share
    return best_start


def find_differing_terms(counts: TermCounts, story_index: int, other_index: int) -> set[str]:
    """Return the names and numbers in `counts` that occur in story `story_index` and not in story `other_index`."""
    rows = counts.get_rows(max(story_index, other_index) + 1)
    entries = slice(rows.offsets[story_index], rows.offsets[story_index + 1])
    flags = counts.flags[entries]
    is_marked = flags & (PROPER_NOUN | LOWER_CASE) == PROPER_NOUN
    if is_marked.sum() > _MAX_NAME_FRACTION * len(flags):
        is_marked[:] = False
    is_marked |= flags & NUMBER != 0
    term_ids = set(rows.terms[entries][is_marked].tolist()) - set(rows.get_row(other_index)[0].tolist())
    return {counts.vocabulary.terms[term_id] for term_id in term_ids}
