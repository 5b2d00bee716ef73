"""Registers the stream opener, the import commands and the audit tab."""

from functools import partial

from PySide6.QtWidgets import QWidget

from nedviewer.gui.importing.importer import AUDIT, Importer
from nedviewer.gui.services.context import FeatureContext


def install(context: FeatureContext) -> None:
    """Add the import commands and the audit tab to `context`."""
    importer = Importer(context)
    files = context.files
    files.open_stream = importer.open_paths
    files.preview_live_file = lambda path, on_accept: importer.preview_live_file(
        path, lambda read_result: on_accept(read_result.options)
    )

    def open_directory() -> None:
        if directory := files.choose_directory("Open a folder of stories"):
            importer.open_paths([directory])

    def import_labels() -> None:
        if path := files.choose_file("Choose a file of labels"):
            importer.import_labels(path)

    def can_modify_stream() -> bool:
        return context.state.original_stream is not None and not context.is_following

    def create_audit_view() -> QWidget:
        from nedviewer.gui.importing.audit_view import AuditView

        return AuditView(context)

    add_command = partial(context.commands.add_command, "File", group=5)
    add_command("Open a folder…", open_directory, "open_folder", group=0)
    add_command("Open with a preview…", lambda: importer.open_paths(files.choose_files("Open"), preview=True), group=0)
    add_command(
        "Add stories…",
        lambda: importer.append_paths(files.choose_files("Add stories")),
        "add_stories",
        enabled=can_modify_stream,
    )
    add_command("Take labels from a file…", import_labels, enabled=can_modify_stream)
    context.add_tab("timeline", AUDIT, create_audit_view, "Gaps, ties and repeats in the stream, and how it was read.")
