"""The watchlist: terms, sources and events that the analyst follows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from nedviewer.stream.stream import Stream, create_text_column
from nedviewer.support.arrays import Ints, Mask
from nedviewer.workspace.parts import PartData, StoredPart

# Word characters of the scripts that separate words. RE2's \b supports only ASCII.
_WORD_CHARACTERS = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}\p{Devanagari}\p{Nd}"
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u2e80-\ud7ff]")


@dataclass(frozen=True)
class Watchlist:
    """An event is watched if any of its stories matches."""

    terms: tuple[str, ...] = ()
    """Whole words or phrases, in any letter case. A final * matches any ending."""
    sources: tuple[str, ...] = ()
    """Values of a story's `source`, in any letter case."""
    story_indices: tuple[int, ...] = ()
    """One story of each watched event, so that the entry holds for any run and granularity."""
    revision: int = 0
    """See `SourceList.revision`."""

    def __bool__(self) -> bool:
        return bool(self.terms or self.sources or self.story_indices)

    def replace_entries(
        self,
        terms: Iterable[str] | None = None,
        sources: Iterable[str] | None = None,
        story_indices: Iterable[int] | None = None,
    ) -> Watchlist:
        """Return a copy with those of `terms`, `sources` and `story_indices` that are given, without duplicates."""
        return replace(
            self,
            terms=_normalize_entries(self.terms if terms is None else terms),
            sources=_normalize_entries(self.sources if sources is None else sources),
            story_indices=tuple(sorted(set(self.story_indices if story_indices is None else story_indices))),
            revision=self.revision + 1,
        )

    def match_stories(self, stream: Stream, story_indices: Ints) -> Mask:
        """Return whether each of `story_indices` of `stream` matches any entry."""
        match_mask: Mask = np.isin(story_indices, self.story_indices)
        if self.sources:
            sources = pc.utf8_lower(stream.sources.take(story_indices))
            match_mask |= pc.is_in(sources, pc.utf8_lower(create_text_column(self.sources)).combine_chunks()).to_numpy()
        if self.terms:
            pattern = "|".join(map(_create_pattern, self.terms))
            for column in (stream.stories.titles, stream.stories.texts):
                match_mask |= pc.match_substring_regex(column.take(story_indices), pattern, ignore_case=True).to_numpy()
        return match_mask

    def find_matches(self, stream: Stream, story_indices: Ints) -> tuple[str, ...]:
        """Return the terms and sources that match any of `story_indices` of `stream`."""
        entries = [(term, Watchlist(terms=(term,))) for term in self.terms]
        entries += [(source, Watchlist(sources=(source,))) for source in self.sources]
        return tuple(text for text, entry in entries if entry.match_stories(stream, story_indices).any())


def _normalize_entries(entries: Iterable[str]) -> tuple[str, ...]:
    texts = (" ".join(entry.split()) for entry in entries)
    return tuple({text.casefold(): text for text in texts if text.strip("* ")}.values())


def _create_pattern(term: str) -> str:
    phrase = term.rstrip("* ")
    start = "" if _UNSPACED_SCRIPT.match(phrase[0]) else f"(?:^|[^{_WORD_CHARACTERS}])"
    end = "" if phrase != term or _UNSPACED_SCRIPT.match(phrase[-1]) else f"(?:$|[^{_WORD_CHARACTERS}])"
    return start + r"[\s\p{Z}]+".join(map(re.escape, phrase.split())) + end


def _serialize_watchlist(watchlist: Watchlist) -> PartData:
    return {
        "terms": list(watchlist.terms),
        "sources": list(watchlist.sources),
        "stories": list(watchlist.story_indices),
        "revision": watchlist.revision,
    }


def _deserialize_watchlist(data: PartData) -> Watchlist:
    story_indices = tuple(index for index in map(int, data["stories"]) if index >= 0)
    return Watchlist(
        _normalize_entries(data["terms"]), _normalize_entries(data["sources"]), story_indices, int(data["revision"])
    )


WATCHLIST = StoredPart("watchlist", Watchlist(), _serialize_watchlist, _deserialize_watchlist)
