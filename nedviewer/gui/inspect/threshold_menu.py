"""The menu of threshold presets."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from nedviewer.evaluation.det import DetCurve, OperatingPoint
from nedviewer.gui.model.state import AppState


class ThresholdPresetMenu(QMenu):
    """Sets the threshold of `state` to the minimum cost, equal error, an error rate or an alarm budget."""

    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__("Set to", parent)
        self._state = state
        self._default_action = self.addAction("Minimum cost", state.reset_threshold)
        self._minimum_action = self.addAction(
            "Minimum cost on the few labels", lambda: self._set_operating_point(lambda curve: curve.minimum)
        )
        self._curve_actions = [
            self.addAction("Equal error", lambda: self._set_operating_point(lambda curve: curve.equal_error)),
            self._add_goal_menu(
                "False-alarm rate",
                "%",
                (0.1, 0.5, 1, 2, 5, 10),
                lambda percent: self._set_operating_point(
                    lambda curve: curve.find_point_at_false_alarm_rate(percent / 100)
                ),
            ).menuAction(),
            self._add_goal_menu(
                "Miss rate",
                "%",
                (5, 10, 20, 30, 50),
                lambda percent: self._set_operating_point(lambda curve: curve.find_point_at_miss_rate(percent / 100)),
            ).menuAction(),
        ]
        self._daily_menu = self._add_goal_menu(
            "Alarm budget", " a day", (1, 2, 5, 10, 20, 50, 100), self._set_daily_alarms
        )
        self._percentage_menu = self._add_goal_menu(
            "Alarm budget", "% of stories", (0.1, 1, 2, 5, 10, 20), self._set_alarm_percentage
        )
        self.aboutToShow.connect(self._update_actions)

    def _add_goal_menu(
        self, title: str, unit: str, presets: Sequence[float], apply_goal: Callable[[float], None]
    ) -> QMenu:
        menu = self.addMenu(title)
        for goal in presets:
            menu.addAction(f"{goal:g}{unit}", partial(apply_goal, goal))
        menu.addSeparator()
        menu.addAction("Other…", partial(self._prompt_for_goal, title, unit.strip(), presets[2], apply_goal))
        return menu

    def _prompt_for_goal(self, title: str, unit: str, default: float, apply_goal: Callable[[float], None]) -> None:
        maximum = 100 if "%" in unit else 1e6
        goal, accepted = QInputDialog.getDouble(self.parentWidget(), title, f"At most ({unit})", default, 0, maximum, 3)
        if accepted:
            apply_goal(goal)

    def _update_actions(self) -> None:
        evaluation = self._state.evaluation
        has_curve, has_dates = bool(evaluation and evaluation.curve), bool(evaluation and evaluation.span_days)
        is_reliable = bool(evaluation and evaluation.has_reliable_minimum)
        has_default = evaluation is not None and evaluation.detector_threshold is not None
        fallback = "Detector's default" if has_default else "Top 5% of scores"
        self._default_action.setText("Minimum cost" if is_reliable else fallback)
        self._minimum_action.setVisible(has_curve and not is_reliable)
        for action in self._curve_actions:
            action.setEnabled(has_curve)
        self._daily_menu.menuAction().setVisible(has_dates)
        self._percentage_menu.menuAction().setVisible(not has_dates)

    def _set_operating_point(self, find_point: Callable[[DetCurve], OperatingPoint]) -> None:
        if (evaluation := self._state.evaluation) and evaluation.curve:
            self._state.set_threshold(find_point(evaluation.curve).threshold)

    def _set_daily_alarms(self, max_count: float) -> None:
        if (evaluation := self._state.evaluation) and evaluation.span_days:
            self._state.set_threshold(evaluation.find_threshold_for_alarms(max_count * evaluation.span_days))

    def _set_alarm_percentage(self, percent: float) -> None:
        if evaluation := self._state.evaluation:
            self._state.set_threshold(evaluation.find_threshold_for_alarms(percent * len(evaluation) / 100))
