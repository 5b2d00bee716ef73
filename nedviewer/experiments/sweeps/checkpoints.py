"""On-disk checkpoints from which an interrupted sweep resumes."""

import hashlib
import inspect
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from nedviewer.experiments.sweeps.worker import SweepResult
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import InputError
from nedviewer.support.files import atomic_output, get_cache_directory

_MAX_AGE_SECONDS = 14 * 86400


class CheckpointStore:
    """The checkpoints of `settings_list` on `stories`. They are only a cache, so I/O errors are ignored."""

    def __init__(self, stories: Stories, settings_list: list[Settings]) -> None:
        digest = _hash_stories(stories)
        self._paths: dict[Settings, Path] = {}  # Empty if the cache directory is unavailable.
        with suppress(OSError):
            directory = get_cache_directory() / "sweeps"
            directory.mkdir(exist_ok=True)
            self._paths = {settings: directory / _compute_file_name(digest, settings) for settings in settings_list}
            for path in directory.iterdir():
                if path.stat().st_mtime < time.time() - _MAX_AGE_SECONDS:
                    path.unlink()

    def load_result(self, settings: Settings) -> SweepResult | None:
        """Return the stored result for `settings`, or None if it is missing or corrupt."""
        with (
            suppress(OSError, EOFError, ValueError, KeyError, BadZipFile),
            self._paths[settings].open("rb") as file,
            np.load(file, allow_pickle=False) as stored,
        ):
            return SweepResult(settings, stored["novelty"], stored["counted"], float(stored["seconds"]))
        return None

    def save_result(self, result: SweepResult) -> None:
        """Store `result` atomically."""
        with suppress(OSError, InputError, KeyError), atomic_output(self._paths[result.settings]) as temporary_path:
            np.savez(temporary_path, novelty=result.novelty, counted=result.is_evaluated, seconds=result.seconds)

    def clear(self) -> None:
        """Delete this sweep's checkpoints."""
        with suppress(OSError):
            for path in self._paths.values():
                path.unlink(missing_ok=True)


def _hash_stories(stories: Stories) -> str:
    digest = hashlib.sha256(stories.times.tobytes())
    for chunk in (*stories.titles.chunks, *stories.texts.chunks):
        if len(chunk):
            _, offsets, data = chunk.buffers()
            bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
            digest.update(np.diff(bounds).tobytes())
            digest.update(data[bounds[0] : bounds[-1]])
    return digest.hexdigest()


def _compute_file_name(digest: str, settings: Settings) -> str:
    """Hash every input of the scores: the stories' `digest`, `settings`, their files and the detector's code."""
    file_signatures = []
    for path in [*settings.files, Path(inspect.getfile(settings.detector_type))]:
        with suppress(OSError):
            files = sorted(path.rglob("*")) if path.is_dir() else [path]
            file_signatures += [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    key = repr((version("nedviewer"), digest, settings.detector, settings.values, file_signatures))
    return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
