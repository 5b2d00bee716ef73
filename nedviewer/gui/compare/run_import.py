"""Importing external scores as a run, and the options that new runs inherit."""

from nedviewer.gui.model.state import AppState
from nedviewer.gui.services.context import FeatureContext
from nedviewer.runs.run import Run
from nedviewer.support.arrays import Floats
from nedviewer.support.progress import Progress


def import_scores(context: FeatureContext) -> None:
    """Prompt for a table with `id` and `novelty` columns, and add it to `context` as a run named after the file."""
    state = context.state
    stream, corpus = state.stream, state.workspace.corpus
    if stream is None or not (
        path := context.files.choose_file("Load scores: a table with “id” and “novelty” columns")
    ):
        return

    def read_scores(_: Progress) -> Floats:
        from nedviewer.readers.scores import read_novelty

        return read_novelty(path, stream)

    def add_run(novelty: Floats) -> None:
        if corpus is state.workspace.corpus:
            run = Run.from_novelty(path.name, novelty, corpus)
            state.add_run(run)
            context.runner.resume_run(run)

    context.jobs.start(read_scores, add_run, label=f"Reading {path.name}")


def get_stream_options(state: AppState) -> dict[str, str]:
    """Return the options that a new run inherits: the language of the current or latest run of `state` with one."""
    for run in (state.run, *reversed(state.runs)):
        if run and (language := run.settings.options.get_non_default_values().get("language")):
            return {"language": str(language)}
    return {}
