import numpy as np
import pytest

from nedviewer.figures.figure import to_epoch_seconds
from nedviewer.figures.marks import Text
from nedviewer.runs.run import Run
from tests.gui.driver import click_widget, find_by_accessible_name, get_visible_text, open_stream, wait_until_idle
from tests.gui.plotting.pointer_events import click_at, has_colour_at, press_key, scroll_wheel, show_tab
from tests.support import make_stream

TIMES = ["2031-03-01", "2031-03-02", "2031-03-03", "2031-03-04", "2031-03-05", "2031-03-06"]
EVENTS = ["storm", "vote", "fire", "vote", "vote", "storm"]
NOVELTY = [0.9, 0.2, 0.1, 0.3, 0.8, 0.1]


def show_scored_stream(window, stream, novelty):
    open_stream(window, stream)
    window.state.add_run(Run.from_novelty("given", np.array(novelty), window.state.workspace.corpus).score_remaining())
    window.state.set_threshold(0.5)
    wait_until_idle(window)
    return show_tab(window, "Labelled events")


def get_lane_labels(view):
    labels = [mark.text.strip() for mark in view.figure.marks if isinstance(mark, Text)]
    return dict(zip((name.partition(" ·")[0] for name in view.figure.y.names), labels, strict=True))


@pytest.fixture
def window(make_window):
    return make_window("inspect", "event_timeline")


@pytest.fixture
def view(window):
    return show_scored_stream(window, make_stream(list("uvwxyz"), EVENTS, times=TIMES), NOVELTY)


def test_miss_followed_by_alarm_is_late_detection(window, view):
    assert get_lane_labels(view) == {"vote": "3 days late", "storm": "on time", "fire": "never detected"}
    x = to_epoch_seconds(window.state.stream.stories.times)
    assert has_colour_at(view, "miss", x[1], 0) and has_colour_at(view, "false_alarm", x[4], 0)
    assert has_colour_at(view, "hit", x[0], 1)
    window.state.set_threshold(0.25)
    assert get_lane_labels(show_tab(window, "Labelled events"))["vote"] == "2 days late"


def test_click_selects_story(window, view):
    click_at(view, to_epoch_seconds(window.state.stream.stories.times)[3], 0)
    assert window.state.selection.story_index == 3


def test_late_filter_lists_only_late_events(window, view):
    assert "1 on time, 1 late, 1 never" in get_visible_text(view)
    click_widget(find_by_accessible_name(view, "Late"))
    assert list(get_lane_labels(view)) == ["vote"]
    window.state.set_threshold(0.95)
    assert get_lane_labels(show_tab(window, "Labelled events")) == {}


def test_delay_is_story_count_without_times(window):
    assert (
        get_lane_labels(show_scored_stream(window, make_stream(list("uvwxyz"), EVENTS), NOVELTY))["vote"]
        == "2 stories late"
    )


def test_timeline_scrolls_to_selection_among_3000_events(window):
    view = show_scored_stream(
        window, make_stream(["x"] * 3000, [f"e{n}" for n in range(3000)]), np.linspace(0, 1, 3000)
    )
    window.state.selection.select_story(2000)
    first = next(iter(get_lane_labels(show_tab(window, "Labelled events"))))
    assert "e2000" in get_lane_labels(view) and len(get_lane_labels(view)) < 30
    press_key(view.canvas, "Down")
    assert next(iter(get_lane_labels(view))) == f"e{int(first[1:]) + 1}"
    scroll_wheel(view.canvas.viewport(), view.canvas.rect().center(), -1)
    assert int(next(iter(get_lane_labels(view)))[1:]) > int(first[1:]) + 1


def test_unlabelled_stream_shows_placeholder(window):
    assert "needs event labels" in get_visible_text(show_scored_stream(window, make_stream(["x", "y"]), [1.0, 0.5]))
