"""Load what the options name, and the picture, and refuse what cannot work before any work."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quantize.choices import Compression, EffortName, FormatName
from quantize.color.luma import LUMA
from quantize.color.picture import Picture
from quantize.errors import OptionError, QuantizeError, naming
from quantize.fitting.emphasis import CHROMA_STRETCH
from quantize.fitting.settings import ChromaStretch, FitSettings
from quantize.job import Job, Output, Shaping
from quantize.mapping.dither import Dither
from quantize.options import Options
from quantize.palettes.builtin import PANEL
from quantize.palettes.colors import parse_color
from quantize.palettes.palette import Palette
from quantize.palettes.recolor import Recoloring
from quantize.read.dispatch import reader_of
from quantize.read.reading import read_picture
from quantize.read.settings import ReadSettings
from quantize.read.source import Header, ImageSource, Source
from quantize.write.writing import FORMATS, default_format, with_binary_alpha

if TYPE_CHECKING:
    from quantize.read.resize.geometry import Geometry

# A poster stretches the axes of chroma by these factors. A large patch of the wrong hue, such as a
# blue shadow on a cheek, shows far more than scattered pixels do.
POSTER_STRETCH = (1.3, 1.5)
# E-paper has no gray. Undithered, it takes this much for gray to go black or white, and not green.
PANEL_STRETCH = (7.0, 7.0)
# How hard each effort compresses when a small file is the aim.
TIGHTER: dict[EffortName, Compression] = {"fast": "normal", "normal": "tight", "best": "best"}


@dataclass(frozen=True)
class ResolvedOptions(Options):
    """Options with their files loaded and their colors parsed, so that a batch does that once."""

    palette: Palette | None = None
    keep: tuple[tuple[int, ...], ...] = ()  # RGBA, each once.
    mask: NDArray[np.float32] | None = None  # (H, W), at most 1.
    recolor: Palette | None = None
    background: tuple[int, ...] | None = None  # RGBA.
    for_panel: bool = False  # Whether `palette` is what e-paper shows, and `recolor` its codes.

    @property
    def inks_fitted_colors(self) -> bool:
        return self.recolor is not None and self.palette is None

    @property
    def max_entries(self) -> int:
        return self.fit_settings.max_entries

    @property
    def recoloring(self) -> Recoloring:
        return Recoloring(self.palette, self.recolor)

    @property
    def read_settings(self) -> ReadSettings:
        return ReadSettings(self.scaling, self.timing, self.max_pixels, self.background)

    @property
    def fit_settings(self) -> FitSettings:
        return FitSettings(
            self.color_count,
            finds_count=self.k == "auto",
            space=self.space,
            effort=self.effort,
            attempts=self.attempts,
            seed=self.seed,
            kept=np.array(self.keep, np.uint8).reshape(-1, 4),
            offered=None if self.palette is None else self.palette.rgba,
            takes_all_offered=not self.fits_palette,
            clear_is_extra=self.inks_fitted_colors,  # As a given palette gains one.
            for_mixing=self.dithers,
            chroma_stretch=self._chroma_stretch,
        )

    @property
    def _chroma_stretch(self) -> ChromaStretch | None:
        if self.for_panel:
            return PANEL_STRETCH
        if self.smooth:
            return POSTER_STRETCH
        # Given colors may be far off in hue, which must then count.
        return None if self.palette is None else CHROMA_STRETCH


def resolve(options: Options) -> ResolvedOptions:
    try:
        palette = None if options.palette is None else Palette.of(options.palette)
        recolor = None if options.recolor is None else Palette.of(options.recolor)
        keep = Palette(options.keep).rgba.tolist() if options.keep else []
        background = None if options.background is None else parse_color(options.background)
        with naming(options.mask):
            mask = None if options.mask is None else _mask_weights(options.mask, options.max_pixels)
    except QuantizeError as error:
        raise OptionError(str(error)) from None
    if background and background[3] < 255:
        raise OptionError("background removes transparency; give it an opaque color")
    loaded: dict[str, Any] = {
        "palette": palette,
        "keep": tuple(dict.fromkeys(map(tuple, keep))),
        "mask": mask,
        "recolor": recolor,
        "background": background,
    }
    if recolor and palette is None and options.k is None:
        loaded["k"] = len(recolor)
    resolved = ResolvedOptions(**vars(options) | loaded)
    is_panel = isinstance(options.palette, str) and options.palette.strip().lower() == PANEL
    return checked(_for_panel(resolved) if is_panel else resolved)


def _for_panel(options: ResolvedOptions) -> ResolvedOptions:
    """Match against the inks as they look, and write the palette's codes for them."""
    from quantize.color.panel import INKS

    assert options.palette
    inks = Palette(INKS)
    shown = dict(zip(map(tuple, options.palette.rgba.tolist()), inks.rgba.tolist(), strict=True))
    keep = tuple(tuple(shown.get(color, color)) for color in options.keep)
    recolor = options.recolor or options.palette
    return replace(options, palette=inks, keep=keep, recolor=recolor, for_panel=True)


def checked(options: ResolvedOptions) -> ResolvedOptions:
    """Refuse colors that do not fit in k or in the format, whatever the image."""
    if (kept := len(options.keep)) > options.color_count:
        raise OptionError(f"{kept} kept colors do not fit in k={options.color_count}; raise k")
    count = options.color_count if options.palette is None else len(options.palette)
    if options.recolor and len(options.recolor) != count:
        replaced = f"k is {count}" if options.palette is None else f"the palette has {count}"
        raise OptionError(
            f"recolor has {len(options.recolor)} colors but {replaced}; give one for each"
        )
    if options.format:
        format = FORMATS[options.format]
        format.check_count(options.max_entries)
        format.check_rate(options.timing.fps)
        alphas = [alpha for *_, alpha in options.keep]
        # A format with on-or-off alpha rounds that of a given palette, but a kept color is exact.
        if options.palette is not None and format.alpha != "binary":
            alphas += options.palette.rgba[:, 3].tolist()
        if options.recolor:
            alphas = options.recolor.rgba[:, 3].tolist()
        if problem := format.alpha_problem(alphas):
            raise OptionError(problem)
    return options


def read_job(source: Source, options: ResolvedOptions) -> Job:
    with reader_of(source, options.read_settings) as reader:
        name = _format_for(reader.header, options)
        picture = given = reader.read()
    frames, height, width, _ = picture.pixels.shape
    options, format = _with_fitting_mask(options, reader.geometry, width, height), FORMATS[name]

    if format.alpha == "binary" and options.palette is not None:
        entries = with_binary_alpha(
            Picture(options.palette.rgba[None, None], True, picture.details)
        )
        options = replace(
            options, palette=Palette(entries.pixels[0, 0], names=options.palette.names)
        )
    # Given colors, unless some are translucent, can only show alpha as on or off, as a GIF does.
    given_alphas = None if options.palette is None else options.palette.rgba[:, 3]
    is_solid = given_alphas is not None and not (given_alphas % 255).any()
    if format.alpha == "binary" or is_solid or options.inks_fitted_colors:
        picture = with_binary_alpha(picture)
    has_rounded_alpha = picture is not given
    format.check_picture(frames, width, height, picture.has_alpha)

    adds_clear = picture.has_alpha and given_alphas is not None and given_alphas.all()
    if adds_clear and options.max_entries == format.max_colors:
        options = _with_room_for_clear(options, format.title)
    if options.for_panel:
        from quantize.color.panel import fit_tones

        picture = replace(picture, pixels=fit_tones(picture.pixels))
    compression = TIGHTER[options.effort] if options.seeks_size else options.effort
    shaping = Shaping(float(options.smooth or 0), options.despeckle, bool(options.outline))
    return Job(
        given,
        picture,
        options.mask,
        options.fit_settings,
        Output(name, compression, given.details, options.recoloring),
        _dither(options),
        shaping if options.shapes_regions else None,
        may_mix=options.dither is None and not options.shapes_regions,
        has_given_cap=options.k is not None,
        has_rounded_alpha=has_rounded_alpha,
    )


def _dither(options: Options) -> Dither | None:
    if options.dither is None or options.dither == "none" or not options.strength:
        return None
    method = "diffusion" if options.dither == "floyd-steinberg" else options.dither
    return Dither(method, options.strength)


def _with_fitting_mask(
    options: ResolvedOptions, geometry: "Geometry | None", width: int, height: int
) -> ResolvedOptions:
    """The options with a mask of the size that the picture has, once it is resized."""
    mask, was = options.mask, ""
    if mask is not None and geometry is not None and not geometry.changes_nothing:
        from quantize.read.resize.resampling import resize_weights

        was = "{}×{}, resized to ".format(*geometry.source_size)
        if mask.shape[::-1] == geometry.source_size:
            mask = _normalized(resize_weights(mask, geometry), " in the part that is kept")
    if mask is not None and mask.shape != (height, width):
        raise QuantizeError(
            f"the mask is {mask.shape[1]}×{mask.shape[0]} but the image is "
            f"{was}{width}×{height}; give a mask of the same size"
        )
    return options if mask is options.mask else replace(options, mask=mask)


def _format_for(header: Header, options: ResolvedOptions) -> FormatName:
    """The output's format, which must hold the colors, the frames and the size."""
    name = options.format or default_format(header.source_format, header.frames, header.is_footage)
    if not options.format:
        checked(replace(options, format=name))
    FORMATS[name].check_picture(header.frames, header.width, header.height, has_alpha=False)
    return name


def _with_room_for_clear(options: ResolvedOptions, format_title: str) -> ResolvedOptions:
    """Lower the default cap of a search. A number that the user chose is not changed."""
    room = options.max_entries - 1
    if options.has_budget and options.k is None:
        return replace(options, k=room)
    if options.k == "auto":  # It takes far fewer.
        return options
    raise QuantizeError(
        f"{format_title} holds {room + 1} colors, which leaves no entry for the clear pixels; "
        f"add -k {room}, or use PNG or WebP"
    )


def _mask_weights(source: ImageSource, max_pixels: int) -> NDArray[np.float32]:
    """Any (H, W) numbers as they are; of an image its lightness, where clear counts as black."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf":
        if not source.size or not 0 <= source.min() <= source.max() < np.inf:
            raise QuantizeError("mask weights must be finite and not negative")
        weights = source
    else:
        frames = read_picture(source, max_pixels).pixels
        if len(frames) > 1:
            raise QuantizeError(f"the mask has {len(frames)} frames; give a still image")
        luma = sum(frames[0, ..., channel] * np.float32(LUMA[channel]) for channel in range(3))
        weights = luma * frames[0, ..., 3]
    return _normalized(weights)


def _normalized(weights: NDArray[Any], where: str = "") -> NDArray[np.float32]:
    if not weights.any():
        raise QuantizeError(
            f"the mask is all black{where}, so no pixel counts; paint what matters white"
        )
    return np.ascontiguousarray(weights / np.float64(weights.max()), np.float32)
