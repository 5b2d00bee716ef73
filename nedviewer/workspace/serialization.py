"""Conversion of streams, scores and reviews to and from the arrays and records of a workspace file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nedviewer.detectors.scores import NEIGHBOUR_COUNT, Scores
from nedviewer.events.edits import NO_EDITS, EventEdits
from nedviewer.review.review import UNREVIEWED, Review, StoryReview, Verdict
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import TIME_DTYPE, Stories, Stream, create_blank_column, create_text_column
from nedviewer.support.arrays import Array
from nedviewer.workspace.chunks import Arrays, Manifest
from nedviewer.workspace.database import RecordKey
from nedviewer.workspace.parts import PartData

type Records = Mapping[RecordKey, Any]

HEADER_KEY: RecordKey = ("workspace", 0)
EVENTS_KEY: RecordKey = ("events", 0)
CATEGORIES_KEY: RecordKey = ("categories", 0)
MERGES_KEY: RecordKey = ("merges", 0)
EVENT_EDITS_KEY: RecordKey = ("event edits", 0)
STORIES_KIND = "stories"
RUN_KIND = "run"
COUNTS_KIND = "counts"
REVIEW_KIND = "review"
PART_PREFIX = "part."
_EXTRA_PREFIX = "extra."
_SCORE_KEYS = "novelty", "neighbours", "similarities", "counted"


def pack_stories(stream: Stream, rows: slice) -> Arrays:
    """Return the ids, titles, texts, sources, times and extra columns of the `rows` of `stream`, as numeric arrays."""
    arrays = {
        **_pack_text("ids", stream.ids[rows]),
        **_pack_text("titles", stream.stories.titles[rows]),
        **_pack_text("texts", stream.stories.texts[rows]),
        **_pack_text("sources", stream.sources[rows]),
        "times": stream.stories.times[rows].astype(TIME_DTYPE).view(np.int64),
    }
    for name, column in stream.extra_columns.items():
        arrays |= _pack_text(_EXTRA_PREFIX + name, column[rows])
    return arrays


def pack_labels(labels: Labels) -> Arrays:
    """Return `labels` as numeric arrays."""
    return {**_pack_text("names", create_text_column(labels.names)), "offsets": labels.offsets, "codes": labels.codes}


def pack_scores(scores: Scores) -> Arrays:
    """Return the arrays of `scores` under their stored names."""
    arrays = scores.novelty, scores.neighbours, scores.similarities, scores.is_evaluated
    return dict(zip(_SCORE_KEYS, arrays, strict=True))


def unpack_stream(name: str, blocks: Sequence[Arrays], events: Arrays, categories: Arrays) -> Stream:
    """Return the stream `name` from its packed story `blocks`, `events` and `categories`.

    Raises ValueError if the arrays are inconsistent.
    """
    ids, titles, texts, sources = (
        pa.chunked_array([_unpack_text(column, block) for block in blocks], pa.large_string())
        for column in ("ids", "titles", "texts", "sources")
    )
    times = np.concatenate([np.empty(0, np.int64), *(block["times"] for block in blocks)]).view(TIME_DTYPE)
    labels = _unpack_labels(events), _unpack_labels(categories)
    extra_columns = _unpack_extra_columns(blocks)
    lengths = {len(column) for column in (ids, titles, texts, sources, *labels, *extra_columns.values())}
    _check_condition(lengths == {len(times)}, f"columns have lengths {sorted(lengths)}; expected {len(times)}")
    return Stream(name, ids, Stories(titles, texts, times, sources), *labels, extra_columns=extra_columns)


def _unpack_extra_columns(blocks: Sequence[Arrays]) -> dict[str, pa.ChunkedArray]:
    """A column is blank in the blocks that were written before it first occurred."""
    keys = (key for block in blocks for key in block if key.startswith(_EXTRA_PREFIX) and key.endswith(".utf8"))
    blanks = [create_blank_column(len(block["times"])).chunk(0) for block in blocks]
    return {
        name.removeprefix(_EXTRA_PREFIX): pa.chunked_array(
            [
                _unpack_text(name, block) if f"{name}.utf8" in block else blank
                for block, blank in zip(blocks, blanks, strict=True)
            ]
        )
        for name in dict.fromkeys(key.removesuffix(".utf8") for key in keys)
    }


def pack_part(data: PartData, store_arrays: Callable[[Arrays], Manifest]) -> dict[str, Any]:
    """Return the record body of a part's `data`, whose arrays are passed to `store_arrays`."""
    arrays = {name: value for name, value in data.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in data.items() if name not in arrays}
    return {"values": values, "arrays": store_arrays(arrays)}


def select_part_bodies[T](records: Records, runs: Sequence[T]) -> dict[tuple[str, T | None], Any]:
    """Return the body of each part in `records`, by name and owner: one of `runs`, in stored order, or None."""
    bodies: dict[tuple[str, T | None], Any] = {
        (kind.removeprefix(PART_PREFIX), None): body
        for (kind, _), body in records.items()
        if kind.startswith(PART_PREFIX)
    }
    for run, run_body in zip(runs, select_records(records, RUN_KIND).values(), strict=True):
        bodies |= {(name, run): body for name, body in run_body.get("parts", {}).items()}
    return bodies


def unpack_scores(arrays: Arrays, story_count: int) -> Scores:
    """Return the scores in `arrays`. Raises ValueError if they are invalid for `story_count` stories."""
    scores = Scores(*(arrays[key] for key in _SCORE_KEYS))
    score_count = len(scores)
    _check_condition(score_count <= story_count, f"a run has {score_count} scores; expected at most {story_count}")
    for name, values in arrays.items():
        shape = (score_count, NEIGHBOUR_COUNT) if name in ("neighbours", "similarities") else (score_count,)
        _check_condition(values.shape == shape, f"{name} has shape {values.shape}; expected {shape}")
    _check_condition(np.isfinite(scores.novelty).all(), "novelty must be finite")
    _check_condition(
        ((scores.neighbours >= -1) & (scores.neighbours < score_count)).all(),
        f"neighbours must be from -1 to {score_count - 1}",
    )
    return scores


def _pack_text(name: str, column: pa.ChunkedArray) -> dict[str, Array]:
    text = pa.concat_arrays([pa.array([], pa.large_string()), *column.chunks])
    _, offsets, utf8 = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1)
    return {f"{name}.offsets": starts, f"{name}.utf8": np.frombuffer(utf8, np.uint8, int(starts[-1]))}


def _unpack_text(name: str, arrays: Arrays) -> pa.Array:
    offsets, utf8 = arrays[f"{name}.offsets"], arrays[f"{name}.utf8"]
    text = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(utf8))
    text.validate(full=True)
    return text


def _unpack_labels(arrays: Arrays) -> Labels:
    names, offsets, codes = _unpack_text("names", arrays).to_pylist(), arrays["offsets"], arrays["codes"]
    _check_condition(
        offsets[0] == 0 and offsets[-1] == len(codes) and (np.diff(offsets) >= 0).all(),
        f"label offsets must ascend from 0 to {len(codes)}",
    )
    _check_condition(((codes >= 0) & (codes < len(names))).all(), f"label codes must be from 0 to {len(names) - 1}")
    return Labels(tuple(names), offsets, codes)


def _check_condition(condition: bool | np.bool_, message: str) -> None:
    if not condition:
        raise ValueError(message)


def select_records(records: Records, kind: str) -> dict[int, Any]:
    """Return the bodies of the `records` of `kind`, by number."""
    return {number: body for (record_kind, number), body in records.items() if record_kind == kind}


def iter_manifests(records: Records) -> Iterator[Manifest]:
    """Yield every array manifest in `records`."""
    for key, body in records.items():
        if key[0] == RUN_KIND:
            yield from (body["scores"], body["state"])
            yield from (part["arrays"] for part in body.get("parts", {}).values())
        elif key[0].startswith(PART_PREFIX) or key[0] == COUNTS_KIND:
            yield body["arrays"]
        elif key[0] == STORIES_KIND or key in (EVENTS_KEY, CATEGORIES_KEY):
            yield body


def diff_reviews(before: Review, after: Review) -> dict[RecordKey, Any]:
    """Return the record changes from `before` to `after`, with None for a deleted record."""
    if before is after:
        return {}
    changes: dict[RecordKey, Any] = {
        (REVIEW_KIND, int(story_index)): None if review is None or review == UNREVIEWED else _serialize_review(review)
        for story_index in before.story_reviews.keys() | after.story_reviews.keys()
        if (review := after.story_reviews.get(story_index)) is not before.story_reviews.get(story_index)
    }
    if before.merges != after.merges:
        changes[MERGES_KEY] = dict(after.merges)
    if before.event_edits != after.event_edits:
        changes[EVENT_EDITS_KEY] = after.event_edits.to_json()
    return changes


def _serialize_review(review: StoryReview) -> dict[str, Any]:
    return {"verdict": review.verdict, "note": review.note, "events": review.events, "presumed": review.is_presumed}


def deserialize_review(records: Records) -> Review:
    """Return the review stored in `records`."""
    story_reviews = {
        story_index: StoryReview(
            Verdict(body["verdict"]),
            str(body["note"]),
            None if body["events"] is None else tuple(map(str, body["events"])),
            bool(body["presumed"]),
        )
        for story_index, body in select_records(records, REVIEW_KIND).items()
    }
    return Review(
        story_reviews,
        {event: str(target_event) for event, target_event in records.get(MERGES_KEY, {}).items()},
        EventEdits.from_json(records[EVENT_EDITS_KEY]) if EVENT_EDITS_KEY in records else NO_EDITS,
    )
