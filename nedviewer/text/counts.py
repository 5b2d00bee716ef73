"""Each story's term counts, with the position and capitalisation of each term."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from nedviewer.stream.stream import Stories, create_text_column
from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints
from nedviewer.support.concurrency import IncrementalComputation, map_parallel, split_range
from nedviewer.support.errors import OptionError
from nedviewer.support.jit import kernel
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.language_identification import StoryLanguages
from nedviewer.text.languages import AUTO_LANGUAGE, LANGUAGE_CODES, TokenizerOptions
from nedviewer.text.sparse_rows import AppendOnlyRows, SparseRows
from nedviewer.text.stored_counts import CountsBlock, count_stored_stories, decode_lines, encode_lines, select_blocks
from nedviewer.text.tokenizer import CAPITAL, IN_TITLE, NUMBER, OPENS_SENTENCE, Tokens, tokenize_texts
from nedviewer.text.vocabulary import STOP_WORD_ID, Vocabulary

# An entry's flags are the tokens' NUMBER and IN_TITLE, and these two.
PROPER_NOUN = CAPITAL
"""Capitalised in the middle of a sentence of the text."""
LOWER_CASE = 16
"""Occurs without a capital at least once in the story."""

_MIN_CHUNK_SIZE = 256
_MAX_POSITION = np.iinfo(np.uint16).max
_MAX_QUADRATIC_LENGTH = 512


class TermCounts:
    """The term counts of `corpus` under `tokenizer_options`, computed on demand. Thread-safe."""

    def __init__(self, corpus: Corpus, tokenizer_options: TokenizerOptions) -> None:
        self.corpus = corpus
        self.vocabulary = Vocabulary(tokenizer_options)
        self._languages = StoryLanguages.from_corpus(corpus)
        self._rows = AppendOnlyRows()
        self._flags, self._positions, self._vocabulary_sizes = (
            AppendOnlyArray(np.uint8),
            AppendOnlyArray(np.uint16),
            AppendOnlyArray(np.int64, initial=[0]),
        )
        self._computation = IncrementalComputation()
        self._unrestored_blocks = select_blocks(corpus.get_counts_blocks(), tokenizer_options)

    @classmethod
    def from_corpus(cls, corpus: Corpus, tokenizer_options: TokenizerOptions) -> TermCounts:
        """Return the shared instance for `corpus` and `tokenizer_options`."""
        return corpus.get_or_create((cls, tokenizer_options), lambda: cls(corpus, tokenizer_options))

    @property
    def flags(self) -> Array:
        """The bit flags of each entry of the rows."""
        return self._flags.view

    @property
    def positions(self) -> Array:
        """For each entry of the rows, how many of the story's terms, title first, precede its first occurrence."""
        return self._positions.view

    def get_rows(self, stop: int, progress: Progress | None = None) -> SparseRows:
        """Return the counts of the first `stop` stories. Counting new stories reports to `progress`."""
        self._computation.advance_to(stop, self._count_batch, progress)
        return self._rows.rows.get_prefix(stop)

    def get_vocabulary_size(self, story_index: int) -> int:
        """Return the number of distinct terms before `story_index`. A term id at or above it is new there."""
        self.get_rows(story_index)
        return int(self._vocabulary_sizes.view[story_index])

    def get_languages(self, stop: int) -> Array:
        """Return the ISO 639 code of the language in which each of the first `stop` stories is tokenised."""
        language = self.vocabulary.tokenizer_options.language
        if language == AUTO_LANGUAGE:
            return self._languages.get_codes(stop)
        return np.broadcast_to(np.array(LANGUAGE_CODES[language], "U3"), stop)

    def get_language(self, story_index: int) -> str:
        """Return the ISO 639 code of the language in which the story at `story_index` is tokenised."""
        return str(self.get_languages(story_index + 1)[story_index])

    def count_query(self, query_story: Stories, story_index: int) -> TermCounts:
        """Return the counts of `query_story` alone, in the language that it would have had at `story_index`."""
        query_counts = TermCounts(Corpus(query_story), self.vocabulary.tokenizer_options)
        if self.vocabulary.tokenizer_options.language == AUTO_LANGUAGE:
            query_counts.assign_languages(self._languages.identify_query(query_story, story_index))
        return query_counts

    def assign_languages(self, language_codes: Array) -> None:
        """Give the next stories the `language_codes` that they have in another corpus, instead of identifying them."""
        self._languages.assign_codes(language_codes)

    def store_counts(self, min_story_count: int, progress: Progress | None = None) -> None:
        """Add every story to the corpus's `stored_counts`, unless those already cover `min_story_count` stories.

        Counting reports to `progress`.
        """
        tokenizer_options, stop = self.vocabulary.tokenizer_options, len(self.corpus)
        start = count_stored_stories(self.corpus.get_counts_blocks(), tokenizer_options)
        if start >= min_story_count:
            return
        rows = self.get_rows(stop, progress)
        entries = slice(rows.offsets[start], rows.offsets[stop])
        new_terms = slice(self.get_vocabulary_size(start), self.get_vocabulary_size(stop))
        arrays = {
            "offsets": rows.offsets[start:] - rows.offsets[start],
            "terms": rows.terms[entries],
            "counts": rows.values[entries].astype(np.min_scalar_type(int(rows.values[entries].max(initial=0)))),
            "flags": self.flags[entries],
            "positions": self.positions[entries],
            "vocabulary_sizes": self._vocabulary_sizes.view[start + 1 : stop + 1],
            "languages": self.get_languages(stop)[start:].astype("S3").view(np.uint8),
            "new_terms": encode_lines(self.vocabulary.terms[new_terms]),
            "new_words": encode_lines(self.vocabulary.words[new_terms]),
        }
        self.corpus.add_counts_block(CountsBlock(tokenizer_options.to_dict(), arrays))

    def _restore_block(self, arrays: Mapping[str, Array]) -> None:
        def restore_rows() -> None:
            self._rows.extend(SparseRows(arrays["offsets"], arrays["terms"], arrays["counts"]))

        def restore_other_arrays() -> None:
            self._flags.extend(arrays["flags"])
            self._positions.extend(arrays["positions"])
            self._vocabulary_sizes.extend(arrays["vocabulary_sizes"])
            self.vocabulary.restore_terms(decode_lines(arrays["new_terms"]), decode_lines(arrays["new_words"]))

        map_parallel(lambda restore: restore(), [restore_rows, restore_other_arrays])

    def _count_batch(self, start: int, stop: int) -> None:
        while self._unrestored_blocks and self._rows.rows.row_count < stop:
            self._restore_block(self._unrestored_blocks.pop(0).arrays)
        if (start := self._rows.rows.row_count) >= stop:
            return
        if start < self.corpus.complete_text_start:
            raise OptionError(
                f"counting terms needs text that retention has dropped from the first "
                f"{self.corpus.complete_text_start:,} stories; use the workspace, with the language options of a run"
            )
        stories, language_codes = self.corpus.stories, self.get_languages(stop)
        chunks = [slice(*bounds) for bounds in split_range(start, stop, _MIN_CHUNK_SIZE)]
        chunk_tokens = map_parallel(_tokenize_stories, [stories[chunk] for chunk in chunks])
        encoded = [
            (tokens, self.vocabulary.encode_tokens(tokens, language_codes[chunk].repeat(2)))
            for chunk, tokens in zip(chunks, chunk_tokens, strict=True)
        ]
        vocabulary_size = len(self.vocabulary)
        for offsets, terms, counts, flags, positions, vocabulary_sizes in map_parallel(
            lambda chunk: _count_terms(chunk[0].offsets, chunk[1], chunk[0].flags, vocabulary_size), encoded
        ):
            self._flags.extend(flags)
            self._positions.extend(positions)
            self._vocabulary_sizes.extend(np.maximum(vocabulary_sizes, self._vocabulary_sizes.view[-1]))
            self._rows.extend(SparseRows(offsets, terms, counts))


def find_term_spans(text: str, tokenizer_options: TokenizerOptions, language_code: str) -> list[tuple[int, int, str]]:
    """Return (start, stop, term) for each term of `text` under `tokenizer_options`, in characters. Bigrams overlap.

    `language_code` is that of the story to which `text` belongs.

    >>> find_term_spans("The cafés closed", TokenizerOptions(), "en")
    [(4, 9, 'café'), (10, 16, 'close')]
    """
    tokens, vocabulary = tokenize_texts(create_text_column([text])), Vocabulary(tokenizer_options)
    characters_before = np.append(0, np.cumsum(tokens.data & 0xC0 != 0x80))
    term_ids = vocabulary.encode_tokens(tokens, np.array([language_code]))
    columns = characters_before[tokens.starts], characters_before[tokens.stops], term_ids
    spans = zip(*(column.tolist() for column in columns), strict=True)
    return [(start, stop, vocabulary.terms[term]) for start, stop, term in spans if term != STOP_WORD_ID]


def _tokenize_stories(stories: Stories) -> Tokens:
    """Texts 2i and 2i + 1 of the result are the title and the text of story i."""
    column = pa.concat_arrays([*stories.titles.chunks, *stories.texts.chunks])
    alternating = np.arange(len(column)).reshape(2, -1).T.ravel()
    return tokenize_texts(pa.chunked_array([column.take(alternating)]))


@kernel
def _count_terms(
    token_offsets: Ints, token_terms: Ints, token_flags: Array, vocabulary_size: int
) -> tuple[Ints, Ints, Floats, Array, Array, Ints]:
    story_count, capacity = len(token_offsets) // 2, len(token_terms)
    offsets, vocabulary_sizes = np.zeros(story_count + 1, np.int64), np.empty(story_count, np.int64)
    terms, counts = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    flags, positions = np.empty(capacity, np.uint8), np.empty(capacity, np.uint16)
    # One story's entries in order of first occurrence: term, count, flags, position.
    entries = np.empty((4, capacity), np.int32)
    entry_by_term = np.zeros(vocabulary_size, np.int32)
    max_term = -1
    for story_index in range(story_count):
        size = position = 0
        for token in range(token_offsets[2 * story_index], token_offsets[2 * story_index + 2]):
            term, flag = token_terms[token], token_flags[token]
            if term == STOP_WORD_ID:
                continue
            entry = entry_by_term[term]
            if entry >= size or entries[0, entry] != term:
                entry = entry_by_term[term] = size
                entries[0, size], entries[1, size], entries[2, size], entries[3, size] = term, 0, 0, position
                max_term = max(max_term, term)
                size += 1
            in_title = token < token_offsets[2 * story_index + 1]
            is_proper_noun = not in_title and flag & (CAPITAL | OPENS_SENTENCE) == CAPITAL
            is_lower_case = flag & (CAPITAL | NUMBER) == 0
            entries[1, entry] += 1
            entries[2, entry] |= (
                flag & NUMBER | in_title * IN_TITLE | is_proper_noun * PROPER_NOUN | is_lower_case * LOWER_CASE
            )
            position += 1
        ranks = _compute_ranks(entries[0, :size])
        for entry in range(size):
            index = offsets[story_index] + ranks[entry]
            terms[index], counts[index], flags[index] = entries[0, entry], entries[1, entry], entries[2, entry]
            positions[index] = min(entries[3, entry], _MAX_POSITION)
        offsets[story_index + 1], vocabulary_sizes[story_index] = offsets[story_index] + size, max_term + 1
    entry_count = offsets[-1]
    return (
        offsets,
        terms[:entry_count],
        counts[:entry_count],
        flags[:entry_count],
        positions[:entry_count],
        vocabulary_sizes,
    )


@kernel
def _compute_ranks(values: Array) -> Ints:
    """Return the ascending rank of each of `values`, which are distinct."""
    ranks = np.empty(len(values), np.int32)
    ordered = np.sort(values) if len(values) > _MAX_QUADRATIC_LENGTH else values
    for i in range(len(values)):
        if len(values) > _MAX_QUADRATIC_LENGTH:
            ranks[i] = np.searchsorted(ordered, values[i])
            continue
        # Quadratic, but it vectorises and never mispredicts: several times faster than a sort at this size.
        value, smaller_count = values[i], np.int32(0)
        for j in range(len(values)):
            smaller_count = np.int32(smaller_count + np.int32(values[j] < value))
        ranks[i] = smaller_count
    return ranks
