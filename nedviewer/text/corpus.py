"""A stream's stories, with a cache of the objects derived from them."""

import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from nedviewer.stream.clock import StreamClock
from nedviewer.stream.dropped_text import get_dropped_mask
from nedviewer.stream.stream import Stories, Stream
from nedviewer.text.ignore_list import IgnoreList
from nedviewer.text.stored_counts import IGNORE_KEY, CountsBlock


class Corpus:
    """Append-only `stories`. Every run on a stream shares one corpus, so the text is tokenised once."""

    ignore_list = IgnoreList()
    """The text that `stories` lack, compared with those of `original`."""

    def __init__(self, stories: Stories) -> None:
        self._stories = stories
        self.clock = StreamClock()
        self.clock.extend(stories.times)
        self.stored_counts: tuple[CountsBlock, ...] = ()
        """The term counts that are saved with the stories. Blocks are only ever appended."""
        self._complete_text_start = 0
        self._cache: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._lock = threading.RLock()

    @classmethod
    def from_stream(cls, stream: Stream) -> Corpus:
        """Return the corpus of the stories of `stream`, with `complete_text_start` after any dropped text."""
        corpus = cls(stream.stories)
        corpus.mark_dropped_texts(stream.stories, int(np.flatnonzero(get_dropped_mask(stream)).max(initial=-1)) + 1)
        return corpus

    def __len__(self) -> int:
        return len(self.original._stories)

    @property
    def original(self) -> Corpus:
        """The corpus of the stories as they were read."""
        return self

    @property
    def stories(self) -> Stories:
        return self._stories

    @property
    def complete_text_start(self) -> int:
        """Stories before this index may have had their text dropped, so only the stored counts describe them."""
        return self.original._complete_text_start

    def mark_dropped_texts(self, stories: Stories, stop: int) -> None:
        """Replace the stories with `stories`, which differ only in the dropped text of some before `stop`."""
        self._stories, self._complete_text_start = stories, max(self._complete_text_start, stop)

    def get_counts_blocks(self) -> tuple[CountsBlock, ...]:
        """Return the blocks of `original.stored_counts` that were counted with this corpus's `ignore_list`."""
        return tuple(
            replace(block, tokenizer={key: value for key, value in block.tokenizer.items() if key != IGNORE_KEY})
            for block in self.original.stored_counts
            if block.tokenizer.get(IGNORE_KEY, "") == self.ignore_list.to_text()
        )

    def add_counts_block(self, block: CountsBlock) -> None:
        """Append `block`, which holds counts of this corpus, to `original.stored_counts`."""
        if self.ignore_list:
            block = replace(block, tokenizer={**block.tokenizer, IGNORE_KEY: self.ignore_list.to_text()})
        self.original.stored_counts += (block,)

    def with_ignore_list(self, ignore_list: IgnoreList) -> Corpus:
        """Return the shared corpus of the `original` stories without the entries of `ignore_list`."""
        original = self.original
        if not ignore_list:
            return original
        return original.get_or_create((ignore_list,), lambda: _FilteredCorpus(original, ignore_list))

    def get_masked_texts(self, story_index: int) -> tuple[str, str]:
        """Return the `original` title and text of `story_index`, with a space for each ignored character."""
        stories, mask_text = self.original.stories, self.ignore_list.mask_text
        return mask_text(stories.get_title(story_index)), mask_text(stories.get_text(story_index))

    def grow_to(self, stories: Stories) -> None:
        """Replace the stories with `stories`, of which the current ones must be a prefix."""
        self.clock.extend(stories.times[len(self) :])
        self.original._stories = stories

    def get_or_create[T](self, key: tuple[object, ...], create: Callable[[], T]) -> T:
        """Return the weakly cached object for `key`, or else the result of `create`, which runs under a lock."""
        with self._lock:
            value = self._cache.get(key)
            if value is None:
                value = self._cache[key] = create()
            return value


class _FilteredCorpus(Corpus):
    """The stories of `original` without the entries of `ignore_list`. It grows when `original` does."""

    def __init__(self, original: Corpus, ignore_list: IgnoreList) -> None:
        super().__init__(original.stories[:0])
        self._original, self.ignore_list, self.clock = original, ignore_list, original.clock
        self._filter_lock = threading.Lock()

    @property
    def original(self) -> Corpus:
        return self._original

    @property
    def stories(self) -> Stories:
        """New stories are filtered on access, which can be slow, so access it in a worker thread."""
        with self._filter_lock:
            stories, start = self._original.stories, len(self._stories)
            if self._complete_text_start != self.complete_text_start:  # Frees the copies of dropped text.
                self._complete_text_start, start = self.complete_text_start, 0
            if start < len(stories):
                added = self.ignore_list.remove_from_stories(stories[start:])
                self._stories = self._stories.concatenate(added) if start else added
            return self._stories
