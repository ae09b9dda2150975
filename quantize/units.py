"""File sizes as people write and read them."""

import re

from quantize.errors import OptionError

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def parse_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *((?:[kmg]i?)?)b?", str(size).strip().lower())
    if not match or (count := round(float(match[1]) * _UNITS[match[2]])) < 1:
        raise OptionError(f"max-size must be a size such as 200KB or 1.5MB, not {size!r}")
    return count


def size_text(count: float) -> str:
    """Bytes to three digits, in decimal units."""
    units = ["B", "kB", "MB", "GB", "TB"]
    while round(count) >= 1000 and len(units) > 1:
        count /= 1000
        del units[0]
    return f"{count:.3g} {units[0]}"
