"""Term counts as a workspace stores them, so that its stories need not be tokenised again, or even have text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from nedviewer.support.arrays import Array
from nedviewer.text.languages import AUTO_LANGUAGE, TokenizerOptions

IGNORE_KEY = "ignore"
_DTYPES = {
    "offsets": np.int64,
    "terms": np.int32,
    "flags": np.uint8,
    "positions": np.uint16,
    "vocabulary_sizes": np.int64,
    "languages": np.uint8,
    "new_terms": np.uint8,
    "new_words": np.uint8,
}


@dataclass(frozen=True, eq=False)
class CountsBlock:
    """The counts of consecutive stories, which follow those of the previous block with the same `tokenizer`."""

    tokenizer: Mapping[str, object]
    """A result of `TokenizerOptions.to_dict`, with the ignore list under `IGNORE_KEY` if there is one."""
    arrays: Mapping[str, Array]

    def __len__(self) -> int:
        return len(self.arrays["vocabulary_sizes"])


def select_blocks(blocks: Iterable[CountsBlock], tokenizer_options: TokenizerOptions) -> list[CountsBlock]:
    """Return the `blocks` that were counted with `tokenizer_options`."""
    return [block for block in blocks if block.tokenizer == tokenizer_options.to_dict()]


def count_stored_stories(blocks: Iterable[CountsBlock], tokenizer_options: TokenizerOptions) -> int:
    """Return the number of stories that `blocks` cover for `tokenizer_options`."""
    return sum(map(len, select_blocks(blocks, tokenizer_options)))


def get_identified_languages(blocks: Iterable[CountsBlock]) -> Array:
    """Return the ISO 639 codes of as many stories as `blocks` have identified the language of."""
    parts_by_tokenizer: dict[str, list[Array]] = {"": [np.zeros(0, np.uint8)]}
    for block in blocks:
        if block.tokenizer["language"] == AUTO_LANGUAGE:
            parts_by_tokenizer.setdefault(repr(sorted(block.tokenizer.items())), []).append(block.arrays["languages"])
    return max(map(np.concatenate, parts_by_tokenizer.values()), key=len).astype(np.uint32).view("U3")


def encode_lines(lines: Iterable[str]) -> Array:
    """Return `lines` as UTF-8 bytes, each followed by a newline."""
    return np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)


def decode_lines(data: Array) -> list[str]:
    """Return the lines that `encode_lines` encoded as `data`."""
    return data.tobytes().decode(errors="replace").split("\n")[:-1]


def validate_blocks(blocks: Iterable[CountsBlock], max_story_count: int) -> None:
    """Raise ValueError if `blocks` cover over `max_story_count` stories, or hold an index that is out of bounds."""
    totals: dict[str, tuple[int, int]] = {}
    for block in blocks:
        arrays, key = block.arrays, repr(sorted(block.tokenizer.items()))
        if any(arrays[name].dtype != dtype for name, dtype in _DTYPES.items()) or any(
            array.ndim != 1 for array in arrays.values()
        ):
            raise ValueError("term counts have an array of the wrong type or shape")
        story_count, vocabulary_size = totals.get(key, (0, 0))
        offsets, terms, sizes = arrays["offsets"], arrays["terms"], arrays["vocabulary_sizes"]
        new_term_counts = {np.count_nonzero(arrays[name] == ord("\n")) for name in ("new_terms", "new_words")}
        is_valid = (
            0 < len(block) <= max_story_count - story_count
            and len(offsets) == len(block) + 1
            and len(arrays["languages"]) == 3 * len(block)
            and offsets[0] == 0
            and (np.diff(offsets) >= 0).all()
            and {len(arrays[name]) for name in ("terms", "counts", "flags", "positions")} == {offsets[-1]}
            and (np.diff(sizes, prepend=vocabulary_size) >= 0).all()
            and new_term_counts == {sizes[-1] - vocabulary_size}
        )
        if is_valid and len(terms):
            is_filled = np.diff(offsets) > 0
            is_valid = (np.maximum.reduceat(terms.view(np.uint32), offsets[:-1][is_filled]) < sizes[is_filled]).all()
        if not is_valid:
            raise ValueError(f"the term counts from story {story_count} are inconsistent")
        totals[key] = story_count + len(block), int(sizes[-1])
