"""Turn a command's words into keywords, with Typer."""

import inspect
import os
from contextlib import suppress
from typing import Any

import typer

from quantize import __version__
from quantize.cli.commands import COMMANDS, VERSION
from quantize.cli.equivalents import foreign_habit
from quantize.errors import OptionError
from quantize.options.kinds import SWITCH, Kind
from quantize.options.table import Option

# The versions of Typer that `shortcut` is tested on. With any other, only its public API is used.
TESTED_TYPERS = ("0.35.", "0.36.")
# Typer 0.36 renamed this keyword, and deprecated the old name.
_DESCRIPTION = "help" if typer.__version__.startswith("0.35.") else "description"
# The most columns that the help takes, however wide the terminal is.
HELP_WIDTH = 100
# Elsewhere the shell expands wildcards, and one that arrives was quoted on purpose.
EXPANDS_WILDCARDS = os.name == "nt"


def parse(name: str, words: list[str]) -> dict[str, Any] | int:
    """The keywords for the command's `run`, or the exit status after --help or --version."""
    if advice := foreign_habit(name, words):
        raise OptionError(advice)
    keywords = build(name)(words, prog_name=name, standalone_mode=False)
    if isinstance(keywords, int):
        return keywords
    keywords.pop(VERSION.name, None)
    if keywords.get("k"):
        with suppress(ValueError):  # The library takes "auto", and refuses any other word.
            keywords["k"] = int(keywords["k"])
    if EXPANDS_WILDCARDS:
        _expand_inputs(keywords)
    return dict(keywords)


def build(name: str) -> typer.Typer:
    """The parser of one command. Without a group, the default command needs no name of its own."""
    command = COMMANDS[name]
    argument = typer.Argument(metavar=command.argument.metavar, hidden=True)
    declared = [(command.argument, argument), *((it, _declaration(it)) for it in command.options)]

    def collect(**keywords: Any) -> dict[str, Any]:
        return keywords

    # Typer takes a command's help and parameters from its function.
    collect.__doc__ = command.help
    collect.__annotations__ = {option.name: _type_of(option.kind) for option, _ in declared}
    collect.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=declaration)
            for option, declaration in declared
        ]
    )
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": HELP_WIDTH}
    if typer.__version__.startswith(TESTED_TYPERS):
        from quantize.cli.shortcut import QuickCommand

        app.command(cls=QuickCommand, context_settings=settings)(collect)
    else:
        app.command(context_settings=settings)(collect)
    return app


def _declaration(option: Option) -> Any:
    description: dict[str, Any] = {_DESCRIPTION: option.help}
    return typer.Option(
        False if option.kind is SWITCH else None if option.kind.is_repeated else option.default,
        *option.flags,
        metavar=option.metavar,
        rich_help_panel=option.section,
        callback=_print_version if option is VERSION else None,
        is_eager=option is VERSION,
        **description,
    )


def _type_of(kind: Kind) -> Any:
    """The library checks ranges and choices, so that it and the command give the same errors."""
    if kind.is_repeated:
        return list[str]
    return (
        str if kind.choices else {"switch": bool, "whole": int, "number": float}.get(kind.name, str)
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"quantize {__version__}")
        raise typer.Exit


def _expand_inputs(keywords: dict[str, Any]) -> None:
    if "inputs" in keywords:
        keywords["inputs"] = [path for word in keywords["inputs"] for path in _matches(word)]
        return
    pattern = keywords["input"]
    keywords["input"], *others = _matches(pattern)
    if others:
        raise OptionError(f"{pattern} matches {len(others) + 1} files; give one")


def _matches(pattern: str) -> list[str]:
    """The paths that match, in order. With none, the pattern stays, and fails as a missing file."""
    from glob import glob

    # Only * and ? are wildcards on Windows; brackets are common in names.
    found = glob(pattern.replace("[", "[[]"), recursive=True)  # noqa: PTH207 (takes any drive)
    return sorted(found) or [pattern]
