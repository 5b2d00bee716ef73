"""Incoming batches: stories that an update stores in a workspace file while a window owns it.

Every reader appends them to the stream. The owner deletes them once it has stored them in its own records.
"""

import base64
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nedviewer.readers.deduplication import Deduplicator
from nedviewer.stream.stream import Stream
from nedviewer.workspace.chunks import Arrays
from nedviewer.workspace.database import INCOMING_KIND, RecordKey, WorkspaceDatabase
from nedviewer.workspace.serialization import Records, pack_labels, pack_stories, select_records, unpack_stream
from nedviewer.workspace.workspace import Workspace

_BATCH_STORY_COUNT = 1000


@dataclass(frozen=True, eq=False)
class IncomingBatch:
    """The stories of the record `key`, which were appended to a stream of `start` stories."""

    key: RecordKey
    start: int
    stream: Stream


def serialize_incoming(stream: Stream, start: int, stored_keys: Iterable[RecordKey]) -> dict[RecordKey, Any]:
    """Return the records of the stories of `stream` from index `start`, numbered after `stored_keys`.

    The arrays are inline, because the owner deletes any chunk that its own records do not reference.
    """
    # The clock keeps a number from being reused after the owner has deleted its record.
    first_number = max(time.time_ns(), *(number + 1 for _, number in stored_keys), 0)
    records = {}
    for number, batch_start in enumerate(range(start, len(stream), _BATCH_STORY_COUNT), first_number):
        batch = stream.take_stories(np.arange(batch_start, min(batch_start + _BATCH_STORY_COUNT, len(stream))))
        records[INCOMING_KIND, number] = {
            "start": batch_start,
            "stories": _encode_arrays(pack_stories(batch, slice(None))),
            "events": _encode_arrays(pack_labels(batch.events.drop_unused_names())),
            "categories": _encode_arrays(pack_labels(batch.categories.drop_unused_names())),
        }
    return records


def deserialize_incoming(records: Records) -> list[IncomingBatch]:
    """Return the incoming batches in `records`, oldest first."""
    batches = []
    for number, body in sorted(select_records(records, INCOMING_KIND).items()):
        stories, events, categories = (_decode_arrays(body[name]) for name in ("stories", "events", "categories"))
        stream = unpack_stream("", [stories], events, categories)
        batches.append(IncomingBatch((INCOMING_KIND, number), int(body["start"]), stream))
    return batches


def select_missing_stories(stream: Stream, batch: Stream, start: int) -> Stream:
    """Return the stories of `batch` that `stream` lacks, given that its first `start` stories lack them all."""
    if start == len(stream):
        return batch
    return Deduplicator(stream).add_batch(batch, has_row_number_ids=False).new_stream


def merge_incoming(stream: Stream, batches: Iterable[IncomingBatch]) -> Stream:
    """Return the stories of `batches` that `stream` lacks, in order."""
    new_stream = Stream.create_empty(stream.name)
    for batch in batches:
        missing_stream = select_missing_stories(stream, batch.stream, batch.start)
        stream, new_stream = stream.concatenate(missing_stream), new_stream.concatenate(missing_stream)
    return new_stream


def append_incoming(workspace: Workspace, records: Records) -> Workspace:
    """Return `workspace`, which was loaded from `records`, with the stories of their incoming batches appended."""
    new_stream = merge_incoming(workspace.stream, deserialize_incoming(records))
    return workspace.append_stories(new_stream) if len(new_stream) else workspace


class IncomingQueue:
    """Passes the incoming batches of an open file from the autosave thread to the thread that appends stories."""

    def __init__(self) -> None:
        self._pending_batches: list[IncomingBatch] = []
        self._story_count_by_key: dict[RecordKey, int] = {}
        """For each merged batch, the length of the stream that includes it."""
        self._lock = threading.Lock()

    def mark_merged(self, keys: Iterable[RecordKey], story_count: int) -> None:
        """Record that the first `story_count` stories include the batches with `keys`."""
        self._story_count_by_key |= dict.fromkeys(keys, story_count)

    def pop_stories(self, stream: Stream) -> Stream:
        """Return the pending stories that `stream` lacks. The caller must append them to it."""
        with self._lock:
            new_stream = merge_incoming(stream, self._pending_batches)
            self.mark_merged((batch.key for batch in self._pending_batches), len(stream) + len(new_stream))
            self._pending_batches = []
        return new_stream

    def synchronize(self, database: WorkspaceDatabase, stored_story_count: int) -> None:
        """Delete from `database` the batches within its `stored_story_count` stories, and queue its new batches."""
        with self._lock:
            known_keys = {*self._story_count_by_key, *(batch.key for batch in self._pending_batches)}
            stored_keys = [key for key, count in self._story_count_by_key.items() if count <= stored_story_count]
        database.write_shared_records(dict.fromkeys(stored_keys))
        new_keys = [key for key in database.read_incoming_keys() if key not in known_keys]
        batches = deserialize_incoming(database.read_shared_records(new_keys)) if new_keys else []
        with self._lock:
            self._pending_batches += batches
            for key in stored_keys:
                del self._story_count_by_key[key]


def _encode_arrays(arrays: Arrays) -> dict[str, list[str]]:
    return {name: [array.dtype.str, base64.b64encode(array.tobytes()).decode()] for name, array in arrays.items()}


def _decode_arrays(encoded: dict[str, list[str]]) -> Arrays:
    return {name: np.frombuffer(base64.b64decode(data), dtype) for name, (dtype, data) in encoded.items()}
