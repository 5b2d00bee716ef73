"""The analyst's renames, splits and merges. They refer to stories, so they hold for any run and granularity."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nedviewer.support.arrays import Ints


@dataclass(frozen=True)
class EventEdits:
    """Immutable, so that any thread may keep one."""

    links: Mapping[int, int] = field(default_factory=dict)
    """Each key is in the event of its value, an earlier story. A story that maps to itself starts an event."""
    titles: Mapping[int, str] = field(default_factory=dict)
    """The title of the event that contains each key. Of several in one event, the earliest story's applies."""

    def __bool__(self) -> bool:
        return bool(self.links or self.titles)

    @property
    def max_story_index(self) -> int:
        """The highest story index that an edit refers to, or -1."""
        return max([-1, *self.links, *self.titles])

    @cached_property
    def link_array(self) -> Ints:
        """`links` with shape (links, 2)."""
        return np.array(list(self.links.items()), np.int64).reshape(-1, 2)

    def to_json(self) -> dict[str, Any]:
        """Return the JSON-serialisable value that `from_json` reads."""
        return {
            "links": [list(link) for link in sorted(self.links.items())],
            "titles": [list(title) for title in sorted(self.titles.items())],
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> EventEdits:
        """Parse `content`. Raises ValueError if an index is negative or a link points to a later story."""
        links = {int(story): int(target) for story, target in content["links"]}
        titles = {int(story): str(title) for story, title in content["titles"]}
        for story, target in [*links.items(), *((story, story) for story in titles)]:
            if not 0 <= target <= story:
                raise ValueError(f"an event edit links story {story} to {target}; expected 0 <= target <= story")
        return cls(links, titles)


NO_EDITS = EventEdits()
