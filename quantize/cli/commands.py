"""The three commands: their help, and which parameters each one takes."""

from typing import NamedTuple

from quantize.cli import parameters as p


class Command(NamedTuple):
    module: str  # Holds its `run`. It loads NumPy, so it is imported only after parsing.
    help: str
    argument: p.Parameter
    sections: dict[str, list[p.Parameter]]  # The options, under their titles in the help.

    @property
    def parameters(self) -> list[p.Parameter]:
        return [self.argument, *(it for section in self.sections.values() for it in section)]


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
    p.INPUTS,
    {
        "Colors": [p.QUALITY, p.COLORS, *p.BUDGETS, *p.GIVEN_COLORS],
        "Fit": p.FIT,
        "Look": [*p.SIZE, *p.LOOK],
        "Animation": [p.ANIMATE, *p.TIMING],
        "Output": [p.OUTPUT, p.IN_PLACE, p.STRIP, p.FORMAT, *p.EXTRAS, p.FORCE, *p.SKIPS],
        "Batch": [*p.SCAN, p.DRY_RUN, p.SHARED_PALETTE, p.JOBS, p.SCHEDULER],
        "Other": [*p.OTHER, p.VERSION],
    },
)

_PALETTE = Command(
    "palette",
    """Print the one palette of all the inputs, most used color first. No image is written.

    \b
      quantize palette photo.jpg -k 6
      quantize palette product.jpg -k 4 --ignore-background
      quantize palette sprites -r -k 32 -o game.gpl
    """,
    p.INPUTS,
    {
        "Colors": [p.COLORS, *p.GIVEN_COLORS],
        "Fit": [p.IGNORE_BACKGROUND, *p.FIT, *p.SIZE],
        "Animation": p.TIMING,
        "Output": [p.PALETTE_OUTPUT, p.FORCE],
        "Batch": [*p.SCAN, p.JOBS, p.SCHEDULER],
        "Other": p.OTHER,
    },
)

_SWEEP = Command(
    "sweep",
    """Compare the error and the file size at several numbers of colors, and mark the elbow.

    \b
      quantize sweep photo.jpg
      quantize sweep photo.jpg -k 2-8,16,32 -o sheet.png
    """,
    p.INPUT,
    {
        "Colors": [p.COUNTS, *p.GIVEN_COLORS],
        "Fit": p.FIT,
        "Look": [*p.SIZE, *p.LOOK],
        "Animation": p.TIMING,
        "Output": [p.SHEET_OUTPUT, p.FORMAT, p.FORCE],
        "Batch": [p.JOBS],
        "Other": p.OTHER,
    },
)

COMMANDS = {"quantize": _REDUCE, "quantize palette": _PALETTE, "quantize sweep": _SWEEP}
