"""Tokenisation of UTF-8 text."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nedviewer.support.arrays import Array, Ints, Mask
from nedviewer.support.jit import inlined_kernel, kernel

# Token flags.
CAPITAL, NUMBER, IN_TITLE, OPENS_SENTENCE = 1, 2, 4, 8

# Character classes. The first two equal the token flags; those up to _LETTER form words.
_UPPER, _DIGIT, _LETTER, _UNSPACED, _APOSTROPHE, _COMMA, _PERIOD, _BREAK, _OTHER = range(1, 10)
_CLASS_BY_CATEGORY = {"Lu": _UPPER, "Lt": _UPPER, "Nd": _DIGIT} | dict.fromkeys(("Ll", "Lm", "Lo", "Mn", "Mc"), _LETTER)
_PUNCTUATION = {"'’": _APOSTROPHE, ",": _COMMA, ".": _PERIOD, "!?\n": _BREAK, "\xad": _LETTER}
# Thai and Lao; Myanmar; Khmer; kana and Han; Han compatibility; half-width kana.
_UNSPACED_BLOCKS = (
    (0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800),
    (0x3005, 0xA000), (0xF900, 0xFB00), (0xFF66, 0xFFA0),
)  # fmt: skip
_HAN_PLANES = slice(0x20000, 0x40000)
_VARIATION_SELECTORS = slice(0xFE00, 0xFE10)  # Their Unicode category is Mn, but they follow emoji and not letters.
_HASH_SEED, _HASH_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)  # FNV-1a


class Tokens(NamedTuple):
    """Text i has the tokens `offsets[i]:offsets[i + 1]`, each a range of `data`."""

    data: Array
    offsets: Ints
    starts: Ints
    stops: Ints
    hashes: Array
    """A 64-bit hash of each token. Among a million words, the probability of any collision is 3 in 10⁸."""
    flags: Array


def tokenize_texts(texts: pa.ChunkedArray) -> Tokens:
    """Return the tokens of `texts`, a column of large strings."""
    data, text_offsets = get_utf8_buffers(texts)
    return Tokens(data, *_find_tokens(data, text_offsets, _build_character_classes()))


def get_utf8_buffers(texts: pa.ChunkedArray) -> tuple[Array, Ints]:
    """Return the bytes of `texts`, a column of large strings, and the offsets of each text's start and stop."""
    column = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    _, offset_buffer, data_buffer = column.buffers()
    text_offsets = np.frombuffer(offset_buffer, np.int64)[column.offset : column.offset + len(column) + 1]
    data = np.frombuffer(data_buffer, np.uint8)[text_offsets[0] : text_offsets[-1]]
    data.flags.writeable = False  # numba would compile writable and read-only buffers separately.
    return data, text_offsets - text_offsets[0]


def find_upper_case_texts(tokens: Tokens) -> Mask:
    """Return, for each text of `tokens`, whether most of its words start with two capitals."""
    return _find_upper_case_texts(tokens.data, tokens.offsets, tokens.starts, tokens.stops, _build_character_classes())


@cache
def _build_character_classes() -> Array:
    classes = np.full(0x110000, _OTHER, np.uint8)
    categories = map(unicodedata.category, map(chr, range(0x1F000)))
    classes[:0x1F000] = [_CLASS_BY_CATEGORY.get(category, _OTHER) for category in categories]
    for start, stop in _UNSPACED_BLOCKS:
        classes[start:stop][classes[start:stop] == _LETTER] = _UNSPACED
    classes[_HAN_PLANES] = _UNSPACED
    classes[_VARIATION_SELECTORS] = _OTHER
    for characters, character_class in _PUNCTUATION.items():
        classes[[ord(character) for character in characters]] = character_class
    return classes


@inlined_kernel
def _decode_character(data: Array, offset: int, end: int, classes: Array) -> tuple[np.int64, int]:
    """Return the class of the character at byte `offset`, and the offset of the next character."""
    if offset >= end:
        return np.int64(_OTHER), offset
    lead = np.int64(data[np.uint64(offset)])
    if lead < 0x80:
        return np.int64(classes[np.uint64(lead)]), offset + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for i in range(offset + 1, min(offset + size, end)):
        code = code << 6 | data[i] & 0x3F
    return np.int64(classes[np.minimum(code, len(classes) - 1)]), offset + size


@kernel
def _find_upper_case_texts(data: Array, offsets: Ints, starts: Ints, stops: Ints, classes: Array) -> Mask:
    is_upper_case = np.zeros(len(offsets) - 1, np.bool_)
    for text_index in range(len(is_upper_case)):
        margin, token_stop = 0, offsets[text_index + 1]
        for token in range(offsets[text_index], token_stop):
            first_class, offset = _decode_character(data, starts[token], stops[token], classes)
            second_class, _ = _decode_character(data, offset, stops[token], classes)
            margin += first_class == second_class == _UPPER
            margin -= first_class == _LETTER or (first_class == _UPPER and second_class == _LETTER)
            if abs(margin) >= token_stop - token:  # The remaining tokens cannot change the sign.
                break
        is_upper_case[text_index] = margin > 0
    return is_upper_case


@kernel
def _find_tokens(data: Array, text_offsets: Ints, classes: Array) -> tuple[Ints, Ints, Ints, Array, Array]:
    capacity = len(data) // 2 + len(text_offsets)
    offsets = np.zeros(len(text_offsets), np.int64)
    starts, stops = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    hashes, flags = np.empty(capacity, np.uint64), np.empty(capacity, np.uint8)
    token_count = 0
    for text_index in range(len(text_offsets) - 1):
        offset, end = text_offsets[text_index], text_offsets[text_index + 1]
        sentence_flag, bigram_stop = OPENS_SENTENCE, -1
        while offset < end:
            start = offset
            first_class, offset = _decode_character(data, offset, end, classes)
            if first_class > _UNSPACED:
                sentence_flag = OPENS_SENTENCE if _PERIOD <= first_class <= _BREAK else sentence_flag
                continue
            stop, token_hash, hashed_stop = offset, _HASH_SEED, start
            if first_class == _UNSPACED:
                character_class, after = _decode_character(data, offset, end, classes)
                if character_class == _UNSPACED:
                    stop = bigram_stop = after
                elif bigram_stop == offset:
                    continue
            else:
                last_class, segment_start = first_class, start
                # Fast path: an ASCII word is scanned and hashed in one pass.
                while hashed_stop < end:
                    byte = data[np.uint64(hashed_stop)]
                    if byte >= 0x80 or classes[byte] > _LETTER:
                        break
                    token_hash, last_class = (token_hash ^ np.uint64(byte)) * _HASH_PRIME, np.int64(classes[byte])
                    hashed_stop += 1
                stop = max(stop, hashed_stop)
                while True:
                    character_class, after = _decode_character(data, stop, end, classes)
                    if character_class <= _LETTER:
                        last_class, stop = character_class, after
                        continue
                    if not _APOSTROPHE <= character_class <= _PERIOD:
                        break
                    next_class, beyond = _decode_character(data, after, end, classes)
                    if next_class > _LETTER or (last_class == _DIGIT) != (next_class == _DIGIT):
                        break
                    # A joiner stays inside "O'Brien", "3.5" and "1,200", and between initials, as in "U.S".
                    if character_class != _APOSTROPHE and last_class != _DIGIT:
                        is_initial = (
                            stop - segment_start == 1 and _decode_character(data, beyond, end, classes)[0] > _LETTER
                        )
                        if character_class == _COMMA or not is_initial:
                            break
                    last_class, segment_start, stop = next_class, after, beyond
                offset = stop
            for i in range(hashed_stop, stop):
                token_hash = (token_hash ^ np.uint64(data[np.uint64(i)])) * _HASH_PRIME
            starts[token_count], stops[token_count], hashes[token_count] = start, stop, token_hash
            flags[token_count] = sentence_flag | (first_class if first_class <= _DIGIT else 0)
            sentence_flag = 0
            token_count += 1
        offsets[text_index + 1] = token_count
    return offsets, starts[:token_count], stops[:token_count], hashes[:token_count], flags[:token_count]
