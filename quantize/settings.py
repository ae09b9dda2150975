"""The settings of every stage before there is a picture, and the job that they make of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from quantize.choices import Compression, FormatName
from quantize.color.picture import Details, Picture
from quantize.errors import NotAnimated, OptionError, QuantizeError, wrong_usage
from quantize.fitting.settings import FitSettings
from quantize.jit import Floats2
from quantize.job import Job, Output, Shaping
from quantize.mapping.dither import Dither
from quantize.mask import resized_mask
from quantize.palettes.palette import Palette
from quantize.palettes.recolor import Recoloring
from quantize.read.dispatch import reader_of
from quantize.read.settings import ReadSettings
from quantize.read.source import Header, Reader, Source
from quantize.write.writing import (
    FORMATS,
    Format,
    animation_problem,
    default_format,
    with_binary_alpha,
)


@dataclass(frozen=True)
class Settings:
    """Files are already loaded and text is parsed, so a batch resolves its options only once."""

    read: ReadSettings = field(default_factory=ReadSettings)
    fit: FitSettings = field(default_factory=FitSettings)
    mask: Floats2 | None = None
    dither: Dither | None = None
    shaping: Shaping | None = None
    recoloring: Recoloring = field(default_factory=Recoloring)
    format: FormatName | None = None  # None leaves it to each input.
    compression: Compression = "normal"
    quality: float | None = None
    max_error: float | None = None
    max_bytes: int | None = None
    may_mix: bool = True  # Whether a search may mix colors in a pattern of its own.
    has_given_cap: bool = False  # Whether the user gave k.
    for_panel: bool = False  # Whether the palette is what e-paper shows, and the inks its codes.
    jobs: int | None = None

    @property
    def palette(self) -> Palette | None:
        """The one that was given."""
        return self.recoloring.given

    @property
    def seeks_size(self) -> bool:
        return self.quality is not None or self.max_bytes is not None

    @property
    def has_budget(self) -> bool:
        return self.seeks_size or self.max_error is not None

    @property
    def has_outline(self) -> bool:
        return self.shaping is not None and self.shaping.is_paintable

    def format_for(self, header: Header) -> FormatName:
        return self.format or default_format(header.source_format, header.frames, header.is_footage)


def check_settings(settings: Settings, name: FormatName | None) -> None:
    """Refuse colors that do not fit in k, and what the format cannot hold of any picture."""
    fit, inks = settings.fit, settings.recoloring.inks
    if len(fit.kept) > fit.count:
        problem = f"{len(fit.kept)} kept colors do not fit in k={fit.count}; raise k"
        raise OptionError(problem, ("keep", "k"))
    if name is None:
        return
    format = FORMATS[name]
    with wrong_usage():
        format.check_count(fit.max_entries)
        format.check_rate(settings.read.timing.fps)
    alphas = fit.kept[:, 3].tolist()
    # A format with on-or-off alpha rounds that of a given palette, but a kept color is exact.
    if fit.offered is not None and format.alpha != "binary":
        alphas += fit.offered[:, 3].tolist()
    if refusal := format.alpha_problem(inks.rgba[:, 3].tolist() if inks else alphas):
        raise OptionError(refusal)


@contextmanager
def checked_reader(source: Source, settings: Settings) -> Iterator[Reader]:
    """Raises `OptionError` where the settings cannot apply to a still, or to an animation."""
    try:
        with reader_of(source, settings.read) as reader:
            frames = reader.header.frames
            if frames > 1 and (settings.has_outline or settings.format == "svg"):
                traced = "an outline" if settings.has_outline else "SVG"
                raise OptionError(animation_problem(traced, frames))
            yield reader
    except NotAnimated as error:
        raise OptionError(str(error), ("fps", "trim")) from None


def read_job(source: Source, settings: Settings) -> Job:
    with checked_reader(source, settings) as reader:
        header, name = reader.header, settings.format_for(reader.header)
        format = FORMATS[name]
        check_settings(settings, name)
        format.check_picture(header.frames, header.width, header.height, has_alpha=False)
        given = reader.read()
    frames, height, width, _ = given.pixels.shape
    mask, fit, recoloring = settings.mask, settings.fit, settings.recoloring
    if mask is not None:
        mask = resized_mask(mask, reader.geometry, width, height)
    if format.alpha == "binary" and recoloring.given:
        palette = _with_binary_entries(recoloring.given)
        fit, recoloring = replace(fit, offered=palette.rgba), recoloring._replace(given=palette)

    # Given colors, unless some are translucent, can only show alpha as on or off, as a GIF does.
    is_solid = fit.offered is not None and not (fit.offered[:, 3] % 255).any()
    rounds_alpha = format.alpha == "binary" or is_solid or fit.clear_is_extra
    picture = with_binary_alpha(given) if rounds_alpha else given
    has_rounded_alpha = picture is not given
    format.check_picture(frames, width, height, picture.has_alpha)

    adds_clear = picture.has_alpha and fit.offered is not None and fit.offered[:, 3].all()
    # A search for the number of colors takes far fewer than any format holds.
    is_full = bool(adds_clear) and fit.max_entries == format.max_colors and not fit.finds_count
    if is_full:
        fit = fit.with_count(_room_beside_clear(settings, format))
    if settings.for_panel:
        from quantize.color.panel import fit_tones

        picture = replace(picture, pixels=fit_tones(picture.pixels))
    return Job(
        given,
        picture,
        mask,
        fit,
        Output(name, settings.compression, given.details, recoloring),
        settings.dither,
        settings.shaping,
        may_mix=settings.may_mix,
        has_given_cap=settings.has_given_cap or is_full,
        has_rounded_alpha=has_rounded_alpha,
    )


def _with_binary_entries(palette: Palette) -> Palette:
    entries = with_binary_alpha(Picture(palette.rgba[None, None], True, Details()))
    return Palette(entries.pixels[0, 0], names=palette.names)


def _room_beside_clear(settings: Settings, format: Format) -> int:
    """The default cap of a budget is lowered. A number that the user chose is never changed."""
    room = settings.fit.max_entries - 1
    if settings.has_budget and not settings.has_given_cap:
        return room
    raise QuantizeError(
        f"{format.title} holds {room + 1} colors, which leaves no entry for the clear pixels; "
        f"add -k {room}, or use PNG or WebP"
    )
