"""Run the real command until the sample's results are displayed, and exit with 1 if a check fails.

It imports nothing from the tests, so that it can also test an installed wheel.
"""

import sys

from PySide6.QtCore import QTimer

from nedviewer.cli.main import main
from nedviewer.gui.app import launch
from nedviewer.gui.widgets.theme import get_theme


def open_and_check_window(app, paths, open_window=launch.open_window):
    window = open_window(app, paths)

    def check_window():
        if window.jobs.active_jobs or not window.isVisible():
            return
        failures = [notification.text for notification in window.notifications.visible]
        if not (window.state.evaluation and window.state.run.is_finished):
            failures.append("there are no results")
        if get_theme().get_icon("search").pixmap(16).isNull():
            failures.append("the icons did not load")
        screen = window.screen().availableGeometry()
        if screen.width() > window.minimumWidth() and not screen.contains(window.frameGeometry()):
            failures.append(f"the frame {window.frameGeometry().getRect()} is outside {screen.getRect()}")
        print(app.platformName(), window.inspect_page.story_list.count_label.text(), *failures, flush=True)
        window.close()
        if failures:
            app.exit(1)

    QTimer(window, interval=100, timeout=check_window).start()
    return window


if __name__ == "__main__":
    launch.open_window = open_and_check_window
    main(sys.argv[1:])
