"""Playback of a run in stream order."""

import time

from PySide6.QtCore import QObject, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QSlider

from nedviewer.gui.model import formatting
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.buttons import create_icon_button
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label, set_accessible_name, set_role
from nedviewer.gui.widgets.layout import create_row
from nedviewer.gui.widgets.theme import get_theme

_SPEEDS = (1, 2, 5, 20, 100, 1000, 10_000)  # stories per second
_TICK_MS = 50


class ReplayController(QObject):
    """Advances the replay position of `state` at `speed` stories per second, independently of the frame rate."""

    changed = Signal()

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self.speed = 5
        self._fractional_stories = 0.0
        self._last_tick_time = 0.0
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._on_tick)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    @property
    def story_count(self) -> int:
        return len(self._state.run.scores) if self._state.run else 0

    def toggle_replay(self) -> None:
        """End the replay, or start one at the user-selected story, or else at the first story."""
        self.pause_playback()
        state = self._state
        start_index = state.selection.story_index if state.selection.is_user_selected else None
        state.set_replay_position((start_index or 0) + 1 if state.replay_position is None else None)

    def toggle_playback(self) -> None:
        """Pause or start playback. At the end of the run it restarts from the first story."""
        if self.is_playing:
            self.pause_playback()
            return
        if self._state.replay_position is None:
            self.toggle_replay()
        if self._state.replay_position == self.story_count:
            self._state.set_replay_position(1)
        self._state.selection.suggest_story((self._state.replay_position or 1) - 1)
        self._fractional_stories, self._last_tick_time = 0.0, time.monotonic()
        self._timer.start()
        self.changed.emit()

    def pause_playback(self) -> None:
        """Stop advancing the replay position."""
        self._timer.stop()
        self.changed.emit()

    def step_by(self, story_count: int) -> None:
        """Pause, and move the replay position by `story_count`, which may be negative."""
        self.pause_playback()
        if self._state.replay_position is not None:
            self._state.set_replay_position(self._state.replay_position + story_count)

    def set_speed(self, speed: int) -> None:
        """Set the playback `speed`, in stories per second."""
        self.speed = speed

    def _on_tick(self) -> None:
        position, now = self._state.replay_position, time.monotonic()
        if position is None or position >= self.story_count or self._state.selection.is_user_selected:
            self.pause_playback()  # Further playback would replace the user's selection.
            return
        arrived_count, self._fractional_stories = divmod(
            self._fractional_stories + (now - self._last_tick_time) * self.speed, 1
        )
        self._last_tick_time = now
        self._state.set_replay_position(position + int(arrived_count))


class ReplayBar(QFrame):
    """The playback controls of `replay`, visible only during a replay."""

    def __init__(self, state: AppState, replay: ReplayController) -> None:
        super().__init__()
        self._state, self._replay = state, replay
        set_role(self, "notice")
        self.play_button = create_icon_button("play", "Play", replay.toggle_playback)
        back_button = create_icon_button("step-back", "One story back", lambda: replay.step_by(-1))
        forward_button = create_icon_button("step-forward", "One story on", lambda: replay.step_by(1))
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        set_accessible_name(self.scrubber, "Moment of the replay")
        self.scrubber.valueChanged.connect(state.set_replay_position)
        self.scrubber.sliderPressed.connect(replay.pause_playback)
        self.position_label = Label()
        self.speed_combo = ComboBox(
            "Pace", {speed: f"{formatting.format_story_count(speed)} a second" for speed in _SPEEDS}
        )
        self.speed_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.speed_combo.set_value(replay.speed)
        self.speed_combo.value_selected.connect(replay.set_speed)
        close_button = create_icon_button("close", "Leave the replay", replay.toggle_replay)
        button_row = create_row(back_button, self.play_button, forward_button, spacing=0)
        self.setLayout(
            create_row(
                Label("Replay", "strong"),
                button_row,
                self.scrubber,
                self.position_label,
                self.speed_combo,
                close_button,
                spacing=12,
                margin=(12, 4, 6, 4),
                stretch=self.scrubber,
            )
        )
        self.hide()
        for signal in (state.replay_position_changed, state.run_changed, replay.changed):
            signal.connect(self._update_view)
        QTimer.singleShot(0, self, self._update_view)  # A bar that is created during a replay has no parent yet.

    def _update_view(self) -> None:
        position, stream, story_count = self._state.replay_position, self._state.stream, self._replay.story_count
        self.setVisible(position is not None)
        if position is None or stream is None:
            return
        name = "Pause" if self._replay.is_playing else "Play"
        self.play_button.setIcon(get_theme().get_icon(name.lower(), get_theme().colours.accent))
        set_accessible_name(self.play_button, name, name)
        with QSignalBlocker(self.scrubber):
            self.scrubber.setRange(1, story_count)
            self.scrubber.setPageStep(max(story_count // 20, 1))
            self.scrubber.setValue(position)
        timestamp = formatting.format_timestamp(stream.stories.times[position - 1])
        self.position_label.setText(f"{position:,} of {story_count:,}" + (f" · {timestamp}" if timestamp else ""))
        # The label never shrinks, so that the scrubber does not move under the pointer.
        self.position_label.setMinimumWidth(
            max(self.position_label.minimumWidth(), self.position_label.sizeHint().width() + 12)
        )
