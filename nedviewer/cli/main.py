"""The `nedviewer` command."""

import logging
from pkgutil import resolve_name
from typing import Any

import click

from nedviewer.cli.terminal import STDERR_HANDLER, configure_standard_output, format_flag
from nedviewer.support.errors import InputError, format_message
from nedviewer.support.files import clean_up_on_termination
from nedviewer.support.process_tuning import skip_blas_import

# Commands are imported lazily so that --help is fast, which requires their summaries to be defined here.
COMMANDS = {
    "window": "Open the window. This is the default command.",
    "detect": "Score every story of a stream.",
    "update": "Add new stories to a workspace, and score those alone.",
    "sources": "List or edit a workspace's saved feeds.",
    "watch": "List or edit a workspace's watchlist.",
    "events": "Group a stream's stories into events.",
    "evaluate": "Measure a file of scores against a stream's labels.",
    "report": "Write a self-contained page about a run and its errors.",
    "sweep": "Measure the cost of many settings.",
    "train": "Learn a model from labelled history.",
    "classify": "Measure how well neighbours predict categories.",
}


class LazyCommandGroup(click.Group):
    """Imports each command on first use, defaults to `window`, and prints errors as one line."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        configure_standard_output()
        with clean_up_on_termination():
            return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"nedviewer.cli.{cmd_name}:command") if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_command = args and args[0] in (*COMMANDS, *ctx.help_option_names, "--version")
        return super().parse_args(ctx, args if has_command else ["window", *args])

    def invoke(self, ctx: click.Context) -> Any:
        skip_blas_import()
        logging.getLogger("nedviewer").addHandler(STDERR_HANDLER)
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(format_message(error, format_flag)) from error
        except click.UsageError as error:
            # Without its context, click prints the message alone: one line, like every other error.
            raise click.UsageError(error.format_message()) from error


@click.group(
    cls=LazyCommandGroup,
    subcommand_metavar="[FILE | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="nedviewer")
def main() -> None:
    """Find the first story of each event in a news stream.

    With no command, opens the window on FILE, a stream or a workspace, or else on the sample.
    """
