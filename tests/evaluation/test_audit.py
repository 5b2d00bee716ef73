from hypothesis import given
from hypothesis import strategies as st

from nedviewer.evaluation.audit import StreamAudit
from tests.support import make_stream


def test_audit_lists_story_indices_per_finding():
    times = ["2024-03-02", "2024-03-02", "NaT", "2024-03-01", "2024-03-05", "2024-03-06"]
    audit = StreamAudit.from_stream(
        make_stream(["a", "b", "a", " ", " ", "c"], ["x", "x", None, "y", None, "y"], times=times)
    )
    assert {name: story_indices.tolist() for name, story_indices in vars(audit).items() if name != "story_count"} == {
        "span": [3, 5],
        "undated": [2],
        "tied": [0, 1],
        "late": [3],
        "outlying": [],
        "empty": [3, 4],
        "duplicates": [2],
        "unjudged": [2, 4],
        "targets": [0, 3],
    }


prefixed_texts = st.text("ab", max_size=2).map(lambda ending: "The same long opening for every story " + ending)


@given(st.lists(st.tuples(st.text("ab", max_size=1), prefixed_texts), min_size=1))
def test_audit_finds_exact_duplicates(stories):
    titles, texts = zip(*stories, strict=True)
    expected = [index for index, story in enumerate(stories) if story in stories[:index]]
    assert StreamAudit.from_stream(make_stream(texts, titles=titles)).duplicates.tolist() == expected
