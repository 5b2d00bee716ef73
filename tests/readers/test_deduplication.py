from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from nedviewer.readers.deduplication import Deduplicator
from nedviewer.stream.stream import create_text_column
from tests.support import make_stream


def make_stream_with_ids(ids, texts, titles=None):
    return replace(make_stream(list(texts), titles=titles), ids=create_text_column(list(ids)))


def test_edited_story_is_skipped():
    result = Deduplicator(make_stream_with_ids("a", "x", ["Title"])).add_batch(
        make_stream_with_ids("ab", "yz", ["Title", "Other"])
    )
    assert (result.new_stream.ids.to_pylist(), result.skipped_count, result.edited_count) == (["b"], 1, 1)


def test_conflicting_id_gets_suffix():
    result = Deduplicator(make_stream_with_ids("a", "x")).add_batch(make_stream_with_ids("aabb", "yzvv"))
    assert result.new_stream.ids.to_pylist() == ["a~2", "a~3", "b"]
    assert "gave a new id to 2 stories" in result.warnings[1]


def test_numbered_rows_match_by_content_and_retain_reprints():
    result = Deduplicator(make_stream_with_ids("12", "xy")).add_batch(make_stream_with_ids("123", "yyz"))
    assert (result.new_stream.ids.to_pylist(), result.new_stream.stories.texts.to_pylist()) == (["3", "4"], ["y", "z"])


@given(st.text("xyz", min_size=1, max_size=9), st.data(), st.booleans())
def test_longer_export_adds_only_its_suffix_once(texts, data, has_row_number_ids):
    ids = ("123456789" if has_row_number_ids else "abcdefghi")[: len(texts)]
    prefix_length = data.draw(st.integers(1, len(texts)))
    deduplicator = Deduplicator(make_stream_with_ids(ids[:prefix_length], texts[:prefix_length]))
    deduplicator.add_batch(make_stream_with_ids(ids, texts))
    assert sorted(deduplicator.stream.stories.texts.to_pylist()) == sorted(texts)
    assert deduplicator.stream.ids.to_pylist() == list(ids)
    assert len(Deduplicator(deduplicator.stream).add_batch(make_stream_with_ids(ids, texts)).new_stream) == 0
