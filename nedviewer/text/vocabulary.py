"""Term ids, assigned in order of first occurrence in a stream."""

import numpy as np

from nedviewer.support.arrays import AppendOnlyArray, Array, Ints
from nedviewer.support.concurrency import gui_priority
from nedviewer.support.jit import kernel
from nedviewer.text.languages import TokenizerOptions
from nedviewer.text.tokenizer import Tokens, find_upper_case_texts

STOP_WORD_ID = -1
_NEWLINE = 10
_CONTEXT_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_FORM_BATCH_SIZE = 4000  # Stemming holds the GIL, so each batch takes only a few milliseconds.


class Vocabulary:
    """Maps tokens to term ids. Each distinct surface form is normalised and stemmed once, and then cached."""

    def __init__(self, tokenizer_options: TokenizerOptions) -> None:
        self.tokenizer_options = tokenizer_options
        self.terms: list[str] = []
        self.words: list[str] = []
        """The first word seen for each term, which is displayed instead of the stem."""
        self.ids: dict[str, int] = {}
        self._context_ids: dict[tuple[str, bool], int] = {}
        """A form's term depends on its context: the language, and whether the text is in capitals."""
        self._term_by_form = AppendOnlyArray(np.int32)
        self._slots = np.zeros((1024, 2), np.uint64)

    def __len__(self) -> int:
        return len(self.terms)

    def restore_terms(self, terms: list[str], words: list[str]) -> None:
        """Give the next ids to `terms`, which must be new and distinct, with the display `words`."""
        self.ids.update(zip(terms, range(len(self), len(self) + len(terms)), strict=True))
        self.words += words
        self.terms += terms

    def encode_tokens(self, tokens: Tokens, language_codes: Array) -> Ints:
        """Return the term id of each of `tokens`, or `STOP_WORD_ID`. New terms are added.

        `language_codes` holds the ISO 639 code of each text of `tokens`.
        """
        contexts = zip(language_codes.tolist(), find_upper_case_texts(tokens).tolist(), strict=True)
        context_ids = np.array(
            [self._context_ids.setdefault(key, len(self._context_ids)) for key in contexts], np.uint64
        )
        keys = np.repeat(context_ids * _CONTEXT_MULTIPLIER, np.diff(tokens.offsets))
        keys ^= tokens.hashes
        forms = np.empty(len(keys), np.int32)
        position = 0
        while position < len(forms):
            form_count = len(self._term_by_form)
            while 2 * (form_count + _FORM_BATCH_SIZE) > len(self._slots):
                self._slots = grow_table(self._slots)
            position, new_indices = _find_forms(keys, position, self._slots, form_count, forms)
            if len(new_indices) == _FORM_BATCH_SIZE:
                gui_priority.wait()
            self._add_forms(tokens, new_indices, context_ids[np.searchsorted(tokens.offsets, new_indices, "right") - 1])
        return self._term_by_form.view.take(forms)

    def _add_forms(self, tokens: Tokens, token_indices: Ints, context_ids: Array) -> None:
        words, terms = np.empty((2, len(token_indices)), object)
        contexts = list(self._context_ids)
        for context_id in np.unique(context_ids):
            is_selected = context_ids == context_id
            selected = token_indices[is_selected]
            forms = _join_lines(tokens.data, tokens.starts[selected], tokens.stops[selected]).tobytes().decode()
            words[is_selected], terms[is_selected] = self.tokenizer_options.convert_forms(
                forms.split("\n")[:-1], *contexts[context_id]
            )
        self._add_terms(words.tolist(), terms.tolist())

    def _add_terms(self, words: list[str], terms: list[str]) -> None:
        ids, term_count = self.ids, len(self.terms)
        term_ids = np.array([ids.setdefault(term, len(ids)) if term else STOP_WORD_ID for term in terms], np.int32)
        distinct, first_indices = np.unique(term_ids, return_index=True)
        new_indices = first_indices[distinct >= term_count].tolist()
        self.words += map(words.__getitem__, new_indices)
        self.terms += map(terms.__getitem__, new_indices)
        self._term_by_form.extend(term_ids)


@kernel
def find_slot(slots: Array, key: np.uint64) -> np.uint64:
    """Return the row of `slots` for `key`, by linear probing. A row holds a key and a positive value, or zeros."""
    mask = np.uint64(len(slots) - 1)
    slot = (key ^ (key >> np.uint64(32))) & mask
    while slots[slot, 0] != key and slots[slot, 1]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def grow_table(slots: Array) -> Array:
    """Return a hash table of twice the size, with the entries of `slots`."""
    larger = np.zeros((2 * len(slots), 2), np.uint64)
    for old in range(len(slots)):
        if slots[old, 1]:
            slot = find_slot(larger, slots[old, 0])
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]
    return larger


@kernel
def _find_forms(keys: Array, position: int, slots: Array, form_count: int, forms: Ints) -> tuple[int, Ints]:
    """Fill `forms` from `position` until a batch of forms is new. Return the next position and their token indices."""
    new_indices = np.empty(_FORM_BATCH_SIZE, np.int64)
    new_count = 0
    while position < len(keys) and new_count < _FORM_BATCH_SIZE:
        slot = find_slot(slots, keys[position])
        if not slots[slot, 1]:
            new_indices[new_count] = position
            new_count += 1
            slots[slot, 0], slots[slot, 1] = keys[position], form_count + new_count
        forms[position] = np.int64(slots[slot, 1]) - 1
        position += 1
    return position, new_indices[:new_count]


@kernel
def _join_lines(data: Array, starts: Ints, stops: Ints) -> Array:
    size = 0
    for token in range(len(starts)):
        size += stops[token] - starts[token] + 1
    lines = np.empty(size, np.uint8)
    position = 0
    for token in range(len(starts)):
        for i in range(starts[token], stops[token]):
            lines[position] = data[i]
            position += 1
        lines[position] = _NEWLINE
        position += 1
    return lines
