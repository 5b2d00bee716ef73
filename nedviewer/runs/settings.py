"""A detector's name and options, and the JSON file that stores them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nedviewer.detectors.base import Detector
from nedviewer.detectors.options import (
    OptionKind,
    Options,
    OptionValue,
    get_legacy_defaults,
    get_option_specs,
    summarize_lines,
    validate_threshold,
)
from nedviewer.detectors.registry import DEFAULT_DETECTOR, load_detector_type, load_detectors
from nedviewer.detectors.vector_options import LanguageOptions
from nedviewer.learning.model_file import load_model
from nedviewer.support.errors import InputError, Message, NewerFormatError, OptionError, OptionRef, ReadError
from nedviewer.support.files import atomic_output
from nedviewer.text.ignore_list import IgnoreList
from nedviewer.text.languages import TokenizerOptions

FORMAT_VERSION = 2
"""In version 1, an omitted option has its `legacy_default`."""
_MAX_FILE_BYTES = 2_000_000


@dataclass(frozen=True)
class Settings:
    """A detector's name and its validated options.

    >>> Settings.from_values("kr", {"gamma": "10", "stem": False}).name
    'kr · no stem · gamma 10'
    """

    detector: str
    options: Options

    @classmethod
    def from_values(cls, detector: str | None = None, values: Mapping[str, object] | None = None) -> Settings:
        """Parse `values` for `detector`, which by default is the model's, or else the default detector.

        An option that `values` omits has the value that the model was trained with, or else its default.
        """
        values = values or {}
        detector = (detector or _infer_detector(values.get("model"))).strip().lower()
        options_type = load_detector_type(detector).options_type
        specs = get_option_specs(options_type)
        for name in values:
            if name not in specs:
                detector_names = [
                    other_name
                    for other_name, other_type in load_detectors().items()
                    if name in get_option_specs(other_type.options_type)
                ]
                names = Message.join_parts(", ", map(OptionRef, specs))
                advice = (
                    t"it is for {OptionRef('detector')} {', '.join(detector_names)}"
                    if detector_names
                    else t"it takes {names}"
                )
                raise OptionError(t"{detector} has no option {OptionRef(name)}; {advice}")
        if values.get("model") and specs.keys() - values.keys():
            trained_options = read_model_options(str(values["model"]), detector)
            values = {**trained_options, **values}
        return cls(detector, options_type(**values))

    @classmethod
    def from_stored_values(cls, detector: str, values: Mapping[str, object]) -> Settings:
        """Like `from_values`, for the `values` of `detector` that any release stored, so with legacy defaults."""
        detector = detector.strip().lower()
        defaults = get_legacy_defaults(load_detector_type(detector).options_type)
        if values.get("model") and defaults.keys() - values.keys():
            defaults |= read_model_options(str(values["model"]), detector)
        return cls.from_values(detector, {**defaults, **values})

    @property
    def detector_type(self) -> type[Detector[Any]]:
        return load_detector_type(self.detector)

    @property
    def values(self) -> dict[str, OptionValue]:
        """Every option, including defaults, so that stored settings are unaffected if a default changes."""
        return self.options.to_dict()

    @property
    def tokenizer_options(self) -> TokenizerOptions:
        return self.options.tokenizer_options if isinstance(self.options, LanguageOptions) else TokenizerOptions()

    @property
    def ignore_list(self) -> IgnoreList:
        return IgnoreList.from_text(getattr(self.options, "ignore", ""))

    def with_values(self, **values: object) -> Settings:
        """Return a copy with the options in `values`."""
        return Settings.from_values(self.detector, {**self.values, **values})

    @property
    def name(self) -> str:
        """The detector, and the options that are not at their defaults."""
        parts = [self.detector]
        specs = get_option_specs(type(self.options))
        for name, value in self.options.get_non_default_values().items():
            label = name.replace("_", " ")
            if specs[name].kind is OptionKind.SWITCH:
                parts.append(label if value else f"no {label}")
            elif specs[name].kind is OptionKind.FILE:
                parts.append(f"{label} {Path(str(value)).name}")
            elif specs[name].kind is OptionKind.LINES:
                parts.append(f"{label} {summarize_lines(str(value))}")
            else:
                parts.append(f"{label} {str(value).removesuffix('.0')}")
        return " · ".join(parts)

    @property
    def files(self) -> list[Path]:
        """The files that the options name."""
        specs = get_option_specs(type(self.options))
        return [
            Path(str(value)) for name, value in self.values.items() if value and specs[name].kind is OptionKind.FILE
        ]

    @property
    def excludes_stories(self) -> bool:
        """Whether the cost may exclude some stories, as warm-up or as training data of the model."""
        return bool(self.values.get("warm_up") or self.values.get("model"))

    def to_flags(self) -> list[str]:
        """Return the command-line arguments that select these settings."""
        flags = ["--detector", self.detector]
        specs = get_option_specs(type(self.options))
        for name, value in self.options.get_non_default_values().items():
            flag = specs[name].flag
            if specs[name].kind is OptionKind.SWITCH:
                flags.append(flag if value else flag.replace("--", "--no-"))
            else:
                flags += [flag, str(value)]
        return flags


@dataclass(frozen=True)
class MissingPluginSettings(Settings):
    """The stored settings of a plug-in that cannot be loaded, retained so that they are saved unchanged.

    `options` and `detector_type` are those of `nn`, which explains the stored scores by cosine.
    """

    stored_values: dict[str, OptionValue] = field(hash=False)

    @property
    def detector_type(self) -> type[Detector[Any]]:
        return load_detector_type("nn")

    @property
    def values(self) -> dict[str, OptionValue]:
        return self.stored_values

    @property
    def files(self) -> list[Path]:
        return []


def _infer_detector(model: object) -> str:
    if not model:
        return DEFAULT_DETECTOR
    kind = load_model(Path(str(model)), header_only=True).kind
    return next(
        (name for name, detector_class in load_detectors().items() if detector_class.model_kind == kind),
        DEFAULT_DETECTOR,
    )


def read_model_options(path: str, detector: str) -> dict[str, OptionValue]:
    """Return the options of `detector` that the model at `path` was trained with.

    Empty if the model cannot be used: the run reports that when it starts.
    """
    detector_class = load_detector_type(detector)
    try:
        options = load_model(Path(path), detector_class.model_kind, header_only=True).options
        options = get_legacy_defaults(detector_class.options_type) | options
        specs = get_option_specs(detector_class.options_type)
        return {name: spec.parse_value(options[name]) for name, spec in specs.items() if name in options}
    except InputError:
        return {}


def write_settings(path: Path, settings: Settings, threshold: float | None, history_path: Path | None = None) -> None:
    """Write `settings` and `threshold` to `path` as JSON. New stories are scored after those at `history_path`."""
    content = {
        "format": FORMAT_VERSION,
        "detector": settings.detector,
        "options": settings.values,
        "threshold": threshold,
        **({"history": str(history_path.resolve())} if history_path else {}),
    }
    with atomic_output(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_history_path(path: Path) -> Path | None:
    """Return the history that the settings file at `path` names, if any. A relative one is in the file's directory."""
    match _read_json(path):
        case {"history": str(history)} if history:
            return path.parent / history
        case {"history": history} if history is not None:
            raise ReadError(f'{path}: "history" must be the path of a workspace, not {history!r:.60}')
    return None


def _read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return json.loads(file.read(_MAX_FILE_BYTES))
    except OSError as error:
        raise ReadError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ReadError(f"{path}: is not a settings file: {error}") from error


def read_settings(path: Path) -> tuple[Settings, float | None]:
    """Return the settings in the file at `path`, and its threshold or None. Raises `ReadError` if it is invalid."""
    match content := _read_json(path):
        case {"format": int(version)} if version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path}: has format {version}, which needs a newer nedviewer; this one reads up to {FORMAT_VERSION}"
            )
        case {"detector": str(detector), "options": dict(values)}:
            try:
                parse = Settings.from_values if content.get("format") == FORMAT_VERSION else Settings.from_stored_values
                return parse(detector, values), validate_threshold(content.get("threshold"))
            except InputError as error:
                raise ReadError(t"{path}: {error}") from error
    raise ReadError(f'{path}: is not a settings file: it needs "detector" and "options"')


def resolve_settings(
    path: Path | None, detector: str | None, overrides: Mapping[str, object], threshold: float | None
) -> tuple[Settings, float | None]:
    """Return the settings and threshold of the file at `path`, if any, with `overrides` and `threshold` applied.

    Raises `OptionError` if `detector` is not the file's, or if `overrides` changes an option that the file's threshold
    was tuned for and `threshold` is None.
    """
    threshold = validate_threshold(threshold)
    if path is None:
        return Settings.from_values(detector, overrides), threshold
    stored, tuned_threshold = read_settings(path)
    if detector and detector.strip().lower() != stored.detector:
        raise OptionError(f"{path}: holds settings for {stored.detector}, not for {detector}")
    settings = Settings.from_values(stored.detector, {**stored.values, **overrides})
    if (
        threshold is None
        and tuned_threshold is not None
        and (conflict := settings.options.find_conflict(stored.values))
    ):
        value = None if conflict.kind is OptionKind.LINES else settings.values[conflict.name]
        raise OptionError(
            t"{path}: its threshold {tuned_threshold:g} was tuned for other scores than those of "
            t"{OptionRef(conflict.name, value)}; give {OptionRef('threshold')} too"
        )
    return settings, tuned_threshold if threshold is None else threshold
