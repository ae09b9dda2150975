"""A quicker start and help in sections. Both lean on Typer's internals, so only the versions that
they are tested on load this module."""

import inspect
from contextlib import suppress
from itertools import groupby
from typing import Any

from typer.core import TyperCommand


class SectionedCommand(TyperCommand):
    """Plain help in sections. Typer has them only through Rich, which is slow to load."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [str(self.params[0].metavar), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        def section(parameter: Any) -> str:
            return getattr(parameter, "rich_help_panel", None) or "Other"

        for title, parameters in groupby(self.get_params(ctx), section):
            if records := [record for it in parameters if (record := it.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)


class QuickCommand(SectionedCommand):
    """The same command, without the wait for Pydantic, which Typer loads to convert any value.

    That would add over a third to a run on one photo. This is only a shortcut: it takes command
    lines whose values are text, flags and plain numbers, and leaves every other one to Typer.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given, surplus, _ = self.make_parser(ctx).parse_args(list(args))
        assert self.callback
        # From Python 3.14, Typer's wrapper no longer inherits annotations that were assigned.
        types = inspect.unwrap(self.callback).__annotations__
        if not surplus and given.get(self.params[0].name) and not {"help", "version"} & set(given):
            with suppress(ValueError):
                ctx.params = {name: _convert(value, types[name]) for name, value in given.items()}
                return []
        return super().parse_args(ctx, args)


def _convert(value: Any, type: Any) -> Any:
    """The value as Typer would convert it. Raises ValueError wherever that is not certain."""
    if type not in (str, bool, int, float, list[str]):
        raise ValueError(type)
    if type in (int, float) and not (value.isascii() and value.replace(".", "", 1).isdigit()):
        raise ValueError(value)
    return type(value)
