"""The `sources` command."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from nedviewer.cli.terminal import log_warning
from nedviewer.cli.workspace_lists import load_or_create_workspace, print_table
from nedviewer.monitor.opml import read_opml, write_opml
from nedviewer.monitor.polling import save_sources
from nedviewer.monitor.shared import SharedRecords, SharedState
from nedviewer.monitor.sources import SourceList, format_location, format_state
from nedviewer.readers.live.status import SourceStatus
from nedviewer.support.errors import OptionError

_COLUMNS = "number", "source", "title", "state", "last_story_time", "last_story", "last_error_time", "last_error"


@click.command("sources")
@click.argument("workspace_path", type=click.Path(path_type=Path), metavar="WORKSPACE")
@click.option("--add", "added", multiple=True, metavar="URL|FILE", help="Save a feed or a growing file. Repeatable.")
@click.option("--remove", "removed", multiple=True, metavar="NUMBER|URL", help="Remove a source. Repeatable.")
@click.option("--import-opml", type=click.Path(path_type=Path), metavar="FILE", help="Save the feeds of this list.")
@click.option("--export-opml", type=click.Path(path_type=Path), metavar="OUT", help="Write the feeds to this list.")
@click.option("--include-private", is_flag=True, help="Also export the URLs that may hold a password or token.")
def command(
    workspace_path: Path,
    added: tuple[str, ...],
    removed: tuple[str, ...],
    import_opml: Path | None,
    export_opml: Path | None,
    include_private: bool,
) -> None:
    """List or edit a workspace's saved sources, which `update` polls. This makes no network request.

    The list is CSV, and shows only a feed's host, since the rest of its URL may hold a token.
    """
    imported, summary = read_opml(import_opml) if import_opml else ({}, "")
    locations = SourceList().add_sources(dict.fromkeys(added, "")).locations

    def edit_sources(state: SharedState) -> SharedState:
        sources = state.sources
        if removed:
            sources = sources.remove_sources([_find_location(sources, name) for name in removed])
        if imported:
            sources = sources.add_sources(imported)
        return save_sources(replace(state, sources=sources), locations)

    workspace = load_or_create_workspace(workspace_path, may_create=bool(added or imported))
    with closing(SharedRecords(workspace_path)) as records:
        state = records.edit_state(workspace, edit_sources)
    if summary:
        log_warning(summary)
    if export_opml:
        log_warning(write_opml(export_opml, state.sources, state.statuses, include_private=include_private))
    print_table(_COLUMNS, [_build_row(state, *item) for item in enumerate(state.sources.locations, 1)])


def _find_location(sources: SourceList, name: str) -> str:
    for number, location in enumerate(sources.locations, 1):
        if name in (str(number), location, format_location(location)) or str(Path(name).absolute()) == location:
            return location
    display_name = "a URL" if "://" in name else repr(name)
    raise OptionError(
        f"--remove: {display_name} is not saved; expected a saved source or its number, up to {len(sources)}"
    )


def _build_row(state: SharedState, number: int, location: str) -> tuple[str, ...]:
    status = state.statuses.get(location, SourceStatus())
    return (
        str(number),
        format_location(location),
        state.sources.get_title(location, state.statuses),
        format_state(status).lower(),
        _format_time(status.last_story_time),
        status.last_story_headline,
        _format_time(status.last_error_time),
        status.last_error.removeprefix(f"{format_location(location)}: "),
    )


def _format_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else ""
