"""Identification of each story's language, from its opening and the languages of the earlier stories.

A headline alone is weak evidence, so the prior of a language grows with the number of earlier stories in it.
"""

import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints
from nedviewer.support.concurrency import map_parallel, split_range
from nedviewer.support.jit import kernel
from nedviewer.text.corpus import Corpus
from nedviewer.text.language_model import QUANTIZATION_STEP, load_language_model
from nedviewer.text.languages import LANGUAGES
from nedviewer.text.stored_counts import get_identified_languages
from nedviewer.text.tokenizer import get_utf8_buffers

_SAMPLE_LENGTH = 100
_URL_OR_MENTION = r"https?://\S+|@\w+"
# The prior before the first story. English is the result for a text that gives no evidence.
_ENGLISH_PSEUDOCOUNT, _SUPPORTED_PSEUDOCOUNT, _UNSUPPORTED_PSEUDOCOUNT = 5.0, 1.0, 0.05
# Bounds the prior, so that a long stream in one language does not hide the first story in another.
_MAX_STORY_COUNT = 200
_BATCH_SIZE, _MIN_CHUNK_SIZE = 4096, 256


class StoryLanguages:
    """The ISO 639 code of each story of a corpus, computed on demand. Thread-safe."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._codes = AppendOnlyArray(np.dtype("U3"), initial=get_identified_languages(corpus.get_counts_blocks()))
        self._story_counts: Ints | None = None
        self._lock = threading.Lock()

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> StoryLanguages:
        """Return the instance that every run on `corpus` shares."""
        return corpus.get_or_create((cls,), lambda: cls(corpus))

    def get_codes(self, stop: int) -> Array:
        """Return the codes of the first `stop` stories."""
        while len(self._codes) < stop:
            with self._lock:
                if (start := len(self._codes)) < stop:
                    if self._story_counts is None:
                        self._story_counts = _count_stories(self._codes.view)
                    stories = self._corpus.stories[start : min(stop, start + _BATCH_SIZE)]
                    self._codes.extend(_identify_languages(stories, self._story_counts))
        return self._codes.view[:stop]

    def assign_codes(self, codes: Array) -> None:
        """Give the next stories `codes`, which were identified in another corpus."""
        with self._lock:
            self._codes.extend(codes)
            self._story_counts = None

    def identify_query(self, query_story: Stories, story_index: int) -> Array:
        """Return the code, with shape (1,), that `query_story` would have had at `story_index`."""
        return _identify_languages(query_story, _count_stories(self.get_codes(story_index)))


def _count_stories(codes: Array) -> Ints:
    """Return, for each class of the model, how many of `codes` equal its code."""
    counts = dict(zip(*np.unique(codes, return_counts=True), strict=True))
    return np.array([counts.get(code, 0) for code in load_language_model().codes], np.int64)


def _identify_languages(stories: Stories, story_counts: Ints) -> Array:
    """Return the code of each of `stories`, and add them to `story_counts`."""
    model = load_language_model()

    def score_chunk(bounds: tuple[int, int]) -> Floats:
        return _score_samples(*get_utf8_buffers(_extract_samples(stories[slice(*bounds)])), *model[1:])

    scores = np.concatenate(map_parallel(score_chunk, split_range(0, len(stories), _MIN_CHUNK_SIZE)))
    pseudocounts = np.where(np.isin(model.codes, list(LANGUAGES)), _SUPPORTED_PSEUDOCOUNT, _UNSUPPORTED_PSEUDOCOUNT)
    pseudocounts[model.codes == "en"] = _ENGLISH_PSEUDOCOUNT
    _, language_ids = np.unique(model.codes, return_inverse=True)
    return model.codes[_select_classes(scores, language_ids, pseudocounts, story_counts)]


def _extract_samples(stories: Stories) -> pa.ChunkedArray:
    """Return the first `_SAMPLE_LENGTH` characters of each title and text, in lower case and without URLs."""
    titles, texts = (
        pc.utf8_slice_codeunits(column, 0, 2 * _SAMPLE_LENGTH) for column in (stories.titles, stories.texts)
    )
    separator = pa.LargeStringArray.from_buffers(1, pa.py_buffer(np.array([0, 1], np.int64)), pa.py_buffer(b" "))[0]
    joined = pc.replace_substring_regex(pc.binary_join_element_wise(titles, texts, separator), _URL_OR_MENTION, "")
    return pc.utf8_lower(pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(joined), 0, _SAMPLE_LENGTH))


@kernel
def _score_samples(
    data: Array,
    offsets: Ints,
    transitions: Array,
    state_rows: Array,
    state_features: Array,
    feature_costs: Array,
    log_priors: Floats,
) -> Floats:
    """Return py3langid's calibrated log probabilities, shape (sample count, class count), or 0 with no feature.

    Its own `classify` takes over ten times as long, and holds the GIL.
    """
    scores = np.zeros((len(offsets) - 1, len(log_priors)), np.float32)
    feature_counts, features = np.zeros(len(feature_costs), np.uint16), np.empty(len(data), np.int32)
    for sample_index in range(len(scores)):
        state, distinct_count = np.uint32(0), 0
        sample, sample_scores = data[offsets[sample_index] : offsets[sample_index + 1]], scores[sample_index]
        for byte in sample:
            state = transitions[state_rows[state], byte]
            feature = state_features[state]
            if feature >= 0:
                features[distinct_count] = feature
                distinct_count += feature_counts[feature] == 0
                feature_counts[feature] += 1
        for feature in features[:distinct_count]:
            count, costs = feature_counts[feature], feature_costs[feature]
            weight = np.float32((np.log(2) if count == 1 else np.log1p(count)) * QUANTIZATION_STEP)
            for class_index in range(len(costs)):
                sample_scores[class_index] -= weight * np.float32(costs[class_index])
            feature_counts[feature] = 0
        if distinct_count:
            scale = np.float32(1 / np.sqrt(len(sample)))
            for class_index in range(len(log_priors)):
                sample_scores[class_index] = (sample_scores[class_index] + log_priors[class_index]) * scale
    return scores


@kernel
def _select_classes(scores: Floats, language_ids: Ints, pseudocounts: Floats, story_counts: Ints) -> Ints:
    """Return the most probable class of each row of `scores` in turn, adding each to `story_counts`."""
    classes, log_priors = np.empty(len(scores), np.int64), np.empty(len(pseudocounts))
    for class_index in range(len(log_priors)):
        log_priors[class_index] = np.log(pseudocounts[class_index] + min(story_counts[class_index], _MAX_STORY_COUNT))
    for row in range(len(scores)):
        best = 0
        for class_index in range(len(log_priors)):
            if scores[row, class_index] + log_priors[class_index] > scores[row, best] + log_priors[best]:
                best = class_index
        classes[row] = best
        for class_index in range(len(log_priors)):
            if language_ids[class_index] == language_ids[best]:
                story_counts[class_index] += 1
                story_count = min(story_counts[class_index], _MAX_STORY_COUNT)
                log_priors[class_index] = np.log(pseudocounts[class_index] + story_count)
    return classes
