"""User-facing error messages, and the log of unexpected errors."""

import contextlib
import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

from nedviewer.gui.model.formatting import format_for_window
from nedviewer.support.errors import InputError
from nedviewer.support.files import get_data_directory

_MAX_LOG_BYTES = 1_000_000
# Only this logger writes errors.log: other modules' records may quote a story or a feed's URL.
_logger = logging.getLogger(__name__)
_logger.propagate = False


def get_log_path() -> Path:
    """Return the path of the error log."""
    return get_data_directory() / "errors.log"


def report_error(error: BaseException) -> tuple[str, str]:
    """Return the message for `error` and its traceback, which is also logged. An expected error's traceback is ""."""
    if isinstance(error, InputError):
        return format_for_window(error), ""
    if isinstance(error, MemoryError):
        return "There was not enough memory. Remove some runs, or set a history window.", ""
    details = "".join(traceback.format_exception(error))
    cause = str(error).partition("\n")[0][:200]
    message = f"Something unexpected went wrong ({type(error).__name__}: {cause})."
    with contextlib.suppress(OSError):  # A full disk must not hide the error itself.
        path = get_log_path()
        # Open for one record only: several windows share the file, and Windows cannot rotate an open one.
        handler = RotatingFileHandler(path, "a", _MAX_LOG_BYTES, 1, "utf-8", errors="backslashreplace")
        handler.setFormatter(logging.Formatter("%(asctime)s\n%(message)s", "%Y-%m-%d %H:%M:%S %z"))
        with contextlib.closing(handler):
            _logger.addHandler(handler)
            _logger.error("%s", details)
            _logger.removeHandler(handler)
        message += f" The details are in {path}."
    return message, details
