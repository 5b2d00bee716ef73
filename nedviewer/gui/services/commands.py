"""The menu bar's command registry."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from nedviewer.gui.widgets.shortcuts import SHORTCUTS

INSPECT_PAGE, EVENTS_PAGE = "Inspect", "Events"
_MENU_TITLES = {
    "File": "&File",
    "Edit": "&Edit",
    "Run": "&Run",
    "Review": "Re&view",
    "Events": "Eve&nts",
    "View": "Vie&w",
    "Help": "&Help",
}


@dataclass(frozen=True)
class _CommandConditions:
    enabled: Callable[[], object] | None
    checked: Callable[[], bool] | None
    pages: Collection[str] | None  # None for every page


class CommandRegistry(QObject):
    """The menus of `menu_bar`. A menu's commands are in groups, numbered from 0 to 99, with separators between them.

    A command with a single-key shortcut is enabled only while `get_current_page` returns one of its pages.
    """

    def __init__(self, menu_bar: QMenuBar, get_current_page: Callable[[], str]) -> None:
        super().__init__(menu_bar)
        self._get_current_page = get_current_page
        self._conditions: dict[QAction, _CommandConditions] = {}
        self._separators: dict[str, dict[int, QAction]] = {name: {} for name in _MENU_TITLES}
        self.menus = {name: menu_bar.addMenu(title) for name, title in _MENU_TITLES.items()}
        for menu in self.menus.values():
            menu.menuAction().setVisible(False)
            menu.aboutToShow.connect(self.update_actions)

    @property
    def actions(self) -> list[QAction]:
        return list(self._conditions)

    def add_command(
        self,
        menu: str | QMenu,
        text: str,
        handler: Callable[[], object],
        shortcut: str = "",
        *,
        group: int = 50,
        pages: Collection[str] = (INSPECT_PAGE,),
        enabled: Callable[[], object] | None = None,
        checked: Callable[[], bool] | None = None,
    ) -> QAction:
        """Add an action with `text` that calls `handler` to `group` of `menu`, and return it.

        `shortcut` is a key of `SHORTCUTS`; a single key works only on `pages`.
        The predicates `enabled` and `checked` are called often, and must be fast.
        """
        action = QAction(text, self, checkable=checked is not None)
        keys = SHORTCUTS[shortcut] if shortcut else ""
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: self._execute_command(action, handler))
        is_single_key = len(keys.removeprefix("Shift+")) == 1
        self._conditions[action] = _CommandConditions(enabled, checked, pages if is_single_key else None)
        if isinstance(menu, str):
            self.menus[menu].insertAction(self._ensure_separator(menu, group), action)
        else:
            menu.addAction(action)
        return action

    def add_submenu(self, menu: str, title: str, *, group: int = 50) -> QMenu:
        """Add a submenu with `title` to `group` of `menu`, and return it."""
        submenu = QMenu(title, self.menus[menu])
        self.menus[menu].insertMenu(self._ensure_separator(menu, group), submenu)
        return submenu

    def update_actions(self) -> None:
        """Evaluate every action's predicates. It is called after each command and state change."""
        for action, conditions in self._conditions.items():
            action.setEnabled(self._is_enabled(conditions))
            if conditions.checked:
                action.setChecked(conditions.checked())

    def _is_enabled(self, conditions: _CommandConditions) -> bool:
        if conditions.pages is not None and self._get_current_page() not in conditions.pages:
            return False
        return conditions.enabled is None or bool(conditions.enabled())

    def _execute_command(self, action: QAction, handler: Callable[[], object]) -> None:
        if self._is_enabled(self._conditions[action]):
            handler()
        self.update_actions()

    def _ensure_separator(self, name: str, group: int) -> QAction:
        """Return the separator that ends `group` in menu `name`, creating it if needed. Qt hides a trailing one."""
        menu, separators = self.menus[name], self._separators[name]
        menu.menuAction().setVisible(True)
        if group not in separators:
            earlier_groups = [number for number in separators if number < group]
            index = menu.actions().index(separators[max(earlier_groups)]) + 1 if earlier_groups else 0
            following_actions = menu.actions()[index:]
            separators[group] = menu.insertSeparator(following_actions[0]) if following_actions else menu.addSeparator()
        return separators[group]
