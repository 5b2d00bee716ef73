"""Warnings and progress on standard error, and output files."""

import io
import logging
import os
import shlex
import sys
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from nedviewer.support.errors import OptionRef, WriteError, format_message
from nedviewer.support.files import atomic_output
from nedviewer.support.progress import Progress

_PROGRESS_STEP_COUNT = 1000
output_option = click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="OUT", help="Write here, not to standard output."
)


def format_flag(option: OptionRef) -> str:
    """Return `option` as it is typed in a shell, such as `--date-order day` or `--no-stem`."""
    prefix = "--no-" if option.value is False else "-" if len(option.name) == 1 else "--"
    flag = prefix + option.name.replace("_", "-")
    return flag if isinstance(option.value, bool | None) else f"{flag} {shlex.quote(str(option.value))}"


class _StderrHandler(logging.Handler):
    """Prints each record with no prefix. A `Message` that is logged without arguments gets flags."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(format_message(record.getMessage() if record.args else record.msg, format_flag), err=True)


STDERR_HANDLER = _StderrHandler(logging.WARNING)


class _OutputFile(io.BufferedWriter):
    """A file, or standard output's descriptor, that reports a failed write as a one-line error.

    It overrides the buffered layer: an interrupt in a raw `write` override would write the same bytes twice.
    """

    def write(self, data: Buffer, /) -> int:
        with self._report_errors():
            return super().write(data)

    def flush(self) -> None:
        with self._report_errors():
            super().flush()

    @contextmanager
    def _report_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise  # The reader has exited, and click exits silently.
        except OSError as error:
            # The buffered data would fail again in the flush at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            name = "standard output" if isinstance(self.name, int) else self.name
            raise click.ClickException(f"{name}: cannot be written: {error.strerror}") from error


def open_streaming_output(path: Path) -> BinaryIO:
    """Open `path` for rows that must be visible as they are written, unlike those of `open_atomic_output`."""
    try:
        return _OutputFile(io.FileIO(path, "w"))
    except OSError as error:
        raise WriteError(f"{path}: cannot be written: {error.strerror}") from error


def configure_standard_output() -> None:
    """Make redirected standard output UTF-8. A terminal keeps its encoding, and escapes other characters."""
    stdout = sys.stdout
    if stdout is not sys.__stdout__ or not isinstance(stdout, io.TextIOWrapper):
        return
    if stdout.isatty():
        stdout.reconfigure(errors="backslashreplace")
    else:
        buffer = _OutputFile(io.FileIO(stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=True)


def log_warning(message: str) -> None:
    """Log `message`, which `STDERR_HANDLER` prints on standard error."""
    logging.getLogger(__name__).warning(message)


@contextmanager
def show_progress(label: str, is_enabled: bool = True) -> Iterator[Progress]:
    """Yield a `Progress` that draws a bar titled `label` if `is_enabled` and standard error is a terminal."""
    if not (is_enabled and sys.stderr.isatty()):
        yield Progress()
        return
    with click.progressbar(length=_PROGRESS_STEP_COUNT, label=label, file=sys.stderr) as bar:

        def update_bar(fraction: float) -> None:
            bar.label = progress.message or label
            bar.update(round(fraction * _PROGRESS_STEP_COUNT) - bar.pos)

        progress = Progress(update_bar)
        yield progress
        bar.update(_PROGRESS_STEP_COUNT - bar.pos)


@contextmanager
def open_atomic_output(path: Path | None) -> Iterator[BinaryIO]:
    """Yield a file that atomically replaces `path` on success, or standard output if `path` is None."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with atomic_output(path) as temporary_path, temporary_path.open("wb") as file:
            yield file
