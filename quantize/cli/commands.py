"""The three commands as Typer sees them.

Each returns the module that does its work and the keywords for it. Those modules load NumPy,
which help and mistyped options should not wait for.
"""

from typing import Any

from quantize.cli import parameters as p
from quantize.options import Options

Request = tuple[str, dict[str, Any]]


def reduce(
    inputs: p.Inputs,
    k: p.Colors = None,
    max_error: p.MaxError = None,
    max_size: p.MaxSize = None,
    palette: p.PaletteSpec = None,
    keep: p.Keep = None,
    space: p.Space = Options.space,
    effort: p.Effort = Options.effort,
    attempts: p.Attempts = Options.attempts,
    seed: p.Seed = Options.seed,
    mask: p.Mask = None,
    dither: p.Dither = Options.dither,
    dither_strength: p.DitherStrength = None,
    despeckle: p.Despeckle = None,
    output: p.Output = None,
    format: p.Format = None,
    save_palette: p.SavePalette = None,
    layers: p.Layers = None,
    report: p.Report = None,
    force: p.Force = False,
    skip_existing: p.SkipExisting = False,
    skip_if_larger: p.SkipIfLarger = False,
    recursive: p.Recursive = False,
    shared_palette: p.SharedPalette = False,
    jobs: p.Jobs = None,
    scheduler: p.Scheduler = None,
    json: p.Json = False,
    quiet: p.Quiet = False,
    max_pixels: p.MaxPixels = Options.max_pixels,
    version: p.Version = False,
) -> Request:
    """Reduce images to a few well-chosen colors. An INPUT is a file, a folder, or - for stdin.

    \b
      quantize photo.jpg -k 8                        writes photo-k8.png
      quantize photo.jpg -k 128 --dither diffusion   small and smooth
      quantize photos -r -k 8 --report report.html   a tree, into photos-k8/

    Two more commands, each with its own --help:

    \b
      quantize palette INPUT...                      print or save a palette
      quantize sweep INPUT                           compare numbers of colors
    """
    keywords = locals()
    del keywords["version"]
    return "reduce", keywords


def palette(
    inputs: p.Inputs,
    k: p.Colors = None,
    palette: p.PaletteSpec = None,
    keep: p.Keep = None,
    space: p.Space = Options.space,
    effort: p.Effort = Options.effort,
    attempts: p.Attempts = Options.attempts,
    seed: p.Seed = Options.seed,
    mask: p.Mask = None,
    output: p.PaletteOutput = None,
    force: p.Force = False,
    recursive: p.Recursive = False,
    jobs: p.Jobs = None,
    scheduler: p.Scheduler = None,
    json: p.Json = False,
    quiet: p.Quiet = False,
    max_pixels: p.MaxPixels = Options.max_pixels,
) -> Request:
    """Print the one palette of all the inputs, most used color first. No image is written.

    \b
      quantize palette photo.jpg -k 6
      quantize palette sprites -r -k 32 -o game.gpl
    """
    return "palette", locals()


def sweep(
    input: p.Input,
    counts: p.Counts = None,
    palette: p.PaletteSpec = None,
    keep: p.Keep = None,
    space: p.Space = Options.space,
    effort: p.Effort = Options.effort,
    attempts: p.Attempts = Options.attempts,
    seed: p.Seed = Options.seed,
    mask: p.Mask = None,
    dither: p.Dither = Options.dither,
    dither_strength: p.DitherStrength = None,
    despeckle: p.Despeckle = None,
    output: p.SheetOutput = None,
    format: p.Format = None,
    force: p.Force = False,
    jobs: p.Jobs = None,
    json: p.Json = False,
    quiet: p.Quiet = False,
    max_pixels: p.MaxPixels = Options.max_pixels,
) -> Request:
    """Compare the error and the file size at several numbers of colors, and mark the elbow.

    \b
      quantize sweep photo.jpg
      quantize sweep photo.jpg -k 2-8,16,32 -o sheet.png
    """
    return "sweep", locals()
