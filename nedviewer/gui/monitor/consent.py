"""Asks before an opened workspace's sources are polled."""

import hashlib
from typing import cast

from PySide6.QtCore import QObject

from nedviewer.gui.monitor.follower import Follower
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.notices import Notification
from nedviewer.readers.live.multiplexer import format_stream_name
from nedviewer.support.formatting import pluralize


class SourceConsent(QObject):
    """Remembers the answer for each file and source in the preferences, since a workspace may be someone else's."""

    def __init__(self, context: FeatureContext, follower: Follower) -> None:
        super().__init__(context)
        self._context, self._follower = context, follower
        self._prompt: Notification | None = None
        context.state.stream_replaced.connect(self._resume_approved_sources)
        follower.followed_changed.connect(self._store_approvals)

    def prompt_for_sources(self, prefix: str = "") -> None:
        """Offer to poll the saved sources that are not followed, if any, in a notification starting with `prefix`."""
        self._dismiss_prompt()
        follower = self._follower
        if locations := [key for key in follower.sources.locations if key not in follower.followed_locations]:
            question = (
                f"Follow this workspace's {pluralize(len(locations), 'source')} ({format_stream_name(locations)})?"
            )
            self._prompt = self._context.show_notification(
                f"{prefix} {question}".strip(), ("Follow", lambda: follower.resume_sources(locations))
            )

    @property
    def _preference_key(self) -> str | None:
        path = self._context.files.workspace_path
        return f"approved_sources/{_compute_digest(str(path.resolve()))}" if path else None

    def _resume_approved_sources(self) -> None:
        if (key := self._preference_key) and not self._follower.followed_locations:
            digests = set(cast(list[str], self._context.preferences.value(key, [], list)))
            locations = self._follower.sources.locations
            if approved := [location for location in locations if _compute_digest(location) in digests]:
                self._follower.resume_sources(approved)
        self.prompt_for_sources()

    def _store_approvals(self) -> None:
        self._dismiss_prompt()
        if (key := self._preference_key) and not self._follower.is_new_stream:
            self._context.preferences.setValue(key, sorted(map(_compute_digest, self._follower.followed_locations)))

    def _dismiss_prompt(self) -> None:
        if self._prompt:
            self._context.notifications.remove_notification(self._prompt)
        self._prompt = None


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
