import threading

import pytest

from nedviewer.detectors.nearest_neighbour import NearestNeighbourDetector
from nedviewer.gui.model import runner
from nedviewer.runs.settings import Settings
from tests.gui.driver import wait_until


class BatchGate:
    """Blocks `nn` after its first batch, so that a test can inspect a run in progress."""

    def __init__(self):
        self.semaphore = threading.Semaphore(1)
        self.error = None

    def release_all(self):
        self.semaphore.release(1000)


@pytest.fixture
def gate(monkeypatch):
    gate, score = BatchGate(), NearestNeighbourDetector.score_batch

    def score_when_released(detector, start, stop):
        assert gate.semaphore.acquire(timeout=60)
        if gate.error:
            raise gate.error
        return score(detector, start, stop)

    monkeypatch.setattr(NearestNeighbourDetector, "score_batch", score_when_released)
    monkeypatch.setattr(runner, "_POLL_MS", 10)
    return gate


@pytest.fixture
def mid_run(empty_window, sample, gate):
    """The window on the sample, after the first batch of a run in progress."""
    empty_window.inspect_page.detector_panel.set_settings(Settings.from_values("nn"))
    empty_window.context.show_stream(sample)
    wait_until(lambda: empty_window.state.evaluation)
    yield empty_window
    gate.release_all()
