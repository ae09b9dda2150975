"""Every setting, with its default and its check.

The command line reads this module to build its help, so it imports nothing slow.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypedDict, get_args

from quantize.choices import (
    DEFAULT_COLORS,
    DEFAULT_MAX_PIXELS,
    MAX_COLORS,
    EffortName,
    FormatName,
    SpaceName,
)
from quantize.errors import OptionError, quoted
from quantize.read.settings import Scaling, Timing

if TYPE_CHECKING:
    from quantize.palettes.palette import Palette
    from quantize.read.source import ImageSource

ColorCount = int | Literal["auto"]
ColorSpec = str | Sequence[float]  # Text, or three or four numbers.
PaletteSpec: TypeAlias = "Palette | ImageSource | Iterable[ColorSpec]"
SizeSpec = str | tuple[int | None, int | None]  # "800x480", "800x", "x480" or "50%"; or a pair.
OutlineSpec = bool | str | os.PathLike[str]  # Whether to shape regions for it; or also its file.
TrimSpec = str | tuple[float | None, float | None]  # "1.5:4", "1.5:" or ":4"; or a pair.
DitherName = Literal["none", "diffusion", "floyd-steinberg", "atkinson", "ordered", "blue-noise"]
FitName = Literal["inside", "cover", "scale-down"]

# The cap on a budget's search when no k is given: the most that an indexed file holds.
DEFAULT_BUDGET_COLORS = 256
# The range of a given rate. Browsers take a delay of 10 ms or less for 100.
MIN_FPS, MAX_FPS = 0.01, 90

DITHERED_SVG = "SVG holds shapes, and a dither has none; leave it out, or use PNG"

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


class Keywords(TypedDict, total=False):
    """The fields of `Options` as the library's functions take them, for editors and checkers."""

    colors: ColorCount | None
    quality: float | None
    max_error: float | None
    max_size: int | str | None
    palette: PaletteSpec | None
    keep: ColorSpec | Iterable[ColorSpec] | None
    space: SpaceName
    effort: EffortName
    attempts: int
    seed: int
    mask: ImageSource | None
    dither: DitherName | None
    dither_strength: float | None
    smooth: float | None
    despeckle: int | None
    outline: OutlineSpec | None
    recolor: PaletteSpec | None
    background: ColorSpec | None
    resize: SizeSpec | None
    fit: FitName | None
    fps: float | None
    trim: TrimSpec | None
    format: FormatName | None
    jobs: int | None
    max_pixels: int


@dataclass(frozen=True)
class Options:
    """What to do to one image. `None` means that the setting was not given."""

    k: ColorCount | None = None
    quality: float | None = None
    max_error: float | None = None
    max_size: int | str | None = None
    palette: PaletteSpec | None = None
    keep: Sequence[ColorSpec] = ()
    space: SpaceName = "perceptual"
    effort: EffortName = "normal"
    attempts: int = 1
    seed: int = 0
    mask: ImageSource | None = None  # An image, or an (H, W) array of weights.
    dither: DitherName | None = None
    dither_strength: float | None = None
    smooth: float | None = None
    despeckle: int | None = None
    outline: OutlineSpec | None = None
    recolor: PaletteSpec | None = None
    background: ColorSpec | None = None
    resize: SizeSpec | None = None
    fit: FitName | None = None
    fps: float | None = None
    trim: TrimSpec | None = None
    format: FormatName | None = None
    jobs: int | None = None
    max_pixels: int = DEFAULT_MAX_PIXELS

    @classmethod
    def of(cls, **keywords: Any) -> Options:
        """Options from a caller's keywords, where `colors` is the long name of `k`."""
        if "colors" in keywords:
            if keywords.get("k") is not None:
                raise OptionError("k and colors are the same setting; give one of them")
            keywords["k"] = keywords.pop("colors")
        if unknown := keywords.keys() - _NAMES:
            raise OptionError(f"no option {min(unknown)!r}; the options are {', '.join(_NAMES)}")
        return cls(**keywords)

    def __post_init__(self) -> None:
        # One color may stand for a list of one: "#ff0000" or (255, 0, 0).
        keep = () if self.keep is None else self.keep
        listed = (
            tuple(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else (keep,)
        )
        lone = len(listed) > 1 and isinstance(listed[0], Real)
        object.__setattr__(self, "keep", (listed,) if lone else listed)
        self._check_ranges()
        for name, value in list(vars(self).items()):
            # NumPy's integers overflow, and seed no generator.
            if hasattr(value, "dtype") and isinstance(value, Integral):
                object.__setattr__(self, name, int(value))
        self._check_combinations()

    @property
    def has_budget(self) -> bool:
        return self._budgets > 0

    @property
    def seeks_size(self) -> bool:
        return self.quality is not None or self.max_size is not None

    @property
    def _budgets(self) -> int:
        return sum(it is not None for it in (self.quality, self.max_error, self.max_size))

    @property
    def dithers(self) -> bool:
        return self.dither not in (None, "none") and self.dither_strength != 0

    @property
    def shapes_regions(self) -> bool:
        """Whether areas of one color are the aim, and pixels are not chosen one by one."""
        return bool(self.smooth) or self.despeckle is not None or bool(self.outline)

    @property
    def outline_file(self) -> str | None:
        return None if isinstance(self.outline, bool | None) else os.fspath(self.outline)

    @property
    def strength(self) -> float:
        return 1.0 if self.dither_strength is None else float(self.dither_strength)

    @property
    def max_bytes(self) -> int | None:
        return None if self.max_size is None else parse_size(self.max_size)

    @property
    def scaling(self) -> Scaling | None:
        return None if self.resize is None else _parse_scaling(self.resize, self.fit)

    @property
    def timing(self) -> Timing:
        fps = None if self.fps is None else float(self.fps)
        return Timing(fps) if self.trim is None else Timing(fps, *_parse_trim(self.trim))

    @property
    def color_count(self) -> int:
        """The number of colors to fit; under a budget or `auto`, the most to try."""
        if self.k is not None and self.k != "auto":
            return int(self.k)
        return DEFAULT_BUDGET_COLORS if self.has_budget or self.k == "auto" else DEFAULT_COLORS

    @property
    def fits_palette(self) -> bool:
        """False when a given palette is used whole."""
        return self.palette is None or self.k is not None or self.has_budget

    def with_k(self, k: int) -> Self:
        """The options for one of the counts that a budget or a sweep tries."""
        return replace(self, k=k, quality=None, max_error=None, max_size=None)

    def with_palette(self, palette: Palette) -> Self:
        """The options that remap to `palette`, which was fitted under these ones."""
        mask = self.mask if self.smooth else None
        return replace(self, palette=palette, k=None, keep=(), mask=mask, attempts=1, seed=0)

    def _check_ranges(self) -> None:
        if self.k is not None and self.k != "auto":
            _check_whole("k", self.k, 1, MAX_COLORS, " or 'auto'")
        _check_whole("attempts", self.attempts, 1)
        _check_whole("seed", self.seed, 0)
        _check_whole("max-pixels", self.max_pixels, 1)
        for name, count in (("despeckle", self.despeckle), ("jobs", self.jobs)):
            if count is not None:
                _check_whole(name, count, 1)
        _check_number("quality", self.quality, 100)
        _check_number("max-error", self.max_error, math.inf)
        _check_number("dither-strength", self.dither_strength, 1)
        _check_number("smooth", self.smooth, 1)
        _check_number("fps", self.fps, MAX_FPS, MIN_FPS)
        if self.trim is not None:
            _parse_trim(self.trim)
        if self.max_size is not None:
            parse_size(self.max_size)
        if not isinstance(self.outline, bool | None):
            check_outline_path(self.outline)
        _check_choice("space", self.space, SpaceName)
        _check_choice("effort", self.effort, EffortName)
        if self.dither is not None:
            _check_choice("dither", self.dither, DitherName)
        if self.fit is not None:
            _check_choice("fit", self.fit, FitName)
        if self.format is not None:
            _check_choice("format", self.format, FormatName)

    def _check_combinations(self) -> None:
        has_dither = self.dither not in (None, "none")
        steers_fit = bool(self.keep) or (self.mask is not None and not self.smooth)
        scaling = self.scaling
        contradictions = {
            "fit needs a box to fit in; add resize with both sides, such as 800x480": (
                self.fit in ("inside", "cover")
                and not (scaling and scaling.width and scaling.height)
            ),
            "fit scale-down needs a size to stay within; add resize, such as 800x or 800x480": (
                self.fit == "scale-down" and not (scaling and (scaling.width or scaling.height))
            ),
            "quality, max-error and max-size each choose the number of colors; give one of them": (
                self._budgets > 1
            ),
            "k=auto and a budget each choose the number of colors; give one of them": (
                self.k == "auto" and self.has_budget
            ),
            "dither-strength needs a dither method; add one, such as diffusion": (
                self.dither_strength is not None and not has_dither
            ),
            "despeckle would erase the dither pattern; give one of them": (
                self.despeckle is not None and has_dither
            ),
            "smooth would erase the dither pattern; give one of them": (
                bool(self.smooth) and has_dither
            ),
            "outline would erase the dither pattern; give one of them": (
                bool(self.outline) and has_dither
            ),
            DITHERED_SVG: self.format == "svg" and has_dither,
            "recolor needs a known number of colors; give k as a number, or a palette": (
                self.recolor is not None
                and self.palette is None
                and (self.k == "auto" or self.has_budget)
            ),
            "recolor would replace the kept colors; leave out keep, and list them in recolor": (
                self.recolor is not None and self.palette is None and bool(self.keep)
            ),
            "a given palette leaves nothing to chance; leave out seed and attempts": (
                self.palette is not None and (self.attempts > 1 or self.seed > 0)
            ),
            "keep and mask steer the choice of colors, but the palette is used whole; "
            "add k to choose among its colors": steers_fit and not self.fits_palette,
        }
        for message, found in contradictions.items():
            if found:
                raise OptionError(message)


_NAMES = [field.name for field in fields(Options)]


def parse_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *((?:[kmg]i?)?)b?", str(size).strip().lower())
    if not match or (count := round(float(match[1]) * _SIZE_UNITS[match[2]])) < 1:
        raise OptionError(f"max-size must be a size such as 200KB or 1.5MB, not {size!r}")
    return count


def check_outline_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path).lower().endswith(".svg"):
        raise OptionError(f"the outline needs a file name that ends in .svg, not {quoted(path)}")


def _parse_scaling(spec: SizeSpec, fit: FitName | None) -> Scaling:
    is_pair = isinstance(spec, tuple | list)
    text = "x".join("" if side is None else str(side) for side in spec) if is_pair else str(spec)
    text = text.strip().lower()
    if match := re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) *%", text):
        if factor := float(match[1]) / 100:
            return Scaling(factor)
    elif match := re.fullmatch(r"(\d{0,9}) *[x×] *(\d{0,9})", text):
        width, height = (int(side) if side else None for side in match.groups())
        if 0 not in (width, height) and (width or height):
            return Scaling(None, width, height, fit == "cover", fit != "scale-down")
    raise OptionError(
        f"resize must be a size such as 800x480, 800x, x480 or 50%, not {quoted(spec)}"
    )


def _parse_trim(spec: TrimSpec) -> tuple[float, float]:
    ends = spec.split(":") if isinstance(spec, str) else spec
    with suppress(TypeError, ValueError):
        first, last = (None if end is None or not str(end).strip() else float(end) for end in ends)
        start, end = first or 0.0, math.inf if last is None else last
        if 0 <= start < end and (first, last) != (None, None):
            return start, end
    raise OptionError(
        "trim must be a start and a later end in seconds, such as 2:5.5, 2: or :5.5, "
        f"not {quoted(spec)}"
    )


def _check_whole(name: str, value: Any, low: int, high: float = math.inf, more: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise OptionError(f"{name} must be a whole number {span}{more}, not {value!r}")


def _check_number(name: str, value: Any, high: float, low: float = 0) -> None:
    if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise OptionError(f"{name} must be a number {span}, not {value!r}")


def _check_choice(name: str, value: Any, choices: Any) -> None:
    if value not in get_args(choices):
        raise OptionError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
