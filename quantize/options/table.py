"""One row for each option: its section, flags, kind, help and default."""

# ruff: noqa: RUF009 (`_row` makes a field, as `field` does)

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from quantize import choices
from quantize.choices import EffortName, FormatName, SpaceName
from quantize.errors import OptionError, quoted
from quantize.options import kinds
from quantize.options.keywords import (
    ColorCount,
    DitherName,
    FitName,
    Keywords,
    PathLike,
    SizeSpec,
    TrimSpec,
)
from quantize.options.kinds import SWITCH, Kind, choice, number, whole
from quantize.read.settings import Scaling

if TYPE_CHECKING:
    from quantize.palettes.colors import ColorSpec
    from quantize.palettes.palette import PaletteSpec
    from quantize.read.source import ImageSource

# The cap on a budget's search when no k is given: the most that an indexed file holds.
DEFAULT_BUDGET_COLORS = 256
# The range of a given rate. Browsers take a delay of 10 ms or less for 100.
MIN_FPS, MAX_FPS = 0.01, 90

SECTIONS = ("Colors", "Fit", "Look", "Animation", "Output", "Batch", "Other")
PALETTE, SWEEP, BOTH = ("palette",), ("sweep",), ("palette", "sweep")


class Option(NamedTuple):
    name: str  # The keyword.
    section: str
    usage: str  # As the help shows it, such as "-j --jobs N".
    kind: Kind
    help: str
    default: Any = None  # None means that the option was not given.
    also: tuple[str, ...] = ()  # The commands that take it, besides the main one.

    @property
    def flags(self) -> list[str]:
        return [word for word in self.usage.split() if word.startswith("-")]

    @property
    def metavar(self) -> str | None:
        return None if self.kind is SWITCH else self.usage.split()[-1]

    def checked(self, value: Any) -> Any:
        """The value as it is stored."""
        if value is self.default:
            return value
        if not self.kind.accepts(value):
            shown = quoted(value) if isinstance(value, str | Path) else repr(value)
            spelled = self.name.replace("_", "-")
            raise OptionError(f"{spelled} {self.kind.demand}, not {shown}", (self.name,))
        return self.kind.convert(value)


def _row(
    section: str, usage: str, kind: Kind, help: str, default: Any = None, also: tuple[str, ...] = ()
) -> Any:
    """A field of `Options`. In its help, {} stands for the choices."""
    if kind.name == "choice":
        help = help.format(f"{', '.join(kind.choices[:-1])} or {kind.choices[-1]}")
    default = False if kind is SWITCH else () if kind.is_repeated else default
    return field(default=default, metadata={"row": (section, usage, kind, help, default, also)})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Options:
    """What the user gave. Each value is checked here, and their conflicts when they are resolved.

    The help lists the rows in this order.
    """

    # fmt: off
    quality: float | None = _row("Colors", "--quality Q", number(0, 100),
        "The smallest file that scores at least Q, such as 80. 90 looks like the original, 80 "
        "differs only when enlarged, and 70 shows faint grain. -k is the cap, or "
        f"{DEFAULT_BUDGET_COLORS}. A photo without transparency is still smaller as JPEG or AVIF.")
    k: ColorCount | None = _row("Colors", "-k --colors N|auto",
        whole(1, choices.MAX_COLORS, words=("auto",)),
        f"The number of colors, 1 to {choices.MAX_COLORS}. auto takes a graphic's own inks, and "
        "for a photo a poster's few: 6 or more, where the error stops falling fast.  "
        f"[default: {choices.DEFAULT_COLORS}]", also=PALETTE)
    max_size: int | str | None = _row("Colors", "--max-size SIZE", kinds.BYTES,
        "The best score whose file fits, such as 200KB.")
    max_error: float | None = _row("Colors", "--max-error E", number(0),
        "The fewest colors with a mean error (delta_e) of at most E, such as 2.")
    palette: PaletteSpec | None = _row("Colors", "--palette SPEC", kinds.PALETTE,
        "Use these colors: a palette file, an image, a list such as '#112233,white', or bw, "
        "gray4, gray16, web, cga, gameboy, pico8 or eink6. With -k, the best k of them.", also=BOTH)
    keep: tuple[ColorSpec, ...] = _row("Colors", "--keep COLOR", kinds.COLORS,
        "Put this exact color in the palette; it counts toward k. Repeatable.", also=BOTH)

    space: SpaceName = _row("Fit", "--space NAME", choice(SpaceName),
        "Where distance is measured: {}.", default="perceptual", also=BOTH)
    effort: EffortName = _row("Fit", "--effort LEVEL", choice(EffortName),
        "Time against quality and size: {}.", default="normal", also=BOTH)
    attempts: int = _row("Fit", "--attempts N", whole(1),
        "Fit this many times and keep the best.", default=1, also=BOTH)
    seed: int = _row("Fit", "--seed N", whole(0),
        "Start the fit from other random choices.", default=0, also=BOTH)
    mask: ImageSource | None = _row("Fit", "--mask FILE", kinds.IMAGE,
        "A gray image of the same size: the lighter a pixel, the more it counts.", also=BOTH)

    background: ColorSpec | None = _row("Look", "--background COLOR", kinds.COLOR,
        "Lay the image on this color first, which removes transparency.", also=BOTH)
    resize: SizeSpec | None = _row("Look", "--resize WxH|Wx|xH|N%", kinds.SCALING,
        "Scale the image before its colors are chosen.", also=BOTH)
    fit: FitName | None = _row("Look", "--fit HOW", choice(FitName),
        "inside keeps the whole image within WxH; scale-down does so without ever enlarging; "
        "cover crops to exactly that.  [default: inside]", also=BOTH)
    dither: DitherName | None = _row("Look", "--dither METHOD", choice(DitherName),
        "Hide banding in a pattern: {}.", also=SWEEP)
    dither_strength: float | None = _row("Look", "--dither-strength X", number(0, 1),
        "How strongly to dither, from 0 to 1.", also=SWEEP)
    smooth: float | None = _row("Look", "--smooth X", number(0, 1),
        "Flat shapes with clean outlines, from 0 to 1; 0.5 makes a good poster.", also=SWEEP)
    despeckle: int | None = _row("Look", "--despeckle N", whole(1),
        "Merge islands of under N pixels into a neighbor.", also=SWEEP)
    recolor: PaletteSpec | None = _row("Look", "--recolor SPEC", kinds.PALETTE,
        "Write these colors in place of the palette's, which runs from dark to light.", also=SWEEP)

    animate: bool = _row("Animation", "--animate", SWITCH,
        "Join the inputs, in natural order (2 before 10), into one animation.")
    fps: float | None = _row("Animation", "--fps N", number(MIN_FPS, MAX_FPS),
        f"Frames a second, such as 12.  [default: a video's own, up to {choices.MAX_VIDEO_FPS}; "
        f"{choices.DEFAULT_FPS} for stills]", also=BOTH)
    trim: TrimSpec | None = _row("Animation", "--trim START:END", kinds.INTERVAL,
        "Take only these seconds, such as 2:5.5, 2: or :5.5.", also=BOTH)

    output: str | None = _row("Output", "-o --output FILE|DIR|-", kinds.DESTINATION,
        "Where to write; by default img-k8.png beside img.jpg, and photos-k8/ beside photos/.")
    in_place: bool = _row("Output", "--in-place", SWITCH,
        "Replace each input by its result, if that is smaller and of the same format.")
    strip: bool = _row("Output", "--strip", SWITCH,
        "With --in-place, drop text chunks and comments too.")
    format: FormatName | None = _row("Output", "--format NAME", choice(FormatName),
        "The image format: {}.", also=SWEEP)
    save_palette: Path | None = _row("Output", "--save-palette FILE", kinds.PATH,
        "Also save the palette, in the format that the extension names.")
    layers: Path | None = _row("Output", "--layers DIR", kinds.PATH,
        "Also write a file for each color: a black-on-white PNG, or with SVG its shapes.")
    outline: bool | PathLike | None = _row("Output", "--outline FILE.svg", kinds.SVG_PATH_OR_SWITCH,
        "Also write a sheet for painting by numbers; regions too small for one are merged.")
    report: Path | None = _row("Output", "--report FILE.html", kinds.HTML_PATH,
        "Also write a page that compares before and after.")
    force: bool = _row("Output", "-f --force", SWITCH, "Replace files that exist.", also=BOTH)
    skip_existing: bool = _row("Output", "--skip-existing", SWITCH,
        "Write only the files that are missing; this resumes a run.")
    skip_if_larger: bool = _row("Output", "--skip-if-larger", SWITCH,
        "Do not write a result that is larger than its input.")

    recursive: bool = _row("Batch", "-r --recursive", SWITCH,
        "Search subfolders too.", also=PALETTE)
    exclude: tuple[PathLike, ...] = _row("Batch", "--exclude GLOB", kinds.PATTERNS,
        "Leave out the files and folders that match, such as 'vendor' or '*.9.png'. Repeatable.",
        also=PALETTE)
    dry_run: bool = _row("Batch", "--dry-run", SWITCH,
        "Do the work and report it, but write nothing.")
    shared_palette: bool = _row("Batch", "--shared-palette", SWITCH,
        "Fit one palette to all the inputs.")
    jobs: int | None = _row("Batch", "-j --jobs N", whole(1),
        "Use at most N threads.  [default: one a core]", also=BOTH)
    scheduler: str | None = _row("Batch", "--scheduler ADDRESS", kinds.ADDRESS,
        "Run on this Dask cluster.", also=PALETTE)

    max_pixels: int = _row("Other", "--max-pixels N", whole(1),
        "Refuse an input with more pixels over all the frames that are kept.",
        default=choices.DEFAULT_MAX_PIXELS, also=BOTH)
    # fmt: on

    @classmethod
    def of(cls, keywords: Mapping[str, Any], typed: type = Keywords, **named: Any) -> Options:
        """From a function's `named` parameters, and its `keywords`, which `typed` must list."""
        if unknown := keywords.keys() - {"k", *typed.__annotations__}:
            names = ", ".join([*named, *typed.__annotations__])
            raise OptionError(f"no option {min(unknown)!r}; the options are {names}")
        values = {**keywords, **named}
        if "colors" in values:
            if values.get("k") is not None:
                raise OptionError("k and colors are the same setting; give one of them")
            values["k"] = values.pop("colors")
        return cls(**values)

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.checked(getattr(self, name)))

    @property
    def budgets(self) -> int:
        return sum(it is not None for it in (self.quality, self.max_error, self.max_size))

    @property
    def names_dither(self) -> bool:
        return self.dither not in (None, "none")

    @property
    def shapes_regions(self) -> bool:
        """Whether areas of one color are the aim, and pixels are not chosen one by one."""
        return bool(self.smooth) or self.despeckle is not None or bool(self.outline)

    @property
    def outline_file(self) -> Path | None:
        return None if isinstance(self.outline, bool | None) else Path(self.outline)

    @property
    def scaling(self) -> Scaling:
        """What `resize` asks for, before `fit`. Without it, there is neither factor nor side."""
        return kinds.parse_scaling(self.resize) or Scaling()

    @property
    def color_count(self) -> int:
        """The number of colors to fit; under a budget or `auto`, the most to try."""
        if isinstance(self.k, int):
            return self.k
        return DEFAULT_BUDGET_COLORS if self.budgets or self.k == "auto" else choices.DEFAULT_COLORS

    @property
    def uses_whole_palette(self) -> bool:
        return self.palette is not None and self.k is None and not self.budgets


OPTIONS = {it.name: Option(it.name, *it.metadata["row"]) for it in fields(Options)}
