"""A subprocess that sets verdicts in a real window until it is killed, and prints each reviewed story index."""

import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from nedviewer.gui.app.launch import open_window
from nedviewer.gui.model import precompile
from tests.gui.driver import press_shortcut, wait_until_idle

if __name__ == "__main__":
    precompile._compile_in_subprocess = lambda *_: None
    window = open_window(QApplication([]), [Path(name) for name in sys.argv[1:]])
    window.activateWindow()
    wait_until_idle(window)
    for iteration in range(10**9):
        story_index = iteration % len(window.state.stream)
        window.context.show_story(story_index)
        QApplication.processEvents()
        press_shortcut(window, "unsure")
        print(story_index, flush=True)
