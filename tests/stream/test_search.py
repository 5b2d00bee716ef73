import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from nedviewer.stream.search import search_stories, sort_by_headline
from nedviewer.support.progress import Progress
from tests.support import make_stream

LETTERS = "abAB@`[{éÉрРѠЀ"
texts = st.builds(lambda pad, text: "x" * pad + text, st.sampled_from([0, 254, 510]), st.text(LETTERS + " "))


def find_indices(stream, query):
    return np.flatnonzero(search_stories(stream, query, Progress())).tolist()


@given(st.lists(texts, min_size=1), st.lists(texts, min_size=1), st.text(LETTERS + " ", max_size=4))
@example(["xa", "b"], ["x" * 255 + "aB"], "ab")
def test_search_agrees_with_python(first, second, query):
    stream = make_stream(first).concatenate(make_stream(second))
    words = query.lower().split()
    assert find_indices(stream, query) == [
        story_index for story_index, text in enumerate(first + second) if all(word in text.lower() for word in words)
    ]


def test_words_may_match_different_fields():
    stream = make_stream(
        ["one", "two", "three"],
        ["Flood", "Fire", None],
        titles=["River", "", ""],
        sources=["", "Wire", "Wire"],
        categories=[None, None, "Sport"],
    )
    assert find_indices(stream, "river FLOOD one") == [0]
    assert find_indices(stream, "wire") == [1, 2]
    assert find_indices(stream, "s3 sport") == [2]


def test_long_stream_is_searched_in_chunks():
    stream = make_stream([f"story {'needle' * (number % 777 == 0)}" for number in range(12_000)])
    assert find_indices(stream, "Needle") == list(range(0, 12_000, 777))


def test_headline_sort_ignores_case_and_falls_back_to_text():
    stream = make_stream(["a", "Banana", "z"], titles=["cherry", "", "Apple"])
    assert sort_by_headline(stream.stories).tolist() == [2, 1, 0]
