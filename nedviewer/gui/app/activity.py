"""The top bar's status display for background jobs."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from nedviewer.gui.model.jobs import Job, JobManager
from nedviewer.gui.model.precompile import COMPILING_MESSAGE
from nedviewer.gui.widgets.buttons import create_icon_button
from nedviewer.gui.widgets.labels import ElidedLabel
from nedviewer.gui.widgets.layout import create_row
from nedviewer.gui.widgets.progress_bar import ProgressBar

_DISPLAY_DELAY_SECONDS = 0.3  # The display of a shorter job would flicker.


class JobStatusWidget(QWidget):
    """Shows the progress of the newest job in `jobs` that has a label or is compiling, with a cancel button."""

    def __init__(self, jobs: JobManager) -> None:
        super().__init__()
        self._jobs = jobs
        self._job: Job | None = None
        self.label = ElidedLabel(role="muted")
        self._progress_bar = ProgressBar("Progress")
        self._progress_bar.setFixedWidth(120)
        self._cancel_button = create_icon_button("close", "Cancel", self._cancel_job)
        self.setLayout(create_row(self.label, self._progress_bar, self._cancel_button))
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._update_view)
        jobs.changed.connect(self._update_view)
        self.hide()

    def _update_view(self) -> None:
        if not self._jobs.active_jobs:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
        self._job = job = next(filter(_should_display, reversed(self._jobs.active_jobs)), None)
        self.setVisible(job is not None)
        if job:
            message = job.progress.message
            self.label.setText(" · ".join(filter(None, (job.label, "" if message in job.label else message))))
            self._progress_bar.show_fraction(job.progress.fraction)
            self._cancel_button.setVisible(bool(job.label))

    def _cancel_job(self) -> None:
        if self._job:
            self._job.cancel()
        self._update_view()


def _should_display(job: Job) -> bool:
    is_overdue = time.monotonic() - job.start_time > _DISPLAY_DELAY_SECONDS and not job.progress.is_cancelled
    return is_overdue and (bool(job.label) or job.progress.message == COMPILING_MESSAGE)
