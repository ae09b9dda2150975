"""Each option's flags and help, once for all the commands. The library checks the values."""

from typing import Annotated, Any, get_args

import typer

from quantize import __version__
from quantize.options import (
    DEFAULT_BUDGET_COLORS,
    DEFAULT_COLORS,
    MAX_COLORS,
    DitherName,
    EffortName,
    FormatName,
    SpaceName,
)


def _option(section: str, usage: str, help: str, **more: Any) -> Any:
    """An option from its line in the help, such as "-j --jobs N"."""
    flags = [word for word in usage.split() if word.startswith("-")]
    value = None if usage.split()[-1] in flags else usage.split()[-1]
    return typer.Option(*flags, metavar=value, help=help, rich_help_panel=section, **more)


def _choices(names: Any) -> str:
    *others, last = get_args(names)
    return f"{', '.join(others)} or {last}"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"quantize {__version__}")
        raise typer.Exit


# fmt: off
Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", hidden=True)]
Input = Annotated[str, typer.Argument(metavar="INPUT", hidden=True)]

Colors = Annotated[str | None, _option("Colors", "-k --colors N|auto",
    f"The number of colors, 1 to {MAX_COLORS}; auto takes the elbow.  [default: {DEFAULT_COLORS}]")]
Counts = Annotated[str | None, _option("Colors", "-k --colors LIST",
    "The numbers of colors to compare, such as 4,8,16 or 2-12.")]
MaxError = Annotated[float | None, _option("Colors", "--max-error E",
    f"Use the fewest colors with delta_e at most E; -k is the cap, or {DEFAULT_BUDGET_COLORS}.")]
MaxSize = Annotated[str | None, _option("Colors", "--max-size SIZE",
    "Give the best result whose file fits, such as 200KB; -k is the cap likewise.")]
PaletteSpec = Annotated[str | None, _option("Colors", "--palette SPEC",
    "Use these colors: a palette file, an image, a list such as '#112233,white', or bw, gray4, "
    "gray16, web, cga, gameboy or eink6. With -k, the best k of them.")]
Keep = Annotated[list[str] | None, _option("Colors", "--keep COLOR",
    "Put this exact color in the palette; it counts toward k. Repeatable.")]

Space = Annotated[str, _option("Fit", "--space NAME",
    f"Where distance is measured: {_choices(SpaceName)}.")]
Effort = Annotated[str, _option("Fit", "--effort LEVEL",
    f"Time against quality and size: {_choices(EffortName)}.")]
Attempts = Annotated[int, _option("Fit", "--attempts N",
    "Fit this many times and keep the best.")]
Seed = Annotated[int, _option("Fit", "--seed N",
    "Start the fit from other random choices.")]
Mask = Annotated[str | None, _option("Fit", "--mask FILE",
    "A gray image of the same size: the lighter a pixel, the more it counts.")]

Dither = Annotated[str, _option("Look", "--dither METHOD",
    f"Hide banding in a pattern: {_choices(DitherName)}.")]
DitherStrength = Annotated[float | None, _option("Look", "--dither-strength X",
    "How strongly to dither, from 0 to 1.")]
Despeckle = Annotated[int | None, _option("Look", "--despeckle N",
    "Merge islands of under N pixels into a neighbor.")]

Output = Annotated[str | None, _option("Output", "-o --output FILE|DIR|-",
    "Where to write; by default img-k8.png beside img.jpg, and photos-k8/ beside photos/.")]
PaletteOutput = Annotated[str | None, _option("Output", "-o --output FILE",
    "Save the palette as .gpl, .hex, .pal, .txt, .act, .ase, .json, .png or .css.")]
SheetOutput = Annotated[str | None, _option("Output", "-o --output FILE",
    "Draw a contact sheet with the error curve.")]
Format = Annotated[str | None, _option("Output", "--format NAME",
    f"The image format: {_choices(FormatName)}.")]
SavePalette = Annotated[str | None, _option("Output", "--save-palette FILE",
    "Also save the palette, in the format that the extension names.")]
Layers = Annotated[str | None, _option("Output", "--layers DIR",
    "Also write one black-on-white PNG for each color.")]
Report = Annotated[str | None, _option("Output", "--report FILE.html",
    "Also write a page that compares before and after.")]
Force = Annotated[bool, _option("Output", "-f --force",
    "Replace files that exist.")]
SkipExisting = Annotated[bool, _option("Output", "--skip-existing",
    "Write only the files that are missing; this resumes a run.")]
SkipIfLarger = Annotated[bool, _option("Output", "--skip-if-larger",
    "Do not write a result that is larger than its input.")]

Recursive = Annotated[bool, _option("Batch", "-r --recursive",
    "Search subfolders too.")]
SharedPalette = Annotated[bool, _option("Batch", "--shared-palette",
    "Fit one palette to all the inputs.")]
Jobs = Annotated[int | None, _option("Batch", "-j --jobs N",
    "Use at most N threads.  [default: one a core]")]
Scheduler = Annotated[str | None, _option("Batch", "--scheduler ADDRESS",
    "Run on this Dask cluster.")]

Json = Annotated[bool, _option("Other", "--json",
    "Print results as JSON, one object a line.")]
Quiet = Annotated[bool, _option("Other", "-q --quiet",
    "Print only errors, and results that go to no file.")]
MaxPixels = Annotated[int, _option("Other", "--max-pixels N",
    "Refuse an input with more pixels over all its frames.")]
Version = Annotated[bool, _option("Other", "--version",
    "Show the version and exit.", callback=_print_version, is_eager=True)]
# fmt: on
