"""Recognize a file that already has the colors that were asked for. Such a file keeps its pixels.

Games swap palettes, and a second lossy pass only harms. Every result is such a file, which is why a
second run loses nothing more.
"""

from quantize.batch.in_place.metadata.gif import is_signed
from quantize.batch.in_place.shown import CLEAR, Color, Shown
from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.settings import Settings
from quantize.write.writing import BINARY_ALPHA_THRESHOLD


def is_reduced(data: bytes, shown: Shown, is_indexed: bool, settings: Settings) -> bool:
    colors = shown.colors
    if colors is None:
        return False
    has_alpha = any(alpha < 255 for *_, alpha in colors)
    if has_alpha and settings.read.background:
        return False
    if needs_signature(shown, settings):
        if not is_signed(data):
            return False
        if not settings.has_given_cap and settings.palette is None:
            return True  # Each scene may have its own table.
    # A gray scan has few colors too, but a result with so few would have been indexed.
    can_be_indexed = settings.format != "webp" and not (settings.format == "tiff" and has_alpha)
    # The colors that are taken from a given palette may gain a clear entry, beyond k.
    adds_clear = has_alpha and settings.palette is not None
    most = settings.fit.max_entries
    if can_be_indexed and not is_indexed and most + adds_clear <= MAX_INDEXED_COLORS:
        return False
    counted = colors - {CLEAR} if adds_clear else colors
    allowed = _allowed_colors(settings)
    return len(counted) <= most and (allowed is None or colors <= allowed)


def needs_signature(shown: Shown, settings: Settings) -> bool:
    """Whether results must be marked. Every GIF is indexed, so that does not show it is small."""
    return settings.has_budget and settings.format == "gif" and len(shown.frames) > 1


def _allowed_colors(settings: Settings) -> set[Color] | None:
    """The only colors that a result may have, or None if they are fitted."""
    given = settings.recoloring.inks or settings.palette
    if given is None:
        return None
    colors: set[Color] = {CLEAR, *map(tuple, settings.fit.kept.tolist())}
    for *rgb, alpha in given.rgba.tolist():
        if settings.format != "gif":
            colors.add((*rgb, alpha))
        elif alpha >= BINARY_ALPHA_THRESHOLD:
            colors.add((*rgb, 255))
    return colors
