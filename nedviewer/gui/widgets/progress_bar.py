"""A thin progress bar."""

from PySide6.QtWidgets import QProgressBar

_STEPS = 1000


class ProgressBar(QProgressBar):
    """A progress bar without text. `name` is its accessible name."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTextVisible(False)

    def show_fraction(self, fraction: float) -> None:
        """Display `fraction`, from 0 to 1. At 0 the bar is indeterminate."""
        self.setUpdatesEnabled(False)  # Otherwise `setValue` synchronously repaints the partly updated window.
        self.setMaximum(_STEPS if fraction > 0 else 0)
        self.setValue(round(fraction * _STEPS))
        self.setUpdatesEnabled(True)
