"""The flags that several commands share, and loading of their input. No detector is imported here."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from nedviewer.cli.terminal import log_warning, show_progress
from nedviewer.detectors.options import OptionKind, OptionSpec, validate_threshold
from nedviewer.evaluation.costs import Costs
from nedviewer.readers.options import DATE_ORDERS, FIELDS, ORDERS, ReadOptions
from nedviewer.support.files import validate_output_path
from nedviewer.support.process_tuning import skip_pandas_import

if TYPE_CHECKING:
    from nedviewer.stream.stream import Stream
    from nedviewer.workspace.workspace import Workspace

files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path))
_READ_FLAGS = [
    *(
        click.option(f"--{field}-column", metavar="NAME", help=f"The column that contains the {field}; '' for none.")
        for field in FIELDS
    ),
    click.option(
        "--labels",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Take events from this table or TDT relevance file, joined on id.",
    ),
    click.option(
        "--order", type=click.Choice(ORDERS), default="time", help="Sort by time (default), or keep the file's order."
    ),
    click.option("--date-order", type=click.Choice(DATE_ORDERS), help="What comes first in a date such as 01/02/03."),
    click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a spreadsheet to read."),
    click.option("--skip-bad-lines", is_flag=True, help="Skip and list the malformed lines of CSV or JSON Lines."),
]
type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]
_METAVARS = {
    OptionKind.INTEGER: "N",
    OptionKind.NUMBER: "X",
    OptionKind.FILE: "FILE",
    OptionKind.LINES: "FILE",
    OptionKind.WINDOW: "5000|7d",
    OptionKind.TEXT: "NAME",
}
_MAX_LISTED_CHOICES = 8
_COST_FLAGS = {
    "miss": ("--miss-cost", "The cost of a miss"),
    "false_alarm": ("--false-alarm-cost", "The cost of a false alarm"),
    "prior": ("--prior", "The assumed share of first stories"),
}
threshold_option = click.option(
    "--threshold",
    type=float,
    metavar="T",
    callback=lambda _context, _option, value: validate_threshold(value),
    help="A story is an alarm when its novelty is at least this.",
)


def add_flag_group(
    command: Command, flags: Sequence[Decorator], parameter: str, pop_value: Callable[[dict[str, Any]], object]
) -> Command:
    """Add `flags` to `command`, which receives the result of `pop_value` on the parsed keywords as `parameter`."""

    @functools.wraps(command)
    def call_with_group(**kwargs: Any) -> Any:
        value = pop_value(kwargs)
        return command(**kwargs, **{parameter: value})

    return functools.reduce(lambda wrapped, flag: flag(wrapped), reversed(flags), cast(Command, call_with_group))


def _pop_overrides(names: Iterable[str], kwargs: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name in names if (value := kwargs.pop(name)) is not None}


def add_read_options(command: Command) -> Command:
    """Add the read flags to `command`, which receives them as `read_options`."""
    return add_flag_group(command, _READ_FLAGS, "read_options", ReadOptions.pop_from)


def validate_command_output(output_path: Path | None, read_options: ReadOptions, *input_paths: Path) -> None:
    """Raise `InputError` if `output_path` is one of `input_paths` or the label file of `read_options`.

    None, which means standard output, is always valid.
    """
    if output_path:
        validate_output_path(output_path, *input_paths, *filter(None, [read_options.labels]))


def load_input_stream(paths: Sequence[Path], read_options: ReadOptions) -> Stream:
    """Return the stream, or the workspace's stream, that `read_options` reads from `paths`, and log its warnings."""
    skip_pandas_import()
    from nedviewer.readers.read import read_stream
    from nedviewer.workspace.reader import get_workspace_path, read_workspace

    with show_progress("Reading") as progress:
        if path := get_workspace_path(paths, read_options):
            return read_workspace(path, progress).corrected_stream
        stream = read_stream(paths, read_options, progress)
    for message in stream.warnings:
        log_warning(message)
    return stream


def load_input_workspace(paths: Sequence[Path], read_options: ReadOptions) -> Workspace:
    """Like `load_input_stream`, but return a `Workspace`. A stored one includes its runs and its review."""
    skip_pandas_import()
    from nedviewer.workspace.reader import get_workspace_path, read_workspace
    from nedviewer.workspace.workspace import Workspace

    if path := get_workspace_path(paths, read_options):
        return read_workspace(path)
    return Workspace.from_stream(load_input_stream(paths, read_options))


def add_option_flags(specs: Collection[OptionSpec], notes: Mapping[str, str] | None = None) -> Decorator:
    """Return a decorator that adds a flag for each of `specs`.

    The command receives the flags that were passed, unparsed, as `overrides`. `notes` maps an option's name to the text
    that follows its help, by default its default value.
    """
    flags = [_create_flag(spec, (notes or {}).get(spec.name, format_default(spec))) for spec in specs]
    pop_value = functools.partial(_pop_overrides, [spec.name for spec in specs])
    return lambda command: add_flag_group(command, flags, "overrides", pop_value)


def format_default(option: OptionSpec) -> str:
    """Return the help note for the default of `option`, or "" if it has none."""
    if option.kind is OptionKind.SWITCH:
        return f"default: {'on' if option.default else 'off'}"
    return "" if option.default == "" else f"default: {str(option.default).removesuffix('.0')}"


def _create_flag(option: OptionSpec, note: str) -> Decorator:
    help_text = f"{option.help}  [{note}]" if note else option.help
    if option.kind is OptionKind.SWITCH:
        return click.option(f"{option.flag}/--no-{option.flag[2:]}", option.name, default=None, help=help_text)
    choices = "|".join(option.choices) if len(option.choices) <= _MAX_LISTED_CHOICES else "NAME"
    return click.option(option.flag, option.name, metavar=_METAVARS.get(option.kind, choices), help=help_text)


def add_cost_options(command: Command) -> Command:
    """Add the cost flags to `command`, which receives `costs`, or None if no cost flag was passed."""

    def pop_costs(kwargs: dict[str, Any]) -> Costs | None:
        return Costs(**overrides) if (overrides := _pop_overrides(_COST_FLAGS, kwargs)) else None

    flags = [
        click.option(flag, name, type=float, metavar="X", help=f"{help_text}.  [default: {getattr(Costs, name):g}]")
        for name, (flag, help_text) in _COST_FLAGS.items()
    ]
    return add_flag_group(command, flags, "costs", pop_costs)
