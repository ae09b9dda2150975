"""Words, numbers and colors as they are shown to a person."""

import os
import re
import sys
from typing import TextIO

from quantize.color.luma import LUMA
from quantize.views.units import size_text

BOLD, FAINT, RED, YELLOW = "1", "2", "31", "33"
ERASE_LINE = "\r\x1b[K"
# On a color with a higher luma than this, out of 255, black text reads better than white.
LIGHT_LUMA = 140

# Control codes, line breaks, direction overrides, and the bytes of an undecodable name.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: object) -> str:
    """The text with escapes in place of anything that a terminal would act on."""
    text = str(text)
    return text if text.isprintable() else re.sub(_UNSAFE, lambda it: ascii(it[0])[1:-1], text)


def has_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def styled(text: str, style: str, stream: TextIO) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if has_color(stream) else text


def say(line: str) -> None:
    """Print a message to stderr, over the progress bar if there is one."""
    print(f"{ERASE_LINE if has_color(sys.stderr) else ''}{line}", file=sys.stderr, flush=True)


def complain(message: str, command: str = "quantize") -> None:
    say(f"{styled(f'{command}:', RED, sys.stderr)} {printable(message)}")


def print_json(value: object) -> None:
    import json

    print(json.dumps(value), flush=True)


def swatch(color: str, text: str) -> str:
    """`text` on the color "#rrggbb[aa]", in black or white, whichever reads better."""
    red, green, blue, *alpha = bytes.fromhex(color[1:])
    if alpha == [0]:
        return f"\x1b[{FAINT}m{text if text.strip() else '░' * len(text)}\x1b[0m"
    is_light = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue > LIGHT_LUMA
    ink = "0;0;0" if is_light else "255;255;255"
    return f"\x1b[48;2;{red};{green};{blue};38;2;{ink}m{text}\x1b[0m"


def size_change(before: int, after: int) -> str:
    return f"{size_text(before)} -> {size_text(after)} ({after / before - 1:+.0%})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
