"""Registers the commands for sources and the watchlist, the follow status and the alerts."""

from functools import partial
from typing import cast

from nedviewer.gui.monitor.alerter import Alerter
from nedviewer.gui.monitor.consent import SourceConsent
from nedviewer.gui.monitor.follow_dialog import FollowDialog
from nedviewer.gui.monitor.follower import Follower
from nedviewer.gui.monitor.shared_sync import SharedStateSync
from nedviewer.gui.monitor.sources_dialog import SourcesDialog
from nedviewer.gui.monitor.status import FollowStatus
from nedviewer.gui.monitor.watchlist_dialog import WatchlistDialog
from nedviewer.gui.services.context import FeatureContext

_RELEASED_SOURCES_KEY = "followed"  # Where 0.1.0 stored the last sources. They are offered once.


def install(context: FeatureContext) -> None:
    """Add live sources, the watchlist and alerts to `context`."""
    # In this order, since each of them handles `stream_replaced` with the results of those before it.
    sync = SharedStateSync(context)
    follower = Follower(context)
    consent = SourceConsent(context, follower)
    alerter = Alerter(context, sync.read_backlog_ids)
    follower.backlog_received.connect(alerter.set_backlog)
    follower.changed.connect(context.commands.update_actions)
    sync.sources_changed.connect(follower.restart_pipeline)
    sync.sources_changed.connect(consent.prompt_for_sources)

    def prompt_for_source(append: bool) -> None:
        locations = cast(list[str], context.preferences.value(_RELEASED_SOURCES_KEY, [], list))
        dialog = FollowDialog(context, follower, locations, append and follower.can_append)
        dialog.accepted.connect(lambda: context.preferences.remove(_RELEASED_SOURCES_KEY))
        dialog.open()

    def show_sources() -> None:
        dialogs = [dialog for dialog in context.root_widget.findChildren(SourcesDialog) if dialog.isVisible()]
        dialog = dialogs[0] if dialogs else SourcesDialog(context, follower, consent, partial(prompt_for_source, True))
        dialog.show()
        dialog.raise_()

    def edit_watchlist() -> None:
        WatchlistDialog(context).open()

    def follow_live() -> None:
        prompt_for_source(bool(follower.sources) or context.state.workspace.source_path is None)

    context.marks.watchlist_editor_requested.connect(edit_watchlist)
    context.add_bar("status", FollowStatus(follower, show_sources))
    add_command = partial(context.commands.add_command, "File", group=6)
    add_command("Follow live…", follow_live, "follow")
    add_command("Stop following", follower.stop_following, enabled=lambda: follower.name)
    add_command("Sources…", show_sources)
    add_command("Watchlist…", edit_watchlist, enabled=lambda: context.state.is_open)
