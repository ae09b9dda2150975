"""The three commands: their help, and the options that they have besides the library's."""

from typing import NamedTuple

from quantize.options.kinds import PATH, PATTERNS, SWITCH, TEXT
from quantize.options.table import OPTIONS, SECTIONS, Option


class Command(NamedTuple):
    module: str  # Holds its `run`. It loads NumPy, so it is imported only after parsing.
    help: str
    argument: Option
    options: list[Option]  # In the order of the help.


def _options(module: str, *own: Option) -> list[Option]:
    shared = [it for it in OPTIONS.values() if module in ("reduce", *it.also)]
    last = [VERSION] if module == "reduce" else []
    return sorted([*own, *_PRINTING, *shared, *last], key=lambda it: SECTIONS.index(it.section))


# fmt: off
_INPUTS = Option("inputs", "", "INPUT...", PATTERNS, "")
_INPUT = Option("input", "", "INPUT", TEXT, "")
_PRINTING = [
    Option("json", "Other", "--json", SWITCH, "Print results as JSON, one object a line."),
    Option("quiet", "Other", "-q --quiet", SWITCH,
        "Print only errors, and results that go to no file."),
]
VERSION = Option("version", "Other", "--version", SWITCH, "Show the version and exit.")
_IGNORE_BACKGROUND = Option("ignore_background", "Fit", "--ignore-background", SWITCH,
    "Leave out a plain backdrop, and the shadows on it.")
PALETTE_OUTPUT = Option("output", "Output", "-o --output FILE", PATH,
    "Save the palette as .gpl, .hex, .pal, .psppalette, .txt, .act, .aco, .ase, "
    ".json, .png or .css.")
_COUNTS = Option("counts", "Colors", "-k --colors LIST", TEXT,
    "The numbers of colors to compare, such as 4,8,16 or 2-12.")
SHEET_OUTPUT = Option("output", "Output", "-o --output FILE", PATH,
    "Draw a contact sheet with the error curve.")
# fmt: on

_REDUCE = Command(
    "reduce",
    """Reduce images to a few well-chosen colors. An INPUT is a file, a folder, or - for stdin.

    \b
      quantize shot.png --quality 80                 the smallest that looks right
      quantize photo.jpg -k 8 --smooth 0.5           a poster, as photo-k8.png
      quantize clip.mp4 --resize 480x --quality 80   a small GIF of a video
      quantize frames --animate --fps 12             a GIF of a folder of stills
      quantize photos -r -k 8 --report report.html   a tree, into photos-k8/

    Two more commands, each with its own --help:

    \b
      quantize palette INPUT...                      print or save a palette
      quantize sweep INPUT                           compare numbers of colors
    """,
    _INPUTS,
    _options("reduce"),
)

_PALETTE = Command(
    "palette",
    """Print the one palette of all the inputs, most used color first. No image is written.

    \b
      quantize palette photo.jpg -k 6
      quantize palette product.jpg -k 4 --ignore-background
      quantize palette sprites -r -k 32 -o game.gpl
    """,
    _INPUTS,
    _options("palette", _IGNORE_BACKGROUND, PALETTE_OUTPUT),
)

_SWEEP = Command(
    "sweep",
    """Compare the error and the file size at several numbers of colors, and mark the elbow.

    \b
      quantize sweep photo.jpg
      quantize sweep photo.jpg -k 2-8,16,32 -o sheet.png
    """,
    _INPUT,
    _options("sweep", _COUNTS, SHEET_OUTPUT),
)

COMMANDS = {"quantize": _REDUCE, "quantize palette": _PALETTE, "quantize sweep": _SWEEP}
