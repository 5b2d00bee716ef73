"""Options for reading input. Any that is unset is inferred from the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from nedviewer.support.errors import OptionError, OptionRef

Field = Literal["text", "title", "id", "time", "event", "category", "source", "url"]
Order = Literal["time", "file"]
DateOrder = Literal["day", "month", "year"]

FIELDS: tuple[Field, ...] = get_args(Field)
ORDERS: tuple[Order, ...] = get_args(Order)
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
POLL_SECONDS = 60.0
_SCALAR_OPTIONS = ("labels", "order", "date_order", "encoding", "sheet", "skip_bad_lines")


@dataclass(frozen=True)
class ReadOptions:
    """`columns` maps a field to its column name, or to "" for none. `date_order` is a date's first part."""

    columns: Mapping[Field, str] = field(default_factory=dict)
    order: Order = "time"
    date_order: DateOrder | None = None
    labels: Path | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_lines: bool = False

    def __post_init__(self) -> None:
        for name, values, choices in (
            ("order", [self.order], ORDERS),
            ("date_order", [] if self.date_order is None else [self.date_order], DATE_ORDERS),
            ("columns", self.columns, FIELDS),
        ):
            if invalid := [value for value in values if value not in choices]:
                raise OptionError(t"{OptionRef(name)} must be one of {', '.join(choices)}, not {invalid[0]!r}")

    @classmethod
    def pop_from(cls, keywords: dict[str, Any]) -> ReadOptions:
        """Remove the read options, such as `text_column` and `date_order`, from `keywords`, and return them."""
        columns = {
            story_field: name
            for story_field in FIELDS
            if (name := keywords.pop(f"{story_field}_column", None)) is not None
        }
        values = {name: value for name in _SCALAR_OPTIONS if (value := keywords.pop(name, None)) is not None}
        if "labels" in values:
            values["labels"] = Path(values["labels"])
        return cls(columns, **values)

    def get_overrides(self) -> dict[str, str | bool]:
        """Return the options that are not at their defaults, by keyword."""
        return {f"{story_field}_column": name for story_field, name in self.columns.items()} | {
            name: value if isinstance(value, bool) else str(value)
            for name in _SCALAR_OPTIONS
            if (value := getattr(self, name)) != getattr(DEFAULT_OPTIONS, name)
        }

    def to_arguments(self, paths: Sequence[Path]) -> tuple[str, ...]:
        """Return the command-line arguments that read `paths` with these options."""
        arguments = list(map(str, paths))
        for name, value in self.get_overrides().items():
            arguments += [f"--{name.replace('_', '-')}", *([value] if isinstance(value, str) else [])]
        return tuple(arguments)


DEFAULT_OPTIONS = ReadOptions()
