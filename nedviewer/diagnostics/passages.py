"""Passages that repeat across unrelated stories, and the word forms of a term: the candidates for an ignore list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from nedviewer.diagnostics.pairing import create_full_vectors
from nedviewer.runs.run import Run
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Array, Floats, Ints
from nedviewer.support.progress import Progress
from nedviewer.text.counts import TermCounts, find_term_spans
from nedviewer.text.ignore_list import IgnoreList
from nedviewer.text.tokenizer import tokenize_texts
from nedviewer.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SHINGLE_LENGTH, _MIN_TOKEN_COUNT, _MAX_TOKEN_COUNT = 4, 6, 200
_MIN_STORY_COUNT, _MIN_TERM_COUNT = 5, 3
_MIN_CHARACTER_COUNT = 16  # In a script without spaces, six tokens may be only a name.
_MAX_SAMPLE_BYTES = 6_000_000
_MAX_CANDIDATE_COUNT, _MAX_PASSAGE_COUNT = 200, 30
_MAX_FREQUENCY_RATIO = 2  # A larger step between adjacent shingles ends a passage.
_MAX_PAIR_COUNT, _MAX_UNRELATED_COSINE = 25, 0.1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FINAL_PUNCTUATION = re.compile(r"[.!?)\]。！？]*")
_FORM_BATCH_SIZE = 2000


@dataclass(frozen=True, eq=False)
class RepeatedPassage:
    """A passage, the stories that hold it, and its effect on each. The arrays have one shape."""

    text: str
    story_indices: Ints
    norm_fractions: Floats
    """The fraction of each story's squared norm that the passage's terms have."""
    nearest_cosines: Floats
    """What those terms add to the cosine to the nearest story, if that holds the passage too, and otherwise 0."""


def find_repeated_passages(run: Run, story_count: int, progress: Progress) -> tuple[RepeatedPassage, ...]:
    """Return the passages that repeat in unrelated stories among the first `story_count` of `run`, most text first.

    Stories are unrelated if their other terms have a low cosine, so reprints do not count and no label is read.
    `progress` can cancel it.
    """
    stories, vectors = run.corpus.stories[:story_count], create_full_vectors(run)
    counts, passages = vectors.counts, list[RepeatedPassage]()
    matrix = None
    for text, sample_indices in _find_candidates(stories):
        progress.raise_if_cancelled()
        if len(text) < _MIN_CHARACTER_COUNT:
            continue
        if matrix is None:
            matrix = vectors.get_rows(story_count, progress).to_csr(counts.get_vocabulary_size(story_count))
        spans = find_term_spans(text, run.settings.tokenizer_options, counts.get_language(sample_indices[0]))
        terms = np.intersect1d(
            [counts.vocabulary.ids.get(term, -1) for _, _, term in spans], matrix[sample_indices[:1]].indices
        ).astype(np.int64)
        if len(terms) < _MIN_TERM_COUNT or not _are_unrelated(matrix, sample_indices, terms):
            continue
        story_indices = _find_stories(stories, text, matrix, terms)
        if len(story_indices) < _MIN_STORY_COUNT:
            continue
        weights = matrix[story_indices][:, terms]
        nearest_indices = run.scores.neighbours[story_indices, 0]
        nearest_rows = np.searchsorted(story_indices, nearest_indices)
        cosines = weights.multiply(weights[nearest_rows]).sum(axis=1) * (story_indices[nearest_rows] == nearest_indices)
        passages.append(RepeatedPassage(text, story_indices, weights.multiply(weights).sum(axis=1), cosines))
        if len(passages) == _MAX_PASSAGE_COUNT:
            break
    return tuple(passages)


def find_word_forms(run: Run, term: str, progress: Progress) -> list[str]:
    """Return the lower-case words of the stories of `run` whose stem is `term`. `progress` can cancel it."""
    counts, stories = TermCounts.from_corpus(run.corpus, run.settings.tokenizer_options), run.corpus.stories
    rows, languages = counts.get_rows(len(stories), progress), counts.get_languages(len(stories))
    entries = np.flatnonzero(rows.terms == counts.vocabulary.ids.get(term, -1))
    story_indices = np.searchsorted(rows.offsets, entries, "right") - 1
    vocabulary, forms = Vocabulary(run.settings.tokenizer_options), set[str]()
    for start in range(0, len(story_indices), _FORM_BATCH_SIZE):
        progress.raise_if_cancelled()
        batch = story_indices[start : start + _FORM_BATCH_SIZE]
        for column in (stories.titles, stories.texts):
            tokens = tokenize_texts(column.take(batch))
            matches = np.flatnonzero(vocabulary.encode_tokens(tokens, languages[batch]) == vocabulary.ids.get(term, -2))
            for token in matches[np.unique(tokens.hashes[matches], return_index=True)[1]]:
                forms.add(tokens.data[tokens.starts[token] : tokens.stops[token]].tobytes().decode().lower())
    return sorted(forms, key=lambda form: (-len(form), form))


def _find_candidates(stories: Stories) -> Iterator[tuple[str, Ints]]:
    """Yield each maximal run of frequent shingles in a sample of `stories`, with the sampled stories that hold it."""
    byte_count = stories.titles.nbytes + stories.texts.nbytes
    sample_indices = np.arange(0, len(stories), 1 + byte_count // _MAX_SAMPLE_BYTES)
    if len(sample_indices) < _MIN_STORY_COUNT:
        return
    columns = stories.titles.take(sample_indices), stories.texts.take(sample_indices)
    tokens = tokenize_texts(pa.chunked_array([chunk for column in columns for chunk in column.chunks]))
    text_indices = np.repeat(np.arange(2 * len(sample_indices)), np.diff(tokens.offsets))
    shingle_count = len(text_indices) - _SHINGLE_LENGTH + 1
    if shingle_count <= 0:
        return
    hashes: Array = np.zeros(shingle_count, np.uint64)
    for offset in range(_SHINGLE_LENGTH):
        hashes = hashes * _HASH_MULTIPLIER + tokens.hashes[offset : offset + shingle_count]
    _, shingles, totals = np.unique(hashes, return_inverse=True, return_counts=True)
    frequencies = totals[shingles] * (text_indices[:shingle_count] == text_indices[-shingle_count:])
    is_frequent = frequencies >= _MIN_STORY_COUNT
    pairs = frequencies[:-1], frequencies[1:]
    is_joined = is_frequent[:-1] & is_frequent[1:] & (np.maximum(*pairs) <= _MAX_FREQUENCY_RATIO * np.minimum(*pairs))
    firsts = np.flatnonzero(is_frequent & ~np.append(False, is_joined))
    lasts = np.flatnonzero(is_frequent & ~np.append(is_joined, False))
    lengths = lasts - firsts + _SHINGLE_LENGTH
    keep_mask = (lengths >= _MIN_TOKEN_COUNT) & (lengths <= _MAX_TOKEN_COUNT)
    firsts, lasts, lengths = firsts[keep_mask], lasts[keep_mask], lengths[keep_mask]
    keys = hashes[firsts] * _HASH_MULTIPLIER + hashes[lasts] + lengths.astype(np.uint64)
    _, examples, groups, run_counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    token_totals = run_counts * lengths[examples] * (run_counts >= _MIN_STORY_COUNT)
    is_yielded = np.zeros(len(totals), bool)
    for group in np.argsort(-token_totals, kind="stable")[: min(np.count_nonzero(token_totals), _MAX_CANDIDATE_COUNT)]:
        first, last = firsts[examples[group]], lasts[examples[group]]
        story_indices = np.unique(sample_indices[text_indices[firsts[groups == group]] % len(sample_indices)])
        if len(story_indices) < _MIN_STORY_COUNT or is_yielded[shingles[first : last + 1]].mean() > 0.5:
            continue
        is_yielded[shingles[first : last + 1]] = True
        start, stop = tokens.starts[first], tokens.stops[last + _SHINGLE_LENGTH - 1]
        text = tokens.data[start:stop].tobytes().decode()
        punctuation = _FINAL_PUNCTUATION.match(tokens.data[stop : stop + 6].tobytes().decode(errors="ignore"))
        yield " ".join(text.split()) + (punctuation[0] if punctuation else ""), story_indices


def _are_unrelated(matrix: csr_array, story_indices: Ints, terms: Ints) -> bool:
    """Return whether most pairs of `story_indices` have a low cosine in `matrix` without `terms`."""
    half_count = len(story_indices) // 2
    rows = np.arange(0, half_count, 1 + half_count // _MAX_PAIR_COUNT)
    first, second = matrix[story_indices[rows]], matrix[story_indices[rows + half_count]]
    for vectors in (first, second):
        vectors.data[np.isin(vectors.indices, terms)] = 0
        vectors.eliminate_zeros()
    norms = np.sqrt(first.multiply(first).sum(axis=1) * second.multiply(second).sum(axis=1))
    has_other_terms = np.minimum(np.diff(first.indptr), np.diff(second.indptr)) >= _MIN_TERM_COUNT
    return bool(np.mean(has_other_terms & (first.multiply(second).sum(axis=1) < _MAX_UNRELATED_COSINE * norms)) > 0.5)


def _find_stories(stories: Stories, text: str, matrix: csr_array, terms: Ints) -> Ints:
    """Return the `stories` that hold `text`. Only those with the newest of its `terms` in `matrix` are searched."""
    story_indices: Ints = np.searchsorted(matrix.indptr, np.flatnonzero(matrix.indices == terms.max()), "right") - 1
    ignore_list = IgnoreList((text,))
    in_title, in_text = (
        ignore_list.find_candidate_rows(column.take(story_indices), None) for column in (stories.titles, stories.texts)
    )
    return story_indices[in_title | in_text]
