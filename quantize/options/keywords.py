"""The options as the library's functions take them, for editors and type checkers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypedDict

from quantize.choices import EffortName, FormatName, SpaceName

if TYPE_CHECKING:
    from quantize.palettes.colors import ColorSpec
    from quantize.palettes.palette import PaletteSpec
    from quantize.read.source import ImageSource

PathLike = str | os.PathLike[str]
ColorCount = int | Literal["auto"]
SizeSpec = str | tuple[int | None, int | None]  # "800x480", "800x", "x480" or "50%"; or a pair.
TrimSpec = str | tuple[float | None, float | None]  # "1.5:4", "1.5:" or ":4"; or a pair.
DitherName = Literal["none", "diffusion", "floyd-steinberg", "atkinson", "ordered", "blue-noise"]
FitName = Literal["inside", "cover", "scale-down"]


class Keywords(TypedDict, total=False):
    """The options for one image."""

    colors: ColorCount | None  # The long name of `k`.
    quality: float | None
    max_error: float | None
    max_size: int | str | None
    palette: PaletteSpec | None
    keep: ColorSpec | Iterable[ColorSpec] | None
    space: SpaceName
    effort: EffortName
    attempts: int
    seed: int
    mask: ImageSource | None  # An image, or an (H, W) array of weights.
    dither: DitherName | None
    dither_strength: float | None
    smooth: float | None
    despeckle: int | None
    outline: bool | PathLike | None  # Whether to shape the regions for one; or also its file.
    recolor: PaletteSpec | None
    background: ColorSpec | None
    resize: SizeSpec | None
    fit: FitName | None
    fps: float | None
    trim: TrimSpec | None
    format: FormatName | None
    jobs: int | None
    max_pixels: int


class FileKeywords(Keywords, total=False):
    """Those, and the options that only `quantize_files` takes."""

    save_palette: PathLike | None
    layers: PathLike | None
    report: PathLike | None
    in_place: bool
    strip: bool
    dry_run: bool
    force: bool
    skip_existing: bool
    skip_if_larger: bool
    recursive: bool
    exclude: str | Iterable[str] | None
    shared_palette: bool
    animate: bool
    scheduler: str | None
