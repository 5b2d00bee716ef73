"""For a long run: MONKEY_STEPS=5000 MONKEY_SEED=2 pytest tests/gui/app/test_monkey.py

The seed fixes the random choices, but worker timing varies, so two runs can diverge.
"""

import os
import socket
import traceback

from PySide6.QtGui import QDesktopServices

from nedviewer.detectors.fused.semantic import SemanticDetector
from nedviewer.support.errors import InputError
from nedviewer.support.files import SAMPLE
from tests.gui.app.monkey import Monkey

STEP_COUNT, SEED = int(os.environ.get("MONKEY_STEPS", "150")), int(os.environ.get("MONKEY_SEED", "1"))


def write_streams(directory):
    lines = SAMPLE.read_text(encoding="utf-8").splitlines(keepends=True)
    (directory / "stream-early.jsonl").write_text("".join(lines[:120]), encoding="utf-8")
    (directory / "stream-late.jsonl").write_text("".join(lines[100:160]), encoding="utf-8")
    (directory / "stream-single.jsonl").write_text(lines[0], encoding="utf-8")
    (directory / "stream-bare.csv").write_text("text\nStorm hits port\nthe of\nStorm hits port\n<b>Cup</b> final\n")
    (directory / "stream-broken.jsonl").write_text('{"text": "one"}\n{"text\n{"text": "three"}\n')


def test_random_action_sequence_raises_no_error(make_window, qtbot, tmp_path, monkeypatch):
    def reject_connection(*_):
        raise AssertionError("unexpected network connection")

    def reject_download(*_):
        raise InputError("model downloads are disabled in this test")

    monkeypatch.setattr(SemanticDetector, "__init__", reject_download)
    monkeypatch.setattr(socket.socket, "connect", reject_connection)
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    write_streams(tmp_path)
    history, failures = [], {}

    def record_failure(error):
        if not isinstance(error, InputError):
            traceback_text = "".join(traceback.format_exception(error, limit=-5))
            failures.setdefault(traceback_text.rpartition("\n    ")[0], f"{traceback_text}after {history[-6:]}")

    def create_monitored_window():
        window = make_window()
        window.jobs.failed.connect(record_failure)
        return window

    monkey = Monkey(SEED, create_monitored_window, tmp_path)
    for _ in range(STEP_COUNT):
        with qtbot.captureExceptions() as raised:
            try:
                history.append(monkey.run_random_action())
            except AssertionError as error:
                record_failure(error)
        for _, error, _ in raised:
            record_failure(error)
    monkey.check_invariants()
    monkey.dialog_timer.stop()
    assert not failures, "\n\n".join(failures.values())
