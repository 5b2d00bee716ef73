import pytest

from nedviewer.gui.widgets.tabs import LazyWidget


def test_builtin_failure_in_qt_override_raises_without_crash(qtbot):
    page = LazyWidget([].pop)
    qtbot.addWidget(page)
    with pytest.raises(IndexError):
        page.show()
