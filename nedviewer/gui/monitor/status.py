"""The top bar's summary of the live sources."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.monitor.follower import Follower
from nedviewer.gui.widgets.buttons import create_button, create_icon_button
from nedviewer.gui.widgets.labels import ElidedLabel, format_tooltip, set_role
from nedviewer.gui.widgets.layout import create_row

_MAX_NAME_LENGTH = 16
_MAX_TOOLTIP_LINES = 10


class FollowStatus(QWidget):
    """The name, story count and failures of the sources of `follower`. Its link calls `show_sources`."""

    def __init__(self, follower: Follower, show_sources: Callable[[], object]) -> None:
        super().__init__()
        self._follower = follower
        self.label = ElidedLabel(role="muted")
        self._stop_button = create_icon_button("stop", "Stop following", follower.stop_following)
        list_button = create_button("Sources", show_sources, "link", "List each source's state and last error")
        self.setLayout(create_row(self.label, self._stop_button, list_button, spacing=2))
        follower.changed.connect(self._update_label)
        self.hide()

    def _update_label(self) -> None:
        follower, name = self._follower, self._follower.name
        self.setVisible(bool(follower.sources))
        self._stop_button.setVisible(bool(name))
        errors = [
            status.current_error
            for location, status in follower.statuses.items()
            if status.current_error and location in follower.followed_locations
        ]
        detail = format_story_count(follower.story_count) if follower.story_count else "waiting"
        if (source_count := len(follower.followed_locations)) > 1:  # Kept short, since the menus share the row.
            text = f"● {source_count:,} followed · {f'{len(errors):,} failing' if errors else detail}"
        else:
            short_name = name if len(name) <= _MAX_NAME_LENGTH else f"{name[:_MAX_NAME_LENGTH]}…"
            text = f"● Following {short_name} · {'retrying' if errors else detail}"
        self.label.setText(text if name else "Paused")
        self.label.setToolTip(format_tooltip("\n".join(errors[:_MAX_TOOLTIP_LINES]) or name))
        set_role(self.label, "error" if errors else "muted")
