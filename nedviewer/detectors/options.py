"""Detector options. The window's form, the command line's flags and stored settings all derive from them."""

import math
import os
import sys
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import cache
from numbers import Real
from pathlib import Path, PureWindowsPath
from typing import Any, cast

from nedviewer.detectors.history_window import HistoryWindow
from nedviewer.support.errors import OptionError, OptionRef

type OptionValue = bool | int | float | str
MAX_LINES_LENGTH = 100_000
_SUMMARY_LENGTH = 24
_BOOLEAN_VALUES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class OptionKind(Enum):
    """The type of an option's value, which determines its parser and its form field."""

    SWITCH = auto()
    INTEGER = auto()
    NUMBER = auto()
    CHOICE = auto()
    FILE = auto()
    """A path, or "" for none."""
    WINDOW = auto()
    """A count such as "5000", a span such as "7d", or "" for all of the history."""
    TEXT = auto()
    LINES = auto()
    """A list, as text with a newline after each entry. It is also parsed from strings, or from the path of a file."""


@dataclass(frozen=True)
class OptionSpec:
    """The metadata of one option."""

    name: str
    default: OptionValue
    label: str
    help: str
    kind: OptionKind
    choices: Mapping[str, str]
    """The display label of each allowed value."""
    aliases: Mapping[str, str]
    """Other spellings of the choices."""
    minimum: float
    maximum: float
    advanced: bool
    """Whether the form shows it in the collapsed section."""
    only_if: tuple[str, OptionValue] | None
    """Another option's name, and the value that it must have for this option to apply."""
    legacy_default: OptionValue | None
    """The value that release 0.1.0 implies where its files omit this option, if that is not `default`."""

    @property
    def flag(self) -> str:
        return ("-" if len(self.name) == 1 else "--") + self.name.replace("_", "-")

    def parse_value(self, raw_value: object) -> OptionValue:
        """Return `raw_value`, a string or a Python value, as this option's type. Raises `OptionError` if invalid."""
        if self.kind is OptionKind.LINES:
            return self._parse_lines(raw_value)
        text = "" if raw_value is None else str(raw_value).strip()
        match self.kind:
            case OptionKind.SWITCH if text.lower() in _BOOLEAN_VALUES:
                return _BOOLEAN_VALUES[text.lower()]
            case OptionKind.SWITCH:
                raise OptionError(t"{OptionRef(self.name)} must be true or false, not {text!r}")
            case OptionKind.INTEGER | OptionKind.NUMBER:
                return self._parse_number(text)
            case OptionKind.CHOICE if (choice := self.aliases.get(text.lower(), text.lower())) in self.choices:
                return choice
            case OptionKind.CHOICE:
                raise OptionError(t"{OptionRef(self.name)} must be one of {', '.join(self.choices)}, not {text!r}")
            case OptionKind.WINDOW:
                return str(HistoryWindow.from_text(text))
        return text

    def _parse_lines(self, raw_value: object) -> str:
        match raw_value:
            case None | "":
                return ""
            case str() if "\n" in raw_value:
                lines = raw_value.splitlines()
            case str() | os.PathLike():
                lines = self._read_lines(Path(raw_value))
            case Collection() if all(isinstance(line, str) for line in raw_value):
                lines = list(raw_value)
            case _:
                raise OptionError(t"{OptionRef(self.name)} must be a file or a list of strings, not {raw_value!r:.60}")
        text = "".join(f"{line}\n" for line in dict.fromkeys(" ".join(line.split()) for line in lines) if line)
        if len(text) > MAX_LINES_LENGTH:
            raise OptionError(t"{OptionRef(self.name)} must have at most {MAX_LINES_LENGTH:,} characters")
        return text.encode(errors="replace").decode()

    def _read_lines(self, path: Path) -> list[str]:
        max_byte_count = 4 * MAX_LINES_LENGTH
        try:
            with path.open("rb") as file:
                data = file.read(max_byte_count + 1)
            if len(data) <= max_byte_count:
                return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").splitlines()
            cause = f"it is over {max_byte_count:,} bytes"
        except OSError as error:
            cause = str(error.strerror)
        except ValueError:
            cause = "it is not UTF-8 or UTF-16 text"
        raise OptionError(t"{path}: cannot be read as the list for {OptionRef(self.name)}: {cause}")

    def _parse_number(self, text: str) -> float:
        is_integer = self.kind is OptionKind.INTEGER
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not self.minimum <= number <= self.maximum or (is_integer and not number.is_integer()):
            expected = "an integer" if is_integer else "a number"
            raise OptionError(
                t"{OptionRef(self.name)} must be {expected} "
                t"from {self.minimum:,.10g} to {self.maximum:,.10g}, not {text!r}"
            )
        return int(number) if is_integer else number


def summarize_lines(text: str) -> str:
    """Return a short label for `text`, the value of a `LINES` option: its last entry, and the count of the others.

    >>> summarize_lines("Reuters\\nRead more\\n")
    '“Read more” +1'
    """
    if not text:
        return "none"
    *others, last = text.splitlines()
    label = last if len(last) <= _SUMMARY_LENGTH else last[:_SUMMARY_LENGTH].rstrip() + "…"
    return f"“{label}”" + (f" +{len(others):,}" if others else "")


def option(
    default: OptionValue,
    label: str,
    help: str,
    *,
    kind: OptionKind | None = None,
    choices: Mapping[str, str] | None = None,
    aliases: Mapping[str, str] | None = None,
    minimum: float = 0,
    maximum: float = 1e9,
    advanced: bool = False,
    only_if: tuple[str, OptionValue] | None = None,
    legacy_default: OptionValue | None = None,
) -> Any:
    """Declare a field of an `Options` class, with its `default`, and the `label` and `help` that users see.

    `kind` is inferred from `choices` or from the type of `default` if omitted. `minimum` and `maximum` bound a number.
    `aliases`, `advanced`, `only_if` and `legacy_default` are as in `OptionSpec`. A subclass overrides a default by
    assignment.
    """
    kind_by_type = {bool: OptionKind.SWITCH, int: OptionKind.INTEGER, float: OptionKind.NUMBER, str: OptionKind.TEXT}
    kind = kind or (OptionKind.CHOICE if choices else kind_by_type[type(default)])
    spec = OptionSpec(
        "",
        default,
        label,
        help,
        kind,
        choices or {},
        aliases or {},
        minimum,
        maximum,
        advanced,
        only_if,
        legacy_default,
    )
    return field(default=default, metadata={"option": spec})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base class of option sets. Construction parses and validates every value."""

    def __post_init__(self) -> None:
        for spec in get_option_specs(type(self)).values():
            object.__setattr__(self, spec.name, spec.parse_value(getattr(self, spec.name)))

    def to_dict(self) -> dict[str, OptionValue]:
        """Return every value by option name, which is also its flag, its keyword and its stored key."""
        return {name: getattr(self, name) for name in get_option_specs(type(self))}

    def find_conflict(self, expected: Mapping[str, object]) -> OptionSpec | None:
        """Return the first applicable option whose value differs from that in `expected`, or None.

        Paths are compared by their last component, so that a file may move to another directory.
        """
        for name, spec in get_option_specs(type(self)).items():
            if name in expected and self.is_applicable(spec):
                values = getattr(self, name), spec.parse_value(expected[name])
                if spec.kind in (OptionKind.FILE, OptionKind.TEXT):
                    values = PureWindowsPath(values[0]).name, PureWindowsPath(str(values[1])).name
                if values[0] != values[1]:
                    return spec
        return None

    def is_applicable(self, spec: OptionSpec) -> bool:
        """Return whether the `only_if` condition of `spec` holds."""
        return spec.only_if is None or getattr(self, spec.only_if[0]) == spec.only_if[1]

    def get_non_default_values(self) -> dict[str, OptionValue]:
        """Return the values of the applicable options that differ from their defaults."""
        return {
            name: getattr(self, name)
            for name, spec in get_option_specs(type(self)).items()
            if getattr(self, name) != spec.default and self.is_applicable(spec)
        }


def get_option_specs(options_type: type[Options]) -> dict[str, OptionSpec]:
    """Return every option of `options_type` by name, in declaration order."""
    return _collect_option_specs(cast(Hashable, options_type))


def get_legacy_defaults(options_type: type[Options]) -> dict[str, OptionValue]:
    """Return the `legacy_default` of each option of `options_type` that has one, by name."""
    specs = get_option_specs(options_type)
    return {name: spec.legacy_default for name, spec in specs.items() if spec.legacy_default is not None}


@cache
def _collect_option_specs(options_type: type[Options]) -> dict[str, OptionSpec]:
    declared: dict[str, OptionSpec] = {
        declared_field.name: declared_field.metadata["option"]
        for base in reversed(options_type.__mro__)
        if issubclass(base, Options)
        for declared_field in fields(base)
        if declared_field.metadata
    }
    return {name: replace(spec, name=name, default=getattr(options_type, name)) for name, spec in declared.items()}


def validate_threshold(raw_value: Any) -> float | None:
    """Return `raw_value` as a float, or None for None. Raises `OptionError` unless it is a finite number."""
    if raw_value is None:
        return None
    is_number = isinstance(raw_value, Real) and not isinstance(raw_value, bool)
    if not (is_number and abs(raw_value) <= sys.float_info.max):
        raise OptionError(f"the threshold must be a finite number, not {raw_value!r}")
    return float(raw_value)


def reuse_option(options_type: type[Options], name: str, default: OptionValue | None = None) -> Any:
    """Declare a field with the metadata of the option `name` of `options_type`, and optionally another `default`."""
    spec = get_option_specs(options_type)[name]
    return field(default=spec.default if default is None else default, metadata={"option": spec})
