"""Run the command that was named, and turn any error into one line and an exit status."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module

import typer

from quantize.cli.commands import COMMANDS
from quantize.cli.parsing import parse
from quantize.cli.terminal import complain
from quantize.errors import OptionError, QuantizeError

FAILED, WRONG_USAGE = 1, 2


def run(arguments: Sequence[str] | None = None, loaded: Callable[[int], None] | None = None) -> int:
    """Run a command line and return its exit status; `loaded` is called after the imports."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    name = "quantize"
    if words and f"{name} {words[0]}" in COMMANDS:
        name = f"{name} {words.pop(0)}"
    try:
        if not words:
            parse(name, ["--help"])
            return WRONG_USAGE  # A script whose list of files was empty must not go on.
        keywords = parse(name, words)
        if isinstance(keywords, int):
            return keywords
        module = import_module(f"quantize.cli.{COMMANDS[name].module}")
        if loaded:
            loaded(keywords["max_pixels"])
        return 0 if module.run(**keywords) else FAILED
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
