from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.stream.stream import Stories
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts, find_term_spans
from nedviewer.text.languages import TokenizerOptions

UNFILTERED = TokenizerOptions(stem=False, stop_words=False)


def extract_terms(text, tokenizer_options=UNFILTERED, language_code="en"):
    return [term for _, _, term in find_term_spans(text, tokenizer_options, language_code)]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Port SHUT; ships wait.Again", ["port", "shut", "ships", "wait", "again"]),
        ("O’Brien's U.S. visit", ["o'brien", "us", "visit"]),
        ("1,200 flee 3.5 km", ["1200", "flee", "3.5", "km"]),
        ("Cafe\u0301 CAFÉ ﬁre", ["café", "café", "fire"]),
        ("Пожар в ПОРТУ", ["пожар", "в", "порту"]),
        ("東京で地震 M7", ["東京", "京で", "で地", "地震", "m7"]),
        ("火、🔥\ufe0f!", ["火"]),
    ],
)
def test_tokenizer_handles_any_script(text, terms):
    assert extract_terms(text) == terms


def test_stop_words_are_removed_and_content_words_retained():
    assert extract_terms("The fires and the bill of interest", TokenizerOptions()) == ["fire", "bill", "interest"]


def test_language_selects_stemmer_and_stop_words():
    assert extract_terms("Die Häuser und das Haus", TokenizerOptions(), "de") == ["haus", "haus"]
    assert extract_terms("L'usine et les usines", TokenizerOptions(), "fr") == ["usin", "usin"]


@given(st.lists(st.tuples(st.text(max_size=20), st.text("aB é1,.'東京\n", max_size=40)), min_size=1, max_size=8))
def test_counts_cover_title_and_text(stories):
    titles, texts = zip(*stories, strict=True)
    counts = TermCounts(Corpus(Stories.from_texts(texts, titles)), TokenizerOptions("english"))
    rows = counts.get_rows(len(stories))
    for story_index, (title, text) in enumerate(stories):
        terms, values = rows.get_row(story_index)
        assert (np.diff(terms) > 0).all()
        actual = {counts.vocabulary.terms[term]: value for term, value in zip(terms, values, strict=True)}
        assert actual == Counter(extract_terms(title, TokenizerOptions()) + extract_terms(text, TokenizerOptions()))


def test_long_story_is_counted_completely():
    words = [f"w{number}x" for number in range(9000)]
    counts = TermCounts(Corpus(Stories.from_texts([" ".join(words[::-1]), " ".join(words * 2)])), UNFILTERED)
    terms, values = counts.get_rows(2).get_row(1)
    assert terms.tolist() == list(range(9000))
    assert set(values) == {2}
