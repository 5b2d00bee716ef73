"""Conversion of the API's story, score and weighting arguments."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from nedviewer.evaluation.trials import Weighting
from nedviewer.monitor.history import find_settings_history
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import convert_frame_to_stream, convert_frame_to_table, read_stream
from nedviewer.readers.scores import extract_novelty, read_novelty
from nedviewer.runs.selection import DetectorSelection
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats
from nedviewer.support.errors import InputError, OptionError
from nedviewer.workspace.reader import get_workspace_path, is_workspace, read_workspace
from nedviewer.workspace.workspace import Workspace

type FilePath = str | os.PathLike[str]
type StoriesLike = pd.DataFrame | FilePath | Sequence[FilePath]
type HistoryLike = StoriesLike | Literal[False] | None
type ScoresLike = pd.DataFrame | pd.Series | FilePath


class InputNotice(UserWarning):
    """A warning about the input, such as a skipped row or an inferred column."""


def load_stream(stories: StoriesLike, keywords: dict[str, Any], *, is_strict: bool = False) -> Stream:
    """Return the stream of `stories`, removing the read options from `keywords`.

    If `is_strict`, any remaining keyword raises `TypeError`.
    """
    loaded = _load_input(stories, keywords)
    reject_unknown_options(keywords if is_strict else ())
    return loaded.corrected_stream if isinstance(loaded, Workspace) else loaded


def load_workspace(stories: StoriesLike, keywords: dict[str, Any]) -> Workspace:
    """Return `stories` as a workspace, with any stored runs and review, removing the read options from `keywords`."""
    loaded = _load_input(stories, keywords)
    return loaded if isinstance(loaded, Workspace) else Workspace.from_stream(loaded)


def resolve_history_paths(history: HistoryLike, selection: DetectorSelection, stories: StoriesLike = ()) -> list[Path]:
    """Return the paths in `history`, or if it is None, the history that the settings of `selection` give `stories`."""
    if history is None:
        return list(filter(None, [find_settings_history(selection, _to_paths(stories))]))
    return [] if history is False else _to_paths(history)


def load_history(
    history: HistoryLike, selection: DetectorSelection, keywords: dict[str, Any], stories: StoriesLike = ()
) -> Workspace | None:
    """Return `history` as a workspace, or None if it is False. If it is None, `selection` names that of `stories`.

    Stories that are not in a workspace are read with the read options in `keywords`, except for `labels`.
    """
    paths = resolve_history_paths(history, selection, stories)
    if history is None or history is False:
        return read_workspace(paths[0]) if paths else None
    if len(paths) == 1 and is_workspace(paths[0]):
        return read_workspace(paths[0])
    return load_workspace(history, keywords | {"labels": None})


def emit_notice(message: str) -> None:
    """Emit `message` as an `InputNotice`, attributed to the first caller outside this package."""
    warnings.warn(message, InputNotice, skip_file_prefixes=(f"{Path(__file__).parents[1]}{os.sep}",))


def list_input_paths(stories: StoriesLike, keywords: dict[str, Any]) -> list[Path]:
    """Return the paths in `stories` and `keywords` that no output may overwrite.

    Call this before `load_stream`, which removes `labels` from `keywords`.
    """
    labels_path = ReadOptions.pop_from(dict(keywords)).labels
    return [path.resolve() for path in (*_to_paths(stories), labels_path) if path]


def _to_paths(stories: StoriesLike) -> list[Path]:
    if isinstance(stories, pd.DataFrame):
        return []
    return [Path(path) for path in ([stories] if isinstance(stories, str | os.PathLike) else stories)]


def _load_input(stories: StoriesLike, keywords: dict[str, Any]) -> Stream | Workspace:
    read_options, paths = ReadOptions.pop_from(keywords), _to_paths(stories)
    if path := get_workspace_path(paths, read_options):
        return read_workspace(path)
    if isinstance(stories, pd.DataFrame):
        stream = convert_frame_to_stream(stories, read_options)
    elif paths:
        stream = read_stream(paths, read_options)
    else:
        raise InputError("the list of files is empty; expected at least one")
    for message in stream.warnings:
        emit_notice(message)
    return stream


def reject_unknown_options(names: Iterable[str]) -> None:
    """Raise `TypeError` for the first of `names`, if there is one."""
    for name in names:
        raise TypeError(f"unexpected keyword argument {name!r}")


def load_novelty(scores: ScoresLike, stream: Stream) -> Floats:
    """Return the novelty of each story of `stream`, shape (story_count,).

    `scores` is a table or file with `id` and `novelty` columns, or a Series indexed by id.
    """
    if isinstance(scores, pd.Series):
        scores = scores.rename("novelty").rename_axis("id").reset_index()
    if isinstance(scores, pd.DataFrame):
        return extract_novelty(convert_frame_to_table(scores, "scores"), stream)
    return read_novelty(Path(scores), stream)


def parse_weighting(name: str) -> Weighting:
    """Return the weighting called `name`, ignoring case, or raise `OptionError`."""
    try:
        return Weighting(str(name).lower())
    except ValueError:
        raise OptionError(f"the weighting must be topic or story, not {name!r}") from None
