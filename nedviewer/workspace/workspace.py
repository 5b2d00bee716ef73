"""The in-memory workspace model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Weighting
from nedviewer.review.review import Review
from nedviewer.runs.run import Run, find_identical_run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.text.corpus import Corpus
from nedviewer.workspace.parts import PartEntry, Parts, StoredPart, has_user_edits
from nedviewer.workspace.sample import SAMPLE_DESIGN, attach_sample_weights


@dataclass(frozen=True, eq=False)
class Workspace:
    """A stream with its runs, review and evaluation settings. Changes create a new instance."""

    stream: Stream
    """With its original labels."""
    corpus: Corpus
    review: Review = field(default_factory=Review)
    runs: tuple[Run, ...] = ()
    current_run: Run | None = None
    costs: Costs = field(default_factory=Costs)
    weighting: Weighting = Weighting.TOPIC
    source_path: Path | None = None
    """The file that the stream was read from. It need not exist any more."""
    is_only_copy: bool = False
    """Whether no file contains the stories, as with a feed. They then count as unsaved work."""
    thresholds: Mapping[Run, float] = field(default_factory=dict)
    """The fixed thresholds. A run with no entry tracks `RunEvaluation.default_threshold`."""
    parts: Parts = field(default_factory=dict)
    """Accessed through `get_part` and `with_part`."""

    @classmethod
    def from_stream(cls, stream: Stream, source_path: Path | None = None) -> Workspace:
        """Return a workspace without runs for `stream`, which was read from `source_path`."""
        return cls(stream, Corpus.from_stream(stream), source_path=source_path)

    @cached_property
    def corrected_stream(self) -> Stream:
        """The stream with the review's corrections and, if they are a sample, their weights."""
        stream, design = self.review.apply_corrections(self.stream), self.get_part(SAMPLE_DESIGN)
        return attach_sample_weights(stream, self.review, design) if design else stream

    def append_stories(self, new_stream: Stream) -> Workspace:
        """Return a copy with `new_stream` appended. The shared corpus is extended in place."""
        stream = self.stream.concatenate(new_stream)
        self.corpus.grow_to(stream.stories)
        return replace(self, stream=stream)

    def with_changes(self, **changes: Any) -> Workspace:
        """Return a copy with the fields in `changes`. It reuses `corrected_stream` if that is unaffected."""
        if "runs" in changes:
            owners = (None, *changes["runs"])
            parts = changes.get("parts", self.parts)
            changes["parts"] = {key: entry for key, entry in parts.items() if key[1] in owners}
        copy = replace(self, **changes)
        design = self.get_part(SAMPLE_DESIGN)
        # Sample weights also depend on verdicts and on confirmations, which change no label.
        has_same_labels = copy.review is self.review or (not design and copy.review.has_same_labels(self.review))
        if copy.stream is self.stream and has_same_labels and copy.get_part(SAMPLE_DESIGN) is design:
            vars(copy)["corrected_stream"] = self.corrected_stream
        return copy

    def select_run(self, settings: Settings | None) -> Run:
        """Return the run with `settings`, or else the current one. If there is none, create one without adding it."""
        run = self.current_run or next(reversed(self.runs), None)
        if run and not settings:
            return run
        settings = settings or Settings.from_values()
        return find_identical_run(self.runs, settings) or Run(settings, self.corpus)

    def get_part[T](self, part: StoredPart[T], run: Run | None = None) -> T:
        """Return the value of `part` for `run`, or for the whole workspace if that is None."""
        entry = self.parts.get((part.name, run))
        return part.default if entry is None else entry.get_value(part)

    def with_part[T](self, part: StoredPart[T], value: T, run: Run | None = None) -> Workspace:
        """Return a copy in which `part` has `value` for `run`, or for the whole workspace if that is None."""
        return self.with_changes(parts={**self.parts, (part.name, run): PartEntry.from_value(part, value)})

    def has_user_changes(self, baseline: Workspace) -> bool:
        """Return whether this differs from `baseline` in more than the current run, scores and derived parts."""
        fields = "stream", "review", "runs", "costs", "weighting", "thresholds"
        return has_user_edits(self.parts, baseline.parts) or any(
            getattr(self, name) != getattr(baseline, name) for name in fields
        )
