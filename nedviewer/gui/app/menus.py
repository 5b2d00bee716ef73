"""The application-wide menu commands and the Help dialogs."""

from functools import partial
from importlib.metadata import version
from typing import cast, get_args

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QLayout, QMenu, QWidget

from nedviewer.gui.services.commands import CommandRegistry
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.failures import get_log_path
from nedviewer.gui.widgets.buttons import create_button, escape_mnemonics
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_scroll_area, wrap_in_widget
from nedviewer.gui.widgets.theme import ThemeMode, get_theme
from nedviewer.support.files import SAMPLE

_SHORTCUT_DIALOG_COLUMNS = (("File", "Run"), ("Review", "Edit"), ("Events", "Help"), ("View",))
_THEME_MODE_LABELS: dict[ThemeMode, str] = {"system": "Follow the system", "light": "Light", "dark": "Dark"}


def show_shortcuts_dialog(window: QWidget, commands: CommandRegistry) -> None:
    """Show a dialog over `window` that lists the shortcuts of `commands` by menu."""
    columns = [
        create_column(*(_create_shortcut_list(name, commands) for name in names), None, spacing=18)
        for names in _SHORTCUT_DIALOG_COLUMNS
    ]
    table = wrap_in_widget(create_row(*columns, spacing=36, margin=8))
    note = Label("Single keys work on Inspect, or those under Events on that page, unless you are typing.", "muted")
    dialog = _show_dialog(window, "Keyboard shortcuts", create_column(wrap_in_scroll_area(table), note))
    dialog.resize((table.sizeHint().grownBy(dialog.contentsMargins()) * 1.2).boundedTo(window.size()))


def show_about_dialog(window: QWidget) -> None:
    """Show a dialog over `window` with the version and the error log's path."""
    lines = (
        "Finds the first story of each event in a news stream, and shows where that goes wrong.",
        "The sample is fiction, written and labelled by a language model.",
        f"Unexpected errors are logged in {get_log_path()}",
    )
    title = Label(f"nedviewer {version('nedviewer')}", "figure")
    _show_dialog(window, "About nedviewer", create_column(title, *(Label(line, "muted") for line in lines)))


def _create_shortcut_list(menu_name: str, commands: CommandRegistry) -> QLayout:
    rows = [
        create_row(
            Label(action.iconText().removesuffix("…")),
            None,
            Label(action.shortcut().toString(QKeySequence.SequenceFormat.NativeText), "muted"),
            spacing=16,
        )
        for action in commands.menus[menu_name].actions()
        if not action.shortcut().isEmpty()
    ]
    return create_column(*([Label(menu_name.upper(), "section")] if rows else []), *rows, spacing=6)


def _show_dialog(window: QWidget, title: str, content: QLayout) -> QDialog:
    dialog = QDialog(window)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(
        create_column(content, create_row(None, create_button("Close", dialog.accept)), margin=18, stretch=content)
    )
    dialog.show()
    return dialog


def install_commands(window: QWidget, context: FeatureContext) -> None:
    """Add the File, View and Help commands of `window` to `context`, and restore the stored theme mode."""
    add_command = context.commands.add_command
    add_command("File", "Open…", context.files.prompt_and_open, "open", group=0)
    recent_menu = context.commands.add_submenu("File", "Open recent", group=0)
    recent_menu.aboutToShow.connect(partial(_populate_recent_menu, context, recent_menu))
    add_command("File", "Open the sample", lambda: context.files.open_paths([SAMPLE]), group=0)
    add_command("File", "Quit", window.close, "quit", group=99)

    theme = get_theme()
    if (stored_mode := context.preferences.value("theme")) in get_args(ThemeMode):
        theme.set_mode(cast(ThemeMode, stored_mode))
    mode_menu = context.commands.add_submenu("View", "Appearance", group=90)
    for mode, label in _THEME_MODE_LABELS.items():
        add_command(mode_menu, label, partial(_set_theme_mode, context, mode), checked=partial(_is_theme_mode, mode))
    add_command(
        "View",
        "Presentation mode",
        lambda: theme.set_presenting(not theme.is_presenting),
        "presentation",
        group=90,
        checked=lambda: theme.is_presenting,
    )
    add_command(
        "View",
        "Full screen",
        lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen),
        "full_screen",
        group=90,
        checked=window.isFullScreen,
    )
    notifications = context.notifications
    add_command(
        "View",
        "Answer the message",
        notifications.focus_newest,
        "message",
        group=80,
        enabled=lambda: notifications.visible,
    )
    add_command("Help", "Keyboard shortcuts", lambda: show_shortcuts_dialog(window, context.commands), "help")
    add_command("Help", "About nedviewer", lambda: show_about_dialog(window))


def _populate_recent_menu(context: FeatureContext, menu: QMenu) -> None:
    menu.clear()
    for path in context.files.recent_paths:
        menu.addAction(escape_mnemonics(f"{path.name}  –  {path.parent}"), partial(context.files.open_paths, [path]))
    if menu.isEmpty():
        menu.addAction("Nothing has been opened yet").setEnabled(False)


def _is_theme_mode(mode: ThemeMode) -> bool:
    return get_theme().mode == mode


def _set_theme_mode(context: FeatureContext, mode: ThemeMode) -> None:
    get_theme().set_mode(mode)
    context.preferences.setValue("theme", mode)
