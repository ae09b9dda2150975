"""The errors that callers catch. Each message is one line: the cause, then what to do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# The most characters of a user's text that a message repeats, so that it stays one line.
QUOTED_LENGTH = 40


class QuantizeError(ValueError):
    """An input cannot be read, or a result cannot be made or written."""


class OptionError(QuantizeError):
    """A setting is out of range or contradicts another, whatever the input."""

    def __init__(self, message: str, options: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.options = options  # The keywords that are involved, where those are known.


class NotAnimated(QuantizeError):
    """A still image was to be trimmed, or given a frame rate."""


class BudgetMissed(QuantizeError):
    """No result is as good, or as small, as was asked."""


class TooIntricate(QuantizeError):
    """A result has too many borders to be traced."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message or "it is too intricate to trace; add or raise --smooth, or use fewer colors"
        )


class FrameError(QuantizeError):
    """One of the stills that were to be joined cannot be used. Its `number` counts from 0."""

    def __init__(self, number: int, name: str, problem: str) -> None:
        super().__init__(number, name, problem)
        self.number, self.name, self.problem = number, name, problem

    def __str__(self) -> str:
        return f"{self.name}: {self.problem}"


class WorkersLost(Exception):
    """No worker is left to finish the run."""


def quoted(value: object) -> str:
    """A user's value, cut short and with control characters escaped, for a message."""
    text = str(value)
    return repr(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "...")


@contextmanager
def wrong_usage(name: object = None) -> Iterator[None]:
    """Blame the options for whatever a stage refuses, and start the message with `name`."""
    try:
        yield
    except QuantizeError as error:
        raise OptionError(f"{name}: {error}" if name else str(error)) from None


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the message of an input's error with its path, if it has one."""
    try:
        yield
    except QuantizeError as error:
        if isinstance(error, OptionError) or not isinstance(source, str | os.PathLike):
            raise
        raise QuantizeError(f"{os.fspath(source)}: {error}") from error.__cause__
