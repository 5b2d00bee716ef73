"""Registers the training command."""

from importlib import import_module

from nedviewer.gui.services.context import FeatureContext


def install(context: FeatureContext) -> None:
    """Add the training command to the Run menu of `context`."""

    def open_dialog(_: object) -> None:
        from nedviewer.gui.training.dialog import TrainingDialog

        TrainingDialog(context).open()

    def import_and_open() -> None:
        # Import scipy in a worker thread, so that the GUI thread does not block.
        context.jobs.start(lambda _: import_module("nedviewer.experiments.training"), open_dialog)

    context.commands.add_command(
        "Run", "Learn from my labels…", import_and_open, group=60, enabled=lambda: context.state.stream
    )
