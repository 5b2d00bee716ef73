"""The errors that users are meant to see, and messages whose option names each front end formats.

A message that names an option is a template string:

    raise OptionError(t"{OptionRef('share')} must be at most 1, not {share:g}")
"""

import copyreg
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Any, Self


@dataclass(frozen=True)
class OptionRef:
    """An option in a message: its Python keyword `name`, and optionally a `value` for it."""

    name: str
    value: str | float | None = None

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        value = json.dumps(self.value, ensure_ascii=False) if isinstance(self.value, str) else self.value
        return f"{self.name}={value}"


class Message(str):
    """The concatenation of `values`, formatted for Python. `parts` retains each `OptionRef` for `format_message`.

    No text is parsed, so a story or a file name cannot be mistaken for an option.
    """

    parts: tuple[str | OptionRef, ...]

    def __new__(cls, *values: object) -> Self:
        parts = tuple(part for value in values for part in _flatten_parts(value))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    @classmethod
    def join_parts(cls, separator: str, values: Iterable[object]) -> Self:
        """Return `values` joined by `separator`. Unlike `str.join`, this retains each `OptionRef`."""
        return cls(*[part for value in values for part in (separator, value)][1:])


def _flatten_parts(value: object) -> Iterator[str | OptionRef]:
    match value:
        case Template():
            for item in value:
                if isinstance(item, str):
                    yield item
                elif item.conversion or item.format_spec:
                    yield format(convert(item.value, item.conversion), item.format_spec)
                else:
                    yield from _flatten_parts(item.value)
        case InputError(message=message) | (Message() as message):
            yield from message.parts
        case _:
            yield value if isinstance(value, OptionRef) else str(value)


def format_message(message: object, format_option: Callable[[OptionRef], str]) -> str:
    """Return the text of `message`, an error or a warning, with `format_option` applied to each option."""
    return "".join(part if isinstance(part, str) else format_option(part) for part in _flatten_parts(message))


class InputError(ValueError):
    """The input cannot be used. `message` is one line: the file, the location and the cause."""

    def __init__(self, message: str | Template) -> None:
        self.message = Message(message)
        super().__init__(str(self.message))

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the options that the message mentions, in order."""
        return tuple(dict.fromkeys(part.name for part in self.message.parts if isinstance(part, OptionRef)))

    def __reduce__(self) -> tuple[Any, ...]:
        # Bypasses `__init__`, whose parameters differ between subclasses.
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class OptionError(InputError):
    """An option has an invalid value, or conflicts with another option."""


class ReadError(InputError):
    """An input file, feed or table is missing, unreadable or malformed."""


class CorruptFileError(ReadError):
    """A workspace or model file is corrupt, or is another kind of file."""


class NewerFormatError(ReadError):
    """A workspace, model or settings file needs a later nedviewer."""


class LimitError(InputError):
    """The input exceeds a size limit."""


class WriteError(InputError):
    """An output cannot be written."""


class Cancelled(Exception):
    """The user cancelled the operation."""
