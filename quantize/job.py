"""Load what the options name, and the picture, and refuse what cannot work before any work."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.luma import LUMA
from quantize.errors import OptionError, QuantizeError, naming
from quantize.formats.palettes.builtin import PANEL
from quantize.formats.picture import Header, ImageSource, Picture, Source
from quantize.formats.read.reading import read_picture
from quantize.formats.read.sources import reader_of
from quantize.formats.write.writing import FORMATS, default_format, with_binary_alpha
from quantize.options import Compression, EffortName, FormatName, Options
from quantize.palette import Palette

if TYPE_CHECKING:
    from quantize.formats.resize.geometry import Geometry

TIGHTER: dict[EffortName, Compression] = {"fast": "normal", "normal": "tight", "best": "best"}


@dataclass(frozen=True)
class ResolvedOptions(Options):
    """Options with their files loaded and their colors parsed, so that a batch does that once."""

    palette: Palette | None = None
    keep: tuple[tuple[int, ...], ...] = ()  # RGBA, each once.
    mask: NDArray[np.float32] | None = None  # (H, W), at most 1.
    recolor: Palette | None = None
    for_panel: bool = False  # Whether `palette` is what e-paper shows, and `recolor` its codes.

    @property
    def inks_fitted_colors(self) -> bool:
        return self.recolor is not None and self.palette is None

    @property
    def recolors_alpha(self) -> bool:
        """Whether the entries that are written may differ in alpha from the matched ones."""
        palettes = (self.recolor, self.palette) if self.recolor else ()
        return any((it.rgba[:, 3] < 255).any() for it in palettes if it)

    @property
    def max_entries(self) -> int:
        """The most colors of a result, before a given palette gains one for clear pixels."""
        if self.palette is None:
            return self.color_count
        offered = len(self.palette) + len(self.keep)
        return min(self.color_count, offered) if self.fits_palette else offered


@dataclass(frozen=True)
class Job:
    """A picture that is ready to be quantized."""

    picture: Picture
    options: ResolvedOptions  # As they apply to this picture.
    format: FormatName
    seeks_size: bool = False  # Whether a small file is the aim.

    @property
    def compression(self) -> Compression:
        effort = self.options.effort
        return TIGHTER[effort] if self.seeks_size else effort

    @property
    def refines(self) -> bool:
        """Whether the result is improved by trials that are judged by their score."""
        options = self.options
        if options.effort != "best" or options.space != "perceptual" or options.smooth:
            return False
        if options.dithers:  # The search would erase any other pattern, and knows no strength.
            return options.dither in ("diffusion", "floyd-steinberg") and options.strength == 1
        return options.palette is None

    @property
    def may_shimmer(self) -> bool:
        """Whether noise in still areas is to be expected, or would show more than in the source."""
        options = self.options
        has_look = options.dithers or options.shapes_regions or options.recolor is not None
        return len(self.picture.pixels) > 1 and (has_look or self.picture.details.is_video)

    def with_k(self, k: int) -> "Job":
        return replace(self, options=self.options.with_k(k))


def resolve(options: Options) -> ResolvedOptions:
    try:
        palette = None if options.palette is None else Palette.of(options.palette)
        recolor = None if options.recolor is None else Palette.of(options.recolor)
        keep = Palette(options.keep).rgba.tolist() if options.keep else []
        with naming(options.mask):
            mask = None if options.mask is None else _mask_weights(options.mask, options.max_pixels)
    except QuantizeError as error:
        raise OptionError(str(error)) from None
    loaded: dict[str, Any] = {
        "palette": palette,
        "keep": tuple(dict.fromkeys(map(tuple, keep))),
        "mask": mask,
        "recolor": recolor,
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
    with reader_of(source, options) as reader:
        name = _format_for(reader.header, options)
        picture = reader.read()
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
    format.check_picture(frames, width, height, picture.has_alpha)

    adds_clear = picture.has_alpha and given_alphas is not None and given_alphas.all()
    if adds_clear and options.max_entries == format.max_colors:
        options = _with_room_for_clear(options, format.title)
    if options.for_panel:
        from quantize.color.panel import fit_tones

        picture = replace(picture, pixels=fit_tones(picture.pixels))
    return Job(picture, options, name, options.seeks_size)


def _with_fitting_mask(
    options: ResolvedOptions, geometry: "Geometry | None", width: int, height: int
) -> ResolvedOptions:
    """The options with a mask of the size that the picture has, once it is resized."""
    mask, was = options.mask, ""
    if mask is not None and geometry is not None and not geometry.changes_nothing:
        from quantize.formats.resize.resampling import resize_weights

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
