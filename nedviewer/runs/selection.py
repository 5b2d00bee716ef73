"""The detector, threshold and history that a command or a Python call requests."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nedviewer.runs.settings import Settings, resolve_settings


@dataclass(frozen=True)
class DetectorSelection:
    """The detector settings and threshold that the options resolve to."""

    settings: Settings
    threshold: float | None = None
    is_explicit: bool = False
    """Whether a detector, a settings file or a detector option was given."""
    settings_path: Path | None = None
    ignore_paths: tuple[Path, ...] = ()

    @classmethod
    def from_options(
        cls, settings_path: Path | None, detector: str | None, overrides: Mapping[str, object], threshold: float | None
    ) -> DetectorSelection:
        """Apply `detector`, `overrides` and `threshold` to the file at `settings_path`, as `resolve_settings` does."""
        settings, threshold = resolve_settings(settings_path, detector, overrides, threshold)
        is_explicit = bool(detector or overrides or settings_path)
        return cls(settings, threshold, is_explicit, settings_path, get_ignore_paths(overrides.get("ignore")))

    @property
    def input_paths(self) -> tuple[Path, ...]:
        """The settings file, and the files that the options refer to."""
        return (*self.settings.files, *self.ignore_paths, *filter(None, [self.settings_path]))


def get_ignore_paths(*values: object) -> tuple[Path, ...]:
    """Return the files among the unparsed `values` of the `ignore` option, so that no output overwrites them."""
    return tuple(Path(value) for value in values if isinstance(value, str | Path) and value and "\n" not in str(value))
