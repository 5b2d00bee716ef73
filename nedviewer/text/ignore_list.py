"""Terms and passages that are removed from the stories before a detector reads them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Mask
from nedviewer.support.concurrency import gui_priority

# These patterns are valid in both `re` and Arrow's RE2, whose `\s` and `\b` cover only ASCII.
_SPACE = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]"
_EQUIVALENTS = {
    variant: pattern
    for variants, pattern in (
        (("ss", "ß", "ẞ"), "(?:ss|ß)"),
        ("iıİ", "[iıİ]"),
        ("'‘’", "['‘’]"),
        ('"“”', '["“”]'),
    )
    for variant in variants
}
_UNSPACED_RANGES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_COMBINING_RANGES = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
WORD_CHARACTER = re.compile(f"(?:[^\\W_{_UNSPACED_RANGES}]|[{_COMBINING_RANGES}])")
"""A character of a word, in a script that separates words with spaces."""
_PIECE = re.compile(f"{WORD_CHARACTER.pattern}+|(?!{_SPACE}).")
_PREFILTER_PIECE_COUNT, _PREFILTER_ENTRY_COUNT = 8, 50  # Keeps each RE2 automaton within its memory limit.
_ROW_BATCH_SIZE = 256


@dataclass(frozen=True)
class IgnoreList:
    """`entries` match whole words, in any letter case and with any whitespace.

    >>> IgnoreList(("Sign up now!", "art")).remove_from_text("Art party.  SIGN UP\\nnow !")
    'party.'
    """

    entries: tuple[str, ...] = ()

    @classmethod
    def from_text(cls, text: str) -> IgnoreList:
        """Return the list with an entry for each line of `text`."""
        return cls(tuple(line for line in text.split("\n") if _PIECE.search(line)))

    def __bool__(self) -> bool:
        return bool(self.entries)

    def to_text(self) -> str:
        """Return the entries, each followed by a newline, which is the value of the `ignore` option."""
        return "".join(f"{entry}\n" for entry in self.entries)

    def with_entries(self, entries: Iterable[str]) -> IgnoreList:
        """Return a copy with those of `entries` appended that it lacks."""
        by_key: dict[str, str] = {}
        for entry in (*self.entries, *entries):
            by_key.setdefault(" ".join(entry.casefold().split()), " ".join(entry.split()))
        return IgnoreList.from_text("\n".join(by_key.values()))

    def find_spans(self, text: str) -> list[tuple[int, int]]:
        """Return the sorted, disjoint (start, stop) character ranges of `text` that are ignored."""
        return [match.span() for match in self._pattern.finditer(text)] if self else []

    def mask_text(self, text: str) -> str:
        """Return `text` with a space for each ignored character, so that offsets are unchanged."""
        return self._pattern.sub(lambda match: " " * len(match[0]), text) if self else text

    def remove_from_text(self, text: str) -> str:
        """Return `text` without the entries. Of the whitespace on both sides of one, the stronger break remains."""
        if not (spans := self.find_spans(text)):
            return text
        result = text[: spans[0][0]]
        for (_, start), (stop, _) in zip(spans, [*spans[1:], (len(text), 0)], strict=True):
            before, after = result.rstrip(), text[start:stop].lstrip()
            gaps = result[len(before) :], text[start : stop - len(after)]
            separator = max(gaps, key=lambda gap: (gap.count("\n"), bool(gap)))
            result = before + separator + after if before and (after or stop < len(text)) else before + after
        return result

    def remove_from_stories(self, stories: Stories) -> Stories:
        """Return `stories` with the entries removed from each title and text."""
        if not self:
            return stories
        return replace(
            stories, titles=self._remove_from_column(stories.titles), texts=self._remove_from_column(stories.texts)
        )

    def find_candidate_rows(self, column: pa.ChunkedArray, piece_count: int | None = _PREFILTER_PIECE_COUNT) -> Mask:
        """Return a mask of the rows of `column` that hold the first `piece_count` words and signs of an entry.

        None means all of them. It disregards word boundaries, and releases the GIL.
        """
        mask = np.zeros(len(column), bool)
        for entries in batched(self.entries, _PREFILTER_ENTRY_COUNT, strict=False):
            pattern = "|".join(_join_pieces(_PIECE.findall(entry)[:piece_count]) for entry in entries)
            mask |= pc.match_substring_regex(column, pattern, ignore_case=True).to_numpy()
        return mask

    def _remove_from_column(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        mask = self.find_candidate_rows(column)
        if not mask.any():
            return column
        candidates, chunks = column.filter(mask), []
        for start in range(0, len(candidates), _ROW_BATCH_SIZE):
            gui_priority.wait()
            texts = candidates[start : start + _ROW_BATCH_SIZE].to_pylist()
            chunks.append(pa.array(map(self.remove_from_text, texts), pa.large_string()))
        return pa.chunked_array([pc.replace_with_mask(column.combine_chunks(), mask, pa.concat_arrays(chunks))])

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        word, alternatives = WORD_CHARACTER.pattern, []
        # The longest entry is tried first, so that an entry which is its prefix cannot leave a remainder.
        for pieces in sorted(map(_PIECE.findall, self.entries), key=len, reverse=True):
            # The lookbehind follows the first character, so it is evaluated only where that matches.
            first_unit = _split_units(pieces[0])[0]
            first, body = _escape_word(first_unit), _join_pieces(pieces)
            if WORD_CHARACTER.match(pieces[0]):
                is_fixed_width = not first.startswith("(")
                body = f"{first}(?<!{word}.){body[len(first) :]}" if is_fixed_width else f"(?<!{word}){body}"
            alternatives.append(body + (f"(?!{word})" if WORD_CHARACTER.match(pieces[-1]) else ""))
        return re.compile("|".join(alternatives), re.IGNORECASE)


def _split_units(word: str) -> list[str]:
    return re.findall("[sS]{2}|.", word)


def _escape_word(word: str) -> str:
    return "".join(
        _EQUIVALENTS.get(unit) or _EQUIVALENTS.get(unit.lower()) or re.escape(unit) for unit in _split_units(word)
    )


def _join_pieces(pieces: list[str]) -> str:
    """Return the pattern of `pieces`, in which whitespace is required between two words and optional elsewhere."""
    pattern = _escape_word(pieces[0])
    for previous, piece in pairwise(pieces):
        is_required = WORD_CHARACTER.match(previous) and WORD_CHARACTER.match(piece)
        pattern += _SPACE + ("+" if is_required else "*") + _escape_word(piece)
    return pattern
