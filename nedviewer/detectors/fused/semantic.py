"""The `semantic` detector, and its features from sentence embeddings."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Estimate, Explanation, Query
from nedviewer.detectors.fused.detector import FusedDetector, FusedOptions
from nedviewer.detectors.fused.embedding_index import EmbeddingIndex, EmbeddingMatches
from nedviewer.detectors.fused.features import CandidateFeatures, EvidenceKind, Feature, FeatureValues
from nedviewer.detectors.fused.lexical_features import LexicalSearch
from nedviewer.detectors.options import option
from nedviewer.support.arrays import Ints
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.embeddings.model_files import ModelReference
from nedviewer.text.embeddings.run_model import AUTO_MODEL, MULTILINGUAL_MODEL, RunEmbeddingModel, find_switch_index

EMBEDDING_FEATURES = (
    Feature("meaning", EvidenceKind.MEANING),
    Feature("fresh meaning", EvidenceKind.MEANING),
    Feature("repeated meaning", EvidenceKind.COMMON, -1, feature_sets=(1,)),
    Feature("best meaning link", EvidenceKind.COMMON, -1, feature_sets=(2,)),
)

_SECOND_INDEX_PREFIX = "multilingual."
_MAX_BATCH_SIZE = 128


@dataclass(frozen=True, kw_only=True)
class SemanticOptions(FusedOptions):
    """Fused options, with the embedding model and its token limit."""

    embeddings: str = option(
        AUTO_MODEL,
        "Embeddings",
        "A sentence-embedding model: its name on Hugging Face, from where it is downloaded once, or a directory that "
        "holds it. With auto, it is an English model until the stream needs a multilingual one.",
    )
    tokens: int = option(
        32,
        "Tokens read",
        "How much of a story's headline and opening the embedding model reads. Time grows in step.",
        minimum=8,
        maximum=512,
        advanced=True,
    )


class EmbeddingFeatures:
    """The `FeatureExtractor` of `EMBEDDING_FEATURES`.

    The embeddings are stored with the run, so a finished run needs the model only for a query story. A run that
    switches to the multilingual model has a second index, which starts with the history of the story at the switch.
    The first index then serves only the explanations of the earlier stories.
    """

    def __init__(
        self, options: SemanticOptions, search: LexicalSearch, stored_state: DetectorState, progress: Progress
    ) -> None:
        self._search, self._max_token_count = search, options.tokens
        model = RunEmbeddingModel(ModelReference(options.embeddings), options.tokens, search.counts, stored_state)
        self._first_index = EmbeddingIndex(model, search, 0, stored_state, progress)
        self._second_index: EmbeddingIndex | None = None
        self._prepared_index: EmbeddingIndex | None = None  # Not part of the state until a story is scored with it.
        self._english_story_count = 0  # No story before this index causes the switch.
        if second_state := {
            key.removeprefix(_SECOND_INDEX_PREFIX): array
            for key, array in stored_state.items()
            if key.startswith(_SECOND_INDEX_PREFIX)
        }:
            self._second_index = self._create_second_index(self._first_index.stop, second_state, progress)
        if (current_index := self._second_index or self._first_index).stop < len(search.corpus):
            current_index.model.load_encoder(progress)

    def get_state(self) -> DetectorState:
        second_state = self._second_index.get_state() if self._second_index else {}
        return {
            **self._first_index.get_state(),
            **{_SECOND_INDEX_PREFIX + key: array for key, array in second_state.items()},
        }

    def get_index(self, story_index: int) -> EmbeddingIndex:
        """Return the index that scores the story at `story_index`."""
        return self._second_index if self._second_index and story_index >= self._first_index.stop else self._first_index

    def find_pending_switch(self, stop: int) -> int | None:
        """Return the unscored story before `stop` at which the model changes, or None."""
        if self._second_index or not self._first_index.model.is_provisional or stop <= self._english_story_count:
            return None
        switch_index = find_switch_index(self._search.counts.get_languages(stop))
        self._english_story_count = stop if switch_index is None else max(switch_index, self._first_index.stop)
        return self._english_story_count if self._english_story_count < stop else None

    def prepare_switch(self, switch_index: int, progress: Progress) -> EmbeddingIndex:
        """Return the second index, with the history of `switch_index` embedded. It reports to `progress`."""
        index = self._prepared_index = self._prepared_index or self._create_second_index(switch_index, {}, progress)
        while index.stop < switch_index:
            progress.report(index.stop / switch_index, "Embedding the earlier stories with the multilingual model")
            index.advance_to(min(index.stop + _MAX_BATCH_SIZE, switch_index))
        return index

    def extract_batch(self, start: int, stop: int) -> CandidateFeatures:
        parts = []
        if (switch_index := self.find_pending_switch(stop)) is not None:
            second_index = self.prepare_switch(switch_index, Progress())
            if start < switch_index:
                parts.append(self._first_index.advance_to(switch_index))
            self._second_index = second_index
        parts.append((self._second_index or self._first_index).advance_to(stop))
        return _concatenate_matches(parts)

    def extract_query(self, query: Query) -> CandidateFeatures:
        return _concatenate_matches([self.get_index(query.story_index).match_query(query)])

    def _create_second_index(
        self, switch_index: int, stored_state: DetectorState, progress: Progress
    ) -> EmbeddingIndex:
        search, clock = self._search, self._search.corpus.clock
        # The confirmed time never decreases, so no later story's window starts earlier.
        now = clock.confirmed_times.take([switch_index], mode="clip")
        (start,) = search.window.compute_starts(clock, np.array([switch_index]), now)
        model = RunEmbeddingModel(MULTILINGUAL_MODEL, self._max_token_count, search.counts, stored_state)
        return EmbeddingIndex(model, search, int(start), stored_state, progress)


def _concatenate_matches(parts: Sequence[EmbeddingMatches]) -> CandidateFeatures:
    """Return the candidates and features of `parts`, which cover consecutive stories."""
    boundaries = np.cumsum([len(part.candidates) for part in parts[:-1]], dtype=np.int64)

    def compute_features(candidates: Ints, previous_values: FeatureValues) -> FeatureValues:
        cosines, nearest_cosines, best_links = np.concatenate(
            [part.compare(rows) for part, rows in zip(parts, np.split(candidates, boundaries), strict=True)], axis=1
        )
        return {
            "meaning": cosines,
            "fresh meaning": (1 - previous_values["staleness"]) * cosines,
            "repeated meaning": nearest_cosines,
            "best meaning link": best_links,
        }

    return CandidateFeatures(np.concatenate([part.candidates for part in parts]), compute_features)


class SemanticDetector(FusedDetector[SemanticOptions]):
    """The fused detector with embedding features, which match paraphrases."""

    title = "Semantic"
    summary = (
        "Fused evidence, plus what the stories mean. It downloads a language model when first needed: 24 MB for "
        "English, 480 MB for other languages."
    )
    options_type = SemanticOptions
    model_kind = "semantic"
    uses_embeddings = True
    all_features = (*FusedDetector.all_features, *EMBEDDING_FEATURES)

    def __init__(
        self, options: SemanticOptions, corpus: Corpus, stored_state: DetectorState, progress: Progress
    ) -> None:
        super().__init__(options, corpus, stored_state, progress)
        self._embedding_features = EmbeddingFeatures(options, self._search, stored_state, progress)
        self._extractors.append(self._embedding_features)

    def explain_score(self, query: Query) -> Explanation:
        explanation = super().explain_score(query)
        name, revision, _ = self._embedding_features.get_index(query.story_index).model.reference
        estimate = Estimate("Embeddings", f"{name}, revision {revision[:7]}." if revision else f"{name}.")
        return replace(explanation, estimates=(*explanation.estimates, estimate))

    def prefetch(self, start: int, progress: Progress) -> Generator[int]:
        with closing(super().prefetch(start, progress)) as stops:
            for stop in stops:
                if (switch_index := self._embedding_features.find_pending_switch(stop)) is not None:
                    yield from _iter_batch_stops(start, switch_index)
                    self._embedding_features.prepare_switch(start := switch_index, progress)
                yield from _iter_batch_stops(start, stop)
                start = stop


def _iter_batch_stops(start: int, stop: int) -> Iterator[int]:
    """Split `start` to `stop` into small batches: the speed of cached embeddings does not predict that of new ones."""
    return (min(batch_start + _MAX_BATCH_SIZE, stop) for batch_start in range(start, stop, _MAX_BATCH_SIZE))
