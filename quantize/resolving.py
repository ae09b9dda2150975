"""From the options to each stage's settings: load the files that they name, and read their text."""

from dataclasses import replace

import numpy as np

from quantize.choices import Compression, EffortName
from quantize.color.pixels import Colors
from quantize.errors import OptionError, naming, wrong_usage
from quantize.fitting.settings import FitSettings
from quantize.job import Shaping
from quantize.mapping.dither import Dither
from quantize.mask import load_mask
from quantize.options import Options
from quantize.options.conflicts import check_conflicts
from quantize.options.kinds import parse_bytes, parse_interval
from quantize.palettes.builtin import PANEL
from quantize.palettes.colors import parse_color
from quantize.palettes.palette import Palette
from quantize.palettes.recolor import Recoloring
from quantize.read.settings import ReadSettings, Timing
from quantize.settings import Settings, check_settings

# How hard each effort compresses when a small file is the aim.
TIGHTER: dict[EffortName, Compression] = {"fast": "normal", "normal": "tight", "best": "best"}


def resolve(options: Options) -> Settings:
    """Raises `OptionError` for whatever cannot work with any picture."""
    check_conflicts(options)
    with wrong_usage():
        recoloring, kept = _load_colors(options)
        read = _read_settings(options)
        with naming(options.mask):
            mask = None if options.mask is None else load_mask(options.mask, options.max_pixels)
    if recoloring.inks and not recoloring.given and options.k is None:
        options = replace(options, k=len(recoloring.inks))
    _check_inks(recoloring, options.color_count)

    seeks_size = options.quality is not None or options.max_size is not None
    shaping = Shaping(float(options.smooth or 0), options.despeckle, bool(options.outline))
    settings = Settings(
        read,
        _fit_settings(options, recoloring, kept),
        mask,
        _dither(options),
        shaping if options.shapes_regions else None,
        recoloring,
        options.format,
        TIGHTER[options.effort] if seeks_size else options.effort,
        quality=options.quality,
        max_error=options.max_error,
        max_bytes=parse_bytes(options.max_size),
        may_mix=options.dither is None and not options.shapes_regions,
        has_given_cap=options.k is not None,
        for_panel=_is_for_panel(options),
        jobs=options.jobs,
    )
    check_settings(settings, settings.format)
    return settings


def with_palette(settings: Settings, palette: Palette) -> Settings:
    """The settings that map to all of `palette`, which was chosen under these ones."""
    fit, recoloring = settings.fit, settings.recoloring
    whole = FitSettings(
        space=fit.space,
        effort=fit.effort,
        offered=palette.rgba,
        takes_all_offered=True,
        for_mixing=fit.for_mixing,
        hue_weight=fit.hue_weight,
        offered_was_fitted=fit.offered is None,
    )
    inks = recoloring.inks and recoloring.palette_for(palette.rgba)
    mask = settings.mask if settings.shaping and settings.shaping.smooth else None
    return replace(
        settings, fit=whole, mask=mask, recoloring=Recoloring(palette, inks), has_given_cap=False
    )


def _fit_settings(options: Options, recoloring: Recoloring, kept: Colors) -> FitSettings:
    palette, inks = recoloring
    is_dithered = _dither(options) is not None
    return FitSettings(
        options.color_count,
        finds_count=options.k == "auto",
        space=options.space,
        effort=options.effort,
        attempts=options.attempts,
        seed=options.seed,
        kept=kept,
        offered=None if palette is None else palette.rgba,
        takes_all_offered=options.uses_whole_palette,
        clear_is_extra=inks is not None and palette is None,  # As a given palette gains one.
        for_mixing=is_dithered,
        hue_weight=1 if options.smooth or not (is_dithered or options.budgets) else 0,
    )


def _is_for_panel(options: Options) -> bool:
    return isinstance(options.palette, str) and options.palette.strip().lower() == PANEL


def _load_colors(options: Options) -> tuple[Recoloring, Colors]:
    """The given palette with its inks, and the kept colors, each once."""
    palette = None if options.palette is None else Palette.of(options.palette)
    inks = None if options.recolor is None else Palette.of(options.recolor)
    kept = [tuple(it) for it in Palette(options.keep).rgba.tolist()] if options.keep else []
    if palette and _is_for_panel(options):
        from quantize.color.panel import INKS

        # Pixels are matched to the inks as they look, and the file gets the panel's codes for them.
        codes, palette = palette, Palette(INKS)
        looks = dict(zip(map(tuple, codes.rgba.tolist()), palette.rgba.tolist(), strict=True))
        inks, kept = inks or codes, [tuple(looks.get(color, color)) for color in kept]
    return Recoloring(palette, inks), np.array([*dict.fromkeys(kept)], np.uint8).reshape(-1, 4)


def _check_inks(recoloring: Recoloring, k: int) -> None:
    palette, inks = recoloring
    if inks and len(inks) != (len(palette) if palette else k):
        replaced = f"the palette has {len(palette)}" if palette else f"k is {k}"
        problem = f"recolor has {len(inks)} colors but {replaced}; give one for each"
        raise OptionError(problem, ("recolor", "palette" if palette else "k"))


def _read_settings(options: Options) -> ReadSettings:
    background = None if options.background is None else parse_color(options.background)
    if background and background[3] < 255:
        raise OptionError("background removes transparency; give it an opaque color")
    # A file that is replaced is never enlarged, except to cover a box.
    may_enlarge = options.fit == "cover" or not (options.fit == "scale-down" or options.in_place)
    scaling = options.scaling._replace(covers=options.fit == "cover", may_enlarge=may_enlarge)
    fps = None if options.fps is None else float(options.fps)
    timing = Timing(fps, *parse_interval(options.trim) or ())
    return ReadSettings(scaling if options.resize else None, timing, options.max_pixels, background)


def _dither(options: Options) -> Dither | None:
    strength = 1.0 if options.dither_strength is None else float(options.dither_strength)
    if options.dither is None or options.dither == "none" or not strength:
        return None
    return Dither("diffusion" if options.dither == "floyd-steinberg" else options.dither, strength)
