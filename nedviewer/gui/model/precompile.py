"""Compilation of numba kernels without blocking the GUI thread.

numba holds the GIL while it compiles, and cannot be cancelled. Each detector is therefore first run in a subprocess,
which fills numba's disk cache.
"""

import hashlib
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from nedviewer.support.files import get_cache_directory
from nedviewer.support.progress import Progress

COMPILING_MESSAGE = "Compiling for this computer, once only"
_POLL_SECONDS = 0.05
_compile_lock = threading.Lock()
_compiled_detectors: set[str] = set()


def precompile_kernels(detector_name: str, progress: Progress) -> None:
    """Compile the kernels of `detector_name` and of the plots, reporting to `progress`. Call it in a worker."""
    if detector_name in _compiled_detectors:
        return
    while not _compile_lock.acquire(timeout=_POLL_SECONDS):
        progress.raise_if_cancelled()
    try:
        # Without a writable cache directory, the kernels compile in this process on first use.
        with suppress(OSError):
            marker_path = get_cache_directory() / f"compiled-{_compute_installation_hash()}-{detector_name}"
            if not marker_path.exists():
                _compile_in_subprocess(detector_name, progress)
                marker_path.touch()
        _report_progress("Getting ready", progress)
        from nedviewer.figures import raster

        raster.warm_up()
        _compiled_detectors.add(detector_name)
    finally:
        _compile_lock.release()


def _report_progress(message: str, progress: Progress) -> None:
    """Report `message` unless `progress` is paused: that would block while holding the compile lock."""
    if not progress.is_paused:
        progress.report(0, message)


def _compile_in_subprocess(detector_name: str, progress: Progress) -> None:
    """Run `detector_name` in a subprocess. A failure is ignored, since the real run reports the same error."""
    from nedviewer import precompile

    command = [sys.executable, "-P", "-m", precompile.__name__, detector_name]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            while process.poll() is None:
                _report_progress(COMPILING_MESSAGE, progress)
                time.sleep(_POLL_SECONDS)
        finally:
            process.kill()


@cache
def _compute_installation_hash() -> str:
    """Return a hash that changes with Python, numba or any source file, and so whenever numba recompiles."""
    package_directory = Path(__file__).parents[2]
    modification_times = sorted((str(source), source.stat().st_mtime_ns) for source in package_directory.rglob("*.py"))
    return hashlib.sha256(repr((sys.version, version("numba"), modification_times)).encode()).hexdigest()[:16]
