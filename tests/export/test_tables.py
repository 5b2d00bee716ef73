import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.export.tables import export_story_list, export_stream
from nedviewer.readers.read import read_stream
from nedviewer.review.review import Review, StoryReview, Verdict
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress
from tests.support import make_stream, run_detector

EDGE_CASE_TEXTS = [
    "=1+1",
    "+cmd|' /C calc'!A0",
    "@SUM(A1)",
    'say "no",\nthen; go',
    "-12",
    "東京 £5",
    "'=quoted",
    "a\u2028b",
]


def to_rows(stream):
    stories = stream.stories
    return [
        (
            stream.get_id(index),
            stories.get_title(index),
            stories.get_text(index),
            str(stories.times[index]),
            stream.get_source(index),
            stream.events[index],
            stream.categories[index],
        )
        for index in range(len(stream))
    ]


def make_edge_case_stream():
    times = ["2020-01-01T10:00:00.000123", "NaT", *(f"2020-01-0{day}" for day in range(2, 8))]
    events = ["007", "NA", None, ["=a", "b, c"], "007", "-1", "1.0", "b, c"]
    return make_stream(
        EDGE_CASE_TEXTS,
        events,
        titles=EDGE_CASE_TEXTS[::-1],
        times=times,
        sources=EDGE_CASE_TEXTS,
        categories=events[::-1],
    )


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["out.jsonl", "out.CSV"])
def test_exported_stream_round_trips(tmp_path, name):
    export_stream(tmp_path / name, make_edge_case_stream(), Review())
    assert to_rows(read_stream(tmp_path / name)) == to_rows(make_edge_case_stream())


@pytest.mark.slow
@given(st.lists(st.tuples(st.text(), st.text()), min_size=1, max_size=4))
def test_json_lines_round_trip_arbitrary_text(tmp_path_factory, pairs):
    stream = make_stream([text for text, _ in pairs], titles=[title for _, title in pairs])
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    export_stream(path, stream, Review())
    assert to_rows(read_stream(path)) == to_rows(stream)
    assert len(path.read_text(encoding="utf-8").splitlines()) == len(stream)


def test_exported_stream_includes_review_and_original_labels(tmp_path):
    stream = make_stream(["one", "two", "three"], ["a", "a", "b"])
    review = Review({1: StoryReview(Verdict.WRONG_LABEL, "a new matter", ("c",))}, {"b": "a"})
    export_stream(tmp_path / "out.csv", stream, review)
    rows = read_csv_rows(tmp_path / "out.csv")
    assert [(row["event"], row["original_event"]) for row in rows] == [("a", "a"), ("c", "a"), ("a", "b")]
    assert (rows[1]["verdict"], rows[1]["note"]) == ("wrong label", "a new matter")
    assert read_stream(tmp_path / "out.csv").events[1] == ("c",)


def test_csv_escapes_formulas_and_preserves_numbers(tmp_path):
    stream = make_edge_case_stream()
    scores = run_detector(stream).scores
    review = Review({0: StoryReview(note="=HYPERLINK(1)")})
    export_story_list(tmp_path / "out.csv", RunEvaluation(stream, scores), 0.5, np.arange(8), review)
    rows = read_csv_rows(tmp_path / "out.csv")
    formula_like = {cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))}
    assert formula_like == {"-12", "-1"}
    assert [float(row["novelty"]) for row in rows] == scores.novelty.tolist()
    assert [row["id"] for row in rows] == stream.ids.to_pylist()


def test_story_list_preserves_order_and_cost_shares_sum_to_cost(tmp_path, sample):
    evaluation = RunEvaluation(sample, run_detector(sample).scores)
    errors = evaluation.get_error_indices(0.7)
    export_story_list(tmp_path / "out.jsonl", evaluation, 0.7, errors, Review())
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [row["id"] for row in rows] == [sample.get_id(story_index) for story_index in errors]
    assert {(row["outcome"], row["alarm"]) for row in rows} == {("miss", 0), ("false alarm", 1)}
    assert sum(row["cost_share"] for row in rows) == pytest.approx(evaluation.curve.find_point(0.7).cost)
    assert rows[0]["nearest_id"] == sample.get_id(evaluation.scores.neighbours[errors[0], 0])


def test_empty_story_list_writes_only_header(tmp_path, sample):
    export_story_list(
        tmp_path / "out.csv", RunEvaluation(sample, run_detector(sample).scores), 1, np.arange(0), Review()
    )
    assert (tmp_path / "out.csv").read_text(encoding="utf-8-sig").startswith("id,time,title,novelty,")
    assert read_csv_rows(tmp_path / "out.csv") == []


def test_multi_batch_csv_has_one_header(tmp_path):
    export_stream(tmp_path / "out.csv", make_stream(["word"] * 4500), Review())
    assert len(read_csv_rows(tmp_path / "out.csv")) == 4500


def test_cancelled_or_unsupported_export_writes_no_file(tmp_path):
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        export_stream(tmp_path / "out.csv", make_edge_case_stream(), Review(), progress)
    with pytest.raises(InputError, match=r"must end in \.csv or \.jsonl"):
        export_stream(tmp_path / "out.xlsx", make_edge_case_stream(), Review())
    assert not list(tmp_path.iterdir())
