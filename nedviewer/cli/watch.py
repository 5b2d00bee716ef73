"""The `watch` command."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
import pyarrow.compute as pc

from nedviewer.cli.workspace_lists import load_or_create_workspace, print_table
from nedviewer.monitor.shared import SharedRecords, SharedState
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import OptionError


@click.command("watch")
@click.argument("workspace_path", type=click.Path(path_type=Path), metavar="WORKSPACE")
@click.option("--term", "terms", multiple=True, metavar="TEXT", help="A word or phrase. A final * matches any ending.")
@click.option("--source", "sources", multiple=True, metavar="NAME", help="A value of the stories' source column.")
@click.option("--event", "story_ids", multiple=True, metavar="ID", help="The id of an event's story, such as first_id.")
@click.option("--remove", is_flag=True, help="Remove the given entries instead of adding them.")
def command(
    workspace_path: Path, terms: tuple[str, ...], sources: tuple[str, ...], story_ids: tuple[str, ...], remove: bool
) -> None:
    """List or edit a workspace's watchlist, as CSV. Each option can be repeated.

    An event is watched if any of its stories matches. Its growth raises an alert in `update` and in the window.
    """
    workspace = load_or_create_workspace(workspace_path, may_create=bool(terms or sources) and not remove)
    stream = workspace.stream
    story_indices = {_find_story(stream, story_id) for story_id in story_ids}

    def edit_entries(entries: tuple[str, ...], changes: tuple[str, ...]) -> list[str]:
        if not remove:
            return [*entries, *changes]
        remaining = {entry.casefold(): entry for entry in entries}
        for change in changes:
            if remaining.pop(" ".join(change.split()).casefold(), None) is None:
                raise OptionError(f"--remove: {change!r} is not on the watchlist")
        return list(remaining.values())

    def edit_watchlist(state: SharedState) -> SharedState:
        watchlist, indices = state.watchlist, set(state.watchlist.story_indices)
        if remove and (unlisted := story_indices - indices):
            raise OptionError(f"--remove: {stream.get_id(min(unlisted))!r} is not on the watchlist")
        edited = watchlist.replace_entries(
            edit_entries(watchlist.terms, terms),
            edit_entries(watchlist.sources, sources),
            indices - story_indices if remove else indices | story_indices,
        )
        return replace(state, watchlist=edited) if terms or sources or story_ids else state

    with closing(SharedRecords(workspace_path)) as records:
        watchlist = records.edit_state(workspace, edit_watchlist).watchlist
    rows = [("term", term, "") for term in watchlist.terms] + [("source", name, "") for name in watchlist.sources]
    rows += [
        ("event", stream.get_id(index), stream.stories.get_headline(index))
        for index in watchlist.story_indices
        if index < len(stream)
    ]
    print_table(("kind", "value", "title"), rows)


def _find_story(stream: Stream, story_id: str) -> int:
    if (story_index := pc.index(stream.ids, story_id).as_py()) < 0:
        raise OptionError(f"--event: no story has the id {story_id!r}; expected an event's first_id")
    return int(story_index)
