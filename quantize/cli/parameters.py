"""Every parameter's flags, type, default and help, once for all the commands.

Ranges and choices are checked by the library, so that it and the command give the same errors.
"""

from typing import Any, get_args

from quantize.choices import (
    DEFAULT_COLORS,
    DEFAULT_FPS,
    MAX_COLORS,
    MAX_VIDEO_FPS,
    EffortName,
    FormatName,
    SpaceName,
)
from quantize.options import DEFAULT_BUDGET_COLORS, DitherName, Options


class Parameter:
    """An option or an argument, declared by its `usage` in the help, such as "-j --jobs N".

    `type` is that of a given value. The keyword is the long flag's name, unless `name` is given.
    """

    def __init__(
        self, usage: str, type: Any, help: str = "", *, default: Any = None, name: str = ""
    ) -> None:
        words = usage.split()
        self.flags = [word for word in words if word.startswith("-")]
        self.metavar = None if words[-1] in self.flags else words[-1]
        self.name = name or self.flags[-1].removeprefix("--").replace("-", "_")
        self.type, self.help = type, help
        self.default = False if type is bool else default


def _choices(names: Any) -> str:
    *others, last = get_args(names)
    return f"{', '.join(others)} or {last}"


# fmt: off
INPUTS = Parameter("INPUT...", list[str], name="inputs")
INPUT = Parameter("INPUT", str, name="input")

COLORS = Parameter("-k --colors N|auto", str,
    f"The number of colors, 1 to {MAX_COLORS}. auto takes a graphic's own inks, and for a photo "
    f"a poster's few: 6 or more, where the error stops falling fast.  [default: {DEFAULT_COLORS}]",
    name="k")
COUNTS = Parameter("-k --colors LIST", str,
    "The numbers of colors to compare, such as 4,8,16 or 2-12.", name="counts")
QUALITY = Parameter("--quality Q", float,
    "The smallest file that scores at least Q, such as 80. 90 looks like the original, 80 differs "
    f"only when enlarged, and 70 shows faint grain. -k is the cap, or {DEFAULT_BUDGET_COLORS}. "
    "A photo without transparency is still smaller as JPEG or AVIF.")
BUDGETS = [
    Parameter("--max-size SIZE", str, "The best score whose file fits, such as 200KB."),
    Parameter("--max-error E", float,
        "The fewest colors with a mean error (delta_e) of at most E, such as 2."),
]
GIVEN_COLORS = [
    Parameter("--palette SPEC", str,
        "Use these colors: a palette file, an image, a list such as '#112233,white', or bw, "
        "gray4, gray16, web, cga, gameboy, pico8 or eink6. With -k, the best k of them."),
    Parameter("--keep COLOR", list[str],
        "Put this exact color in the palette; it counts toward k. Repeatable."),
]

FIT = [
    Parameter("--space NAME", str,
        f"Where distance is measured: {_choices(SpaceName)}.", default=Options.space),
    Parameter("--effort LEVEL", str,
        f"Time against quality and size: {_choices(EffortName)}.", default=Options.effort),
    Parameter("--attempts N", int,
        "Fit this many times and keep the best.", default=Options.attempts),
    Parameter("--seed N", int,
        "Start the fit from other random choices.", default=Options.seed),
    Parameter("--mask FILE", str,
        "A gray image of the same size: the lighter a pixel, the more it counts."),
]
IGNORE_BACKGROUND = Parameter("--ignore-background", bool,
    "Leave out a plain backdrop, and the shadows on it.")

SIZE = [
    Parameter("--background COLOR", str,
        "Lay the image on this color first, which removes transparency."),
    Parameter("--resize WxH|Wx|xH|N%", str, "Scale the image before its colors are chosen."),
    Parameter("--fit HOW", str,
        "inside keeps the whole image within WxH; scale-down does so without ever enlarging; "
        "cover crops to exactly that.  [default: inside]"),
]

ANIMATE = Parameter("--animate", bool,
    "Join the inputs, in natural order (2 before 10), into one animation.")
TIMING = [
    Parameter("--fps N", float,
        f"Frames a second, such as 12.  [default: a video's own, up to {MAX_VIDEO_FPS}; "
        f"{DEFAULT_FPS} for stills]"),
    Parameter("--trim START:END", str, "Take only these seconds, such as 2:5.5, 2: or :5.5."),
]

LOOK = [
    Parameter("--dither METHOD", str,
        f"Hide banding in a pattern: {_choices(DitherName)}."),
    Parameter("--dither-strength X", float, "How strongly to dither, from 0 to 1."),
    Parameter("--smooth X", float,
        "Flat shapes with clean outlines, from 0 to 1; 0.5 makes a good poster."),
    Parameter("--despeckle N", int, "Merge islands of under N pixels into a neighbor."),
    Parameter("--recolor SPEC", str,
        "Write these colors in place of the palette's, which runs from dark to light."),
]

OUTPUT = Parameter("-o --output FILE|DIR|-", str,
    "Where to write; by default img-k8.png beside img.jpg, and photos-k8/ beside photos/.")
PALETTE_OUTPUT = Parameter("-o --output FILE", str,
    "Save the palette as .gpl, .hex, .pal, .psppalette, .txt, .act, .aco, .ase, "
    ".json, .png or .css.")
SHEET_OUTPUT = Parameter("-o --output FILE", str, "Draw a contact sheet with the error curve.")
FORMAT = Parameter("--format NAME", str, f"The image format: {_choices(FormatName)}.")
EXTRAS = [
    Parameter("--save-palette FILE", str,
        "Also save the palette, in the format that the extension names."),
    Parameter("--layers DIR", str,
        "Also write a file for each color: a black-on-white PNG, or with SVG its shapes."),
    Parameter("--outline FILE.svg", str,
        "Also write a sheet for painting by numbers; regions too small for one are merged."),
    Parameter("--report FILE.html", str, "Also write a page that compares before and after."),
]
IN_PLACE = Parameter("--in-place", bool,
    "Replace each input by its result, if that is smaller and of the same format.")
STRIP = Parameter("--strip", bool, "With --in-place, drop text chunks and comments too.")
DRY_RUN = Parameter("--dry-run", bool, "Do the work and report it, but write nothing.")
FORCE = Parameter("-f --force", bool, "Replace files that exist.")
SKIPS = [
    Parameter("--skip-existing", bool,
        "Write only the files that are missing; this resumes a run."),
    Parameter("--skip-if-larger", bool, "Do not write a result that is larger than its input."),
]

SCAN = [
    Parameter("-r --recursive", bool, "Search subfolders too."),
    Parameter("--exclude GLOB", list[str],
        "Leave out the files and folders that match, such as 'vendor' or '*.9.png'. Repeatable."),
]
SHARED_PALETTE = Parameter("--shared-palette", bool, "Fit one palette to all the inputs.")
JOBS = Parameter("-j --jobs N", int, "Use at most N threads.  [default: one a core]")
SCHEDULER = Parameter("--scheduler ADDRESS", str, "Run on this Dask cluster.")

OTHER = [
    Parameter("--json", bool, "Print results as JSON, one object a line."),
    Parameter("-q --quiet", bool, "Print only errors, and results that go to no file."),
    Parameter("--max-pixels N", int,
        "Refuse an input with more pixels over all the frames that are kept.",
        default=Options.max_pixels),
]
VERSION = Parameter("--version", bool, "Show the version and exit.")
# fmt: on
