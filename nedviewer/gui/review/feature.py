"""Registers the review bar, the review commands and workspace storage."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction

from nedviewer.gui.review.bar import ReviewBar
from nedviewer.gui.review.recovery import DraftRecovery
from nedviewer.gui.review.reviewer import ReviewController
from nedviewer.gui.review.sample_status import SampleStatus
from nedviewer.gui.review.storage import SaveStatus, WorkspaceStorage
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.review.review import UNREVIEWED, StoryReview, Verdict
from nedviewer.workspace.reader import is_workspace


def install(context: FeatureContext) -> None:
    """Add the review bar, the review and save commands, and draft recovery to `context`."""
    controller = ReviewController(context.state, context)
    controller.message_posted.connect(context.show_notification)
    actions = _add_review_commands(context, controller, lambda: bar.note_editor.begin_editing())
    _add_history_commands(context, controller)
    bar = ReviewBar(context, controller, actions)
    bar.note_editor.focus_released.connect(context.story_list_focus_requested)
    context.add_bar("story", bar)
    context.add_bar("story", SampleStatus(context))

    storage = WorkspaceStorage(context)
    add_command = partial(context.commands.add_command, "File", group=10, enabled=lambda: storage.autosave)
    add_command("Save the workspace", storage.save_workspace, "save")
    add_command("Save as…", storage.save_as, "save_as")
    DraftRecovery(context, storage)
    context.files.add_opener(is_workspace, storage.open_workspace)
    context.add_bar("status", SaveStatus(storage))

    def confirm_close() -> bool:
        bar.note_editor.finish_editing()
        return storage.confirm_close()

    context.close_checks.append(confirm_close)


def _add_review_commands(
    context: FeatureContext, controller: ReviewController, edit_note: Callable[[], None]
) -> dict[str, QAction]:
    state, actions = context.state, {}

    def add_command(
        group: int,
        name: str,
        text: str,
        handler: Callable[[], object],
        enabled: Callable[[], object] = lambda: controller.story_index is not None,
        checked: Callable[[], bool] | None = None,
    ) -> None:
        shortcut = name if name in SHORTCUTS else ""
        actions[name] = context.commands.add_command(
            "Review", text, handler, shortcut, group=group, enabled=enabled, checked=checked
        )

    def get_story_review() -> StoryReview:
        return UNREVIEWED if controller.story_index is None else state.review[controller.story_index]

    def has_verdict(verdict: Verdict) -> bool:
        return get_story_review().verdict is verdict

    add_command(0, "next_error", "Next in the queue", partial(controller.step_queue, 1), lambda: state.evaluation)
    add_command(
        0, "previous_error", "Previous in the queue", partial(controller.step_queue, -1), lambda: state.evaluation
    )
    add_command(
        0, "label_queue", "Switch queue: errors, sample, alarms", controller.select_next_queue, lambda: state.evaluation
    )
    for verdict in filter(None, Verdict):
        set_verdict, checked = partial(controller.set_verdict, verdict), partial(has_verdict, verdict)
        add_command(10, verdict.name.lower(), verdict.label.capitalize(), set_verdict, checked=checked)
    clear_verdict = partial(controller.set_verdict, Verdict.NONE)
    add_command(10, "clear_verdict", "Clear the verdict", clear_verdict, lambda: get_story_review().verdict)
    add_command(10, "note", "Write a note", edit_note)
    add_command(20, "new_event", "Start a new event", controller.start_event)
    add_command(
        20,
        "same_event",
        "Same event as the story beside it",
        controller.join_neighbour,
        lambda: controller.story_index is not None and state.selection.compared_story is not None,
    )
    add_command(20, "move_to_event", "Move to another event…", partial(_prompt_move, context, controller))
    add_command(
        20,
        "merge_events",
        "Merge its event into another…",
        partial(_prompt_merge, context, controller),
        lambda: len(controller.events) == 1,
    )
    add_command(20, "unjudge", "Mark as unjudged", controller.mark_unjudged)
    add_command(
        20,
        "restore_label",
        "Restore its original label",
        controller.restore_label,
        lambda: get_story_review().events is not None,
    )
    add_command(
        30,
        "list_reviewed",
        "List the reviewed stories",
        lambda: context.show_stories("Reviewed", sorted(state.review.story_reviews)),
        lambda: state.review.story_reviews,
    )
    return actions


def _add_history_commands(context: FeatureContext, controller: ReviewController) -> None:
    add_command = partial(context.commands.add_command, "Edit", group=0)
    undo = add_command("Undo", controller.undo, "undo", enabled=lambda: controller.history.undo_stack)
    redo = add_command("Redo", controller.redo, "redo", enabled=lambda: controller.history.redo_stack)

    def update_action_texts() -> None:
        history = controller.history
        for action, verb, edits in ((undo, "Undo", history.undo_stack), (redo, "Redo", history.redo_stack)):
            action.setText(f"{verb} {edits[-1].title}" if edits else verb)

    context.commands.menus["Edit"].aboutToShow.connect(update_action_texts)


def _prompt_move(context: FeatureContext, controller: ReviewController) -> None:
    story_index, stream = controller.story_index, context.state.stream
    assert story_index is not None and stream is not None
    heading = f"Move “{stream.stories.get_headline(story_index)}” to"
    _pick_event(context, story_index, heading, "Move", partial(controller.move_to_event, story_index))


def _prompt_merge(context: FeatureContext, controller: ReviewController) -> None:
    story_index, (event,) = controller.story_index, controller.events
    assert story_index is not None
    _pick_event(
        context, story_index, f"Merge “{event}” into", "Merge", partial(controller.merge_events, story_index, event)
    )


def _pick_event(
    context: FeatureContext, story_index: int, heading: str, action_name: str, on_selected: Callable[[str], None]
) -> None:
    from nedviewer.gui.review.event_picker import EventPicker

    picker = EventPicker(context.root_widget, context.state, story_index, heading, action_name)
    picker.event_selected.connect(on_selected)
    context.state.stream_replaced.connect(picker.reject)
    picker.open()
