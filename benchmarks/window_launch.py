"""One launch of the window, for `benchmarks.window`. It imports nothing that a real launch would not."""

import gc
import json
import os
import sys
import time


def main(start_time: float) -> None:
    """Print the seconds from `start_time` until the window, and then the sample's results, are painted."""
    gc.disable()
    from PySide6.QtWidgets import QApplication

    import nedviewer.cli.main  # noqa: F401
    from nedviewer.gui.app.launch import open_window

    app = QApplication([])
    window = open_window(app, [])
    timings: dict[str, float] = {}
    while "results" not in timings:
        state = window.state
        is_complete = state.stream is not None and len(state.evaluation or ()) == len(state.stream)
        app.processEvents()
        if window.windowHandle().isExposed():
            timings.setdefault("window", time.time() - start_time)
            if is_complete:
                window.repaint()
                timings["results"] = time.time() - start_time
        time.sleep(0.005)
    print(json.dumps(timings), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(float(sys.argv[1]))
