"""The errors that callers catch. Each message is one line: the cause, then what to do."""


class QuantizeError(ValueError):
    """An input cannot be read, or a result cannot be made or written."""


class OptionError(QuantizeError):
    """A setting is out of range or contradicts another, whatever the input."""
