"""Story and score tables, exported as CSV or as lossless JSON Lines."""

import codecs
import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.export.csv_writer import write_csv
from nedviewer.readers.cells import to_text_column
from nedviewer.review.review import Review
from nedviewer.runs.run import Run
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stream, rename_reserved_columns
from nedviewer.support.arrays import Ints, Times
from nedviewer.support.errors import WriteError
from nedviewer.support.files import atomic_output
from nedviewer.support.progress import Progress

type Columns = dict[str, Any]
_BATCH_SIZE = 2000
_COMPUTED_COLUMN_NAMES = (
    *("original_event", "verdict", "note"),
    *("novelty", "alarm", "outcome", "cost_share", "nearest_id", "similarity"),
)


def export_stream(path: Path, stream: Stream, review: Review, progress: Progress | None = None) -> None:
    """Write every story of `stream` to `path`, with the corrections, verdicts and notes of `review`.

    `stream` has its original labels. The suffix of `path` selects the format, and `progress` can cancel the write.
    """
    story_indices = np.arange(len(stream))
    corrected = build_story_columns(review.apply_corrections(stream), story_indices)
    original = {"original_event": _build_label_column(stream.events)} if review.has_corrections else {}
    columns = corrected | original | _build_review_columns(review, story_indices)
    write_table(path, columns | build_extra_columns(stream), progress or Progress())


def export_story_list(
    path: Path,
    evaluation: RunEvaluation,
    threshold: float,
    story_indices: Ints,
    review: Review,
    progress: Progress | None = None,
) -> None:
    """Write the stories at `story_indices` to `path`, in that order.

    Rows have the scores of `evaluation`, the outcomes at `threshold`, and the verdicts and notes of `review`. The
    suffix of `path` selects the format, and `progress` can cancel the write.
    """
    subset = evaluation.stream.take_stories(story_indices)
    story_fields = build_story_columns(subset, np.arange(len(subset))) | build_extra_columns(subset)
    leading = {name: story_fields[name] for name in ("id", "time", "title")}
    score_fields = _build_score_columns(evaluation, threshold, story_indices)
    write_table(
        path,
        leading | score_fields | _build_review_columns(review, story_indices) | story_fields,
        progress or Progress(),
    )


def format_iso_times(times: Times) -> pa.Array:
    """Return `times` as ISO 8601 UTC strings, in seconds unless any has a fraction. NaT becomes null."""
    is_missing = np.isnat(times)
    is_integer_seconds = (is_missing | (times == times.astype("datetime64[s]"))).all()
    return pa.array(np.datetime_as_string(times, "s" if is_integer_seconds else "us", "UTC"), mask=is_missing)


def build_story_columns(stream: Stream, story_indices: Ints) -> Columns:
    """Return the input columns of `stream`, by output name, for the stories at `story_indices`."""
    subset = stream.take_stories(story_indices)
    return {
        "id": subset.ids,
        "time": format_iso_times(subset.stories.times),
        "title": subset.stories.titles,
        "event": _build_label_column(subset.events),
        "category": _build_label_column(subset.categories),
        "source": subset.sources,
        "text": subset.stories.texts,
    }


def build_extra_columns(stream: Stream) -> Columns:
    """Return the extra columns of `stream`, renamed where they clash with a review or score column."""
    return rename_reserved_columns(stream.extra_columns, _COMPUTED_COLUMN_NAMES)


def _build_score_columns(evaluation: RunEvaluation, threshold: float, story_indices: Ints) -> Columns:
    scores, outcomes = evaluation.scores, evaluation.compute_outcomes(threshold)[story_indices]
    novelty, nearest = scores.novelty[story_indices], scores.neighbours[story_indices, 0]
    is_error = np.isin(outcomes, [Outcome.MISS, Outcome.FALSE_ALARM])
    return {
        "novelty": pa.array(novelty, mask=(novelty == NO_SCORE) & ~scores.is_evaluated[story_indices]),
        "alarm": (novelty >= threshold).astype(np.int8),
        "outcome": pa.array([outcome.label for outcome in Outcome]).take(outcomes),
        "cost_share": evaluation.error_costs[story_indices] * is_error,
        "nearest_id": evaluation.stream.ids.take(pa.array(nearest, mask=nearest < 0)),
        "similarity": pa.array(scores.similarities[story_indices, 0], mask=nearest < 0),
    }


def _build_review_columns(review: Review, story_indices: Ints) -> Columns:
    if not review.story_reviews:
        return {}
    reviews = [review[story_index] for story_index in story_indices.tolist()]
    return {
        "verdict": pa.array([story_review.verdict.label for story_review in reviews], pa.string()),
        "note": pa.array([story_review.note for story_review in reviews], pa.string()),
    }


def _build_label_column(labels: Labels) -> pa.Array:
    """Return a name or null per story, or a list per story if any has several `labels`."""
    names = pa.array(labels.names, pa.large_string()).take(labels.codes)
    if np.diff(labels.offsets).max(initial=0) > 1:
        return pa.LargeListArray.from_arrays(labels.offsets, names)
    return names.take(pa.array(labels.offsets[:-1], mask=~labels.is_labelled))


def write_table(path: Path, columns: Columns, progress: Progress) -> None:
    """Write `columns` to `path` as CSV or JSON Lines, according to its suffix. `progress` can cancel the write."""
    write_batch = {".csv": _write_csv, ".jsonl": _write_json_lines}.get(path.suffix.lower())
    if write_batch is None:
        raise WriteError(f"{path}: the name must end in .csv or .jsonl, not {path.suffix!r}")
    table = pa.table(columns)
    with atomic_output(path) as temporary_path, temporary_path.open("wb") as file:
        for start in range(0, max(len(table), 1), _BATCH_SIZE):
            progress.report(start / max(len(table), 1))
            write_batch(table.slice(start, _BATCH_SIZE), file)


def _write_csv(rows: pa.Table, file: BinaryIO) -> None:
    is_first_batch = file.tell() == 0
    if is_first_batch:
        file.write(codecs.BOM_UTF8)  # Excel needs the BOM to decode non-ASCII text.
    columns = {
        name: to_text_column(cells) if pa.types.is_large_list(cells.type) else cells
        for name, cells in zip(rows.column_names, rows.columns, strict=True)
    }
    write_csv(columns, file, include_header=is_first_batch)


def _write_json_lines(rows: pa.Table, file: BinaryIO) -> None:
    for row in rows.to_pylist():
        line = json.dumps(row, ensure_ascii=False)
        # Some readers treat these characters as line terminators.
        for separator in "\x85\u2028\u2029":
            line = line.replace(separator, json.dumps(separator)[1:-1])
        file.write(f"{line}\n".encode())


def build_detection_columns(stream: Stream, run: Run, threshold: float | None, start: int = 0) -> Columns:
    """Return the `detect` columns for the stories of `stream` that `run` has scored, from index `start`.

    The `alarm` column requires a `threshold`. The set of columns never depends on the stories.
    """
    rows = slice(start, min(len(run.scores), len(stream)))
    scores = run.scores[rows]
    nearest = scores.neighbours[:, 0]
    columns = {
        "id": stream.ids[rows],
        "time": stream.stories.times[rows],
        "novelty": scores.novelty,
        "nearest_id": stream.ids.take(pa.array(nearest, mask=nearest < 0)),
        "similarity": pa.array(scores.similarities[:, 0], mask=nearest < 0),
        "title": stream.stories.titles[rows],
    }
    if threshold is not None:
        columns["alarm"] = scores.novelty >= threshold
    if run.settings.excludes_stories:
        columns["scored"] = scores.is_evaluated
    return columns


def write_detections(
    file: BinaryIO, stream: Stream, run: Run, threshold: float | None, start: int = 0, *, include_header: bool = True
) -> None:
    """Write `build_detection_columns(stream, run, threshold, start)` to `file` as CSV.

    The column names come first if `include_header`.
    """
    columns = build_detection_columns(stream, run, threshold, start)
    columns["time"] = format_iso_times(columns["time"])
    columns |= {name: columns[name].astype(np.int8) for name in ("alarm", "scored") if name in columns}
    write_csv(columns, file, include_header=include_header)
