"""The menu commands and shortcuts of the Inspect page."""

from functools import partial

from nedviewer.gui.inspect.page import InspectPage
from nedviewer.gui.model.listing import StoryFilter
from nedviewer.gui.services.commands import EVENTS_PAGE, INSPECT_PAGE
from nedviewer.gui.services.context import FeatureContext


def install_commands(page: InspectPage, context: FeatureContext) -> None:
    """Add the Run, Edit and View commands of `page` to the menus of `context`."""
    state, runner, commands = context.state, context.runner, context.commands
    add = partial(commands.add_command, "Run", group=0)
    add("Run the detector", page.detector_panel.start_run, "run", enabled=lambda: state.stream)
    add = partial(add, enabled=lambda: runner.get_progress(state.run))
    add("Pause or resume", page.detector_panel.toggle_pause, "pause_run")
    add("Cancel the run", page.detector_panel.cancel_run, "cancel_run")
    add("Remove this run", page.runs_panel.remove_current_run, enabled=lambda: state.run)

    add = partial(commands.add_command, "Run", group=10, enabled=lambda: state.evaluation)
    add("Lower the threshold", partial(state.step_threshold, -1), "lower_threshold")
    add("Raise the threshold", partial(state.step_threshold, 1), "raise_threshold")
    add("Reset the threshold", state.reset_threshold, "minimum_cost")

    replay = page.replay
    add = partial(add, group=80, pages=(INSPECT_PAGE, EVENTS_PAGE))
    add("Replay", replay.toggle_replay, "replay", checked=lambda: state.replay_position is not None)
    add("Play or pause the replay", replay.toggle_playback, "play")
    add("One story back", partial(replay.step_by, -1), "step_back", enabled=lambda: state.replay_position)
    add("One story on", partial(replay.step_by, 1), "step_forward", enabled=lambda: state.replay_position)

    selection, story_list, tabs = state.selection, page.story_list, page.tabs["story"]
    commands.add_command("Edit", "Search", story_list.focus_search, "search", group=90, enabled=page.isVisible)

    add = partial(commands.add_command, "View", group=10, enabled=lambda: state.stream)
    for story_filter in StoryFilter:
        add(
            f"List {story_filter.value.lower()}",
            partial(state.listing.set_filter, story_filter),
            f"list_{story_filter.name.lower()}",
        )
    add("List what just flipped", story_list.list_flipped, "list_flipped")

    add = partial(add, group=20)
    add("Previous in the list", partial(story_list.step_selection, -1), "previous_story")
    add("Next in the list", partial(story_list.step_selection, 1), "next_story")
    add("Back", selection.navigate_back, "back", enabled=lambda: selection.can_go_back)
    add("Forward", selection.navigate_forward, "forward", enabled=lambda: selection.can_go_forward)
    add = partial(add, enabled=lambda: selection.compared_story is not None)
    add("Next neighbour beside the story", page.neighbour_table.compare_next_neighbour, "next_neighbour")
    add("Go to that neighbour", page.story_pair.select_compared_story, "go_to_neighbour")
    commands.add_command(
        "View",
        "Next view of the story",
        lambda: tabs.setCurrentIndex((tabs.currentIndex() + 1) % tabs.count()),
        "next_story_tab",
        group=20,
    )
    commands.add_command(
        "View",
        "Reading mode",
        page.toggle_reading_mode,
        "reading_mode",
        group=90,
        enabled=page.isVisible,
        checked=lambda: page.is_reading_mode,
    )
    commands.add_command(
        "View",
        "Sidebar",
        page.toggle_sidebar,
        "sidebar",
        group=90,
        enabled=page.isVisible,
        checked=lambda: not page.sidebar.isHidden(),
    )
