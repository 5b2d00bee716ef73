from nedviewer.gui.widgets.labels import Label
from tests.gui.driver import click_widget, find_by_accessible_name, wait_until_idle


def test_add_page_builds_lazily_and_show_story_returns_to_inspect(window):
    labels = []

    def build_page():
        labels.append(Label("Extra content"))
        return labels[-1]

    window.context.add_page("Extra", build_page)
    wait_until_idle(window)
    assert labels == []
    click_widget(find_by_accessible_name(window, "Extra"))
    assert [label.isVisible() for label in labels] == [True]
    window.context.show_story(3)
    assert window.inspect_page.isVisible() and not labels[0].isVisible()
    assert window.state.selection.story_index == 3
