"""Pick the command, parse its arguments, and turn any error into one line and an exit status."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import groupby
from typing import Any

import typer
from typer.core import TyperCommand

from quantize.cli import commands
from quantize.cli.terminal import complain
from quantize.errors import OptionError, QuantizeError

FAILED, WRONG_USAGE = 1, 2
HELP_WIDTH = 100
# How to read a value, by its name in the help.
NUMBERS = {"N": int, "N|auto": int, "E": float, "X": float}

COMMANDS: dict[str, Callable[..., Any]] = {
    "quantize": commands.reduce,
    "quantize palette": commands.palette,
    "quantize sweep": commands.sweep,
}


class _SectionedCommand(TyperCommand):
    """Plain help in sections. Typer has them only through Rich, which is slow to load."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for parameter in self.get_params(ctx):
            vars(parameter)["process_value"] = partial(_plain_value, parameter)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [str(self.params[0].metavar), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        def section(parameter: Any) -> str:
            return getattr(parameter, "rich_help_panel", None) or "Other"

        for title, parameters in groupby(self.get_params(ctx), section):
            if records := [record for it in parameters if (record := it.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)


def build(name: str) -> Any:
    """The parser of one command. Without a group, the default command needs no name of its own."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": HELP_WIDTH}
    app.command(cls=_SectionedCommand, context_settings=settings)(COMMANDS[name])
    return typer.main.get_command(app)


def _plain_value(parameter: Any, context: Any, value: Any) -> Any:
    """A value for `Options` to check. Typer's checks load Pydantic, a third of a whole run."""
    if (parameter.callback and value) or (parameter.required and not value):
        return type(parameter).process_value(parameter, context, value)
    if isinstance(value, str) and parameter.metavar in NUMBERS:
        with suppress(ValueError):
            return NUMBERS[parameter.metavar](value)
    return list(value) if isinstance(value, tuple) else value


def run(arguments: Sequence[str] | None = None, loaded: Callable[[], None] | None = None) -> int:
    """Run a command line and return its exit status; `loaded` is called after the imports."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    name = "quantize"
    if words and f"{name} {words[0]}" in COMMANDS:
        name = f"{name} {words.pop(0)}"
    try:
        parsed = build(name).main(words, prog_name=name, standalone_mode=False)
        if isinstance(parsed, int):  # --help or --version has answered, without loading NumPy.
            return parsed
        module, keywords = parsed
        action = import_module(f"quantize.cli.{module}")
        if loaded:
            loaded()
        return 0 if action.run(**keywords) else FAILED
    except typer.TyperException as error:
        complain(f"{error.format_message().rstrip('.')}; see '{name} --help'", name)
        return WRONG_USAGE
    except BrokenPipeError:  # A reader such as `head` has had enough.
        return FAILED
    except OSError as error:
        place = error.filename or "standard output"  # Errors from files carry their name.
        complain(f"{place}: {error.strerror}" if error.strerror else str(error), name)
        return FAILED
    except QuantizeError as error:
        complain(str(error), name)
        return WRONG_USAGE if isinstance(error, OptionError) else FAILED
