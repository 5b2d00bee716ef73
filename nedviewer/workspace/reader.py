"""Loading and validation of workspace files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from nedviewer.detectors.registry import DETECTORS
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Weighting
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.run import Run, RunSnapshot
from nedviewer.runs.settings import MissingPluginSettings, Settings
from nedviewer.support.concurrency import map_parallel
from nedviewer.support.errors import InputError, LimitError, NewerFormatError, OptionError, OptionRef
from nedviewer.support.files import has_sqlite_header
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.stored_counts import CountsBlock, validate_blocks
from nedviewer.workspace.checkpoints import CHECKPOINT
from nedviewer.workspace.chunks import Arrays, Manifest, estimate_max_bytes, load_arrays
from nedviewer.workspace.database import SUFFIX, WorkspaceDatabase, create_corrupt_file_error
from nedviewer.workspace.incoming import append_incoming
from nedviewer.workspace.parts import PARSE_ERRORS, PartEntry
from nedviewer.workspace.serialization import (
    CATEGORIES_KEY,
    COUNTS_KIND,
    EVENTS_KEY,
    HEADER_KEY,
    RUN_KIND,
    STORIES_KIND,
    Records,
    deserialize_review,
    iter_manifests,
    select_part_bodies,
    select_records,
    unpack_scores,
    unpack_stream,
)
from nedviewer.workspace.workspace import Workspace

# Chunks are shared, so a small file could reference one any number of times.
MAX_EXPANSION_RATIO = 200
_MIN_LIMIT_BYTES = 2**30


def is_workspace(path: Path) -> bool:
    """Return whether `path` has the workspace suffix or an SQLite header."""
    return path.suffix.lower() == SUFFIX or has_sqlite_header(path)


def get_workspace_path(paths: Sequence[Path], read_options: ReadOptions) -> Path | None:
    """Return the only item of `paths` if it is a workspace, and otherwise None.

    Raises `OptionError` if it is one and `read_options` has a non-default value.
    """
    if len(paths) != 1 or not is_workspace(paths[0]):
        return None
    if name := next(iter(read_options.get_overrides()), None):
        raise OptionError(t"{paths[0]}: is a workspace, whose stories are already read; leave out {OptionRef(name)}")
    return paths[0]


def read_workspace(path: Path, progress: Progress | None = None) -> Workspace:
    """Return a detached copy of the workspace at `path`, which may be open elsewhere, reporting to `progress`."""
    with closing(WorkspaceDatabase(path)) as database:
        workspace, records = load_workspace(database, progress or Progress())
    with translate_parse_errors(path):
        return append_incoming(workspace, records)


def load_workspace(database: WorkspaceDatabase, progress: Progress) -> tuple[Workspace, Records]:
    """Return the workspace in `database`, without incoming stories, and its raw records, reporting to `progress`."""
    with database.begin_read(), translate_parse_errors(database.path):
        progress.report(0, f"Opening {database.path.name}")
        database.check_integrity()
        records = database.read_records()
        manifests = list(iter_manifests(records))
        max_bytes = max(_MIN_LIMIT_BYTES, MAX_EXPANSION_RATIO * database.path.stat().st_size)
        if estimate_max_bytes(manifests) > max_bytes:
            raise LimitError(f"{database.path}: would unpack to over {MAX_EXPANSION_RATIO} times its size")

        def read_arrays(manifest: Manifest) -> Arrays:
            progress.report(min(progress.fraction + 1 / len(manifests), 1))
            return load_arrays(database, manifest, progress.raise_if_cancelled)

        arrays_by_id = dict(zip(map(id, manifests), map_parallel(read_arrays, manifests), strict=True))
        return _deserialize_workspace(database.path, records, lambda manifest: arrays_by_id[id(manifest)]), records


@contextmanager
def translate_parse_errors(path: Path) -> Iterator[None]:
    """Raise `CorruptFileError` for `path` if a record with a valid checksum has a missing or invalid field."""
    try:
        yield
    except InputError:
        raise
    except PARSE_ERRORS as error:
        raise create_corrupt_file_error(path, repr(error)) from error


def _deserialize_workspace(path: Path, records: Records, read_arrays: Callable[[Manifest], Arrays]) -> Workspace:
    header = records[HEADER_KEY]
    blocks = [read_arrays(block) for block in select_records(records, STORIES_KIND).values()]
    stream = unpack_stream(
        str(header["name"]), blocks, read_arrays(records[EVENTS_KEY]), read_arrays(records[CATEGORIES_KEY])
    )
    stream = replace(stream, arguments=tuple(map(str, header["arguments"])))
    review = deserialize_review(records)
    if min(review.story_reviews, default=0) < 0 or review.max_story_index >= len(stream):
        raise create_corrupt_file_error(path, f"a review names a story outside 0 to {len(stream) - 1}")
    corpus = Corpus.from_stream(stream)
    corpus.stored_counts = tuple(
        CountsBlock(dict(body["tokenizer"]), read_arrays(body["arrays"]))
        for body in select_records(records, COUNTS_KIND).values()
    )
    validate_blocks(corpus.stored_counts, len(stream))
    bodies = {
        _deserialize_run(path, corpus, read_arrays, body): body for body in select_records(records, RUN_KIND).values()
    }
    runs = tuple(bodies)
    workspace = Workspace(
        stream,
        corpus,
        review,
        runs,
        None if header["current"] is None else runs[header["current"]],
        Costs(*(header["costs"][key] for key in ("miss", "false_alarm", "prior"))),
        Weighting(header["weighting"]),
        Path(header["source"]) if header["source"] else None,
        thresholds={run: float(body["threshold"]) for run, body in bodies.items() if body["threshold"] is not None},
        parts={
            key: PartEntry.from_data({**body["values"], **read_arrays(body["arrays"])})
            for key, body in select_part_bodies(records, runs).items()
        },
    )
    for run in runs:
        run.checkpoint = workspace.get_part(CHECKPOINT, run)
    return workspace


def _deserialize_run(
    path: Path, corpus: Corpus, read_arrays: Callable[[Manifest], Arrays], body: dict[str, Any]
) -> Run:
    try:
        settings = Settings.from_stored_values(body["detector"], body["options"])
    except InputError as error:
        if body["detector"] in DETECTORS:
            raise NewerFormatError(t"{path}: the run “{body['name']}” needs a later nedviewer: {error}") from error
        logging.getLogger(__name__).warning(
            "%s: the run “%s” is read-only, since its detector plug-in is unavailable: %s", path, body["name"], error
        )
        settings = MissingPluginSettings(body["detector"], VectorOptions(), dict(body["options"]))
    scores = unpack_scores(read_arrays(body["scores"]), len(corpus))
    snapshot = RunSnapshot(scores, read_arrays(body["state"]), float(body["seconds"]))
    return Run(settings, corpus, snapshot, str(body["name"]))
