"""Tell a file that has the colors that the options ask for. It keeps its pixels.

Games swap palettes, and a second lossy pass only harms. Every result is such a file, which is why a
second run loses nothing more.
"""

from quantize.batch.in_place.metadata.gif import is_signed
from quantize.batch.in_place.shown import CLEAR, Color, Shown
from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.resolving import ResolvedOptions
from quantize.write.writing import BINARY_ALPHA_THRESHOLD


def is_reduced(data: bytes, shown: Shown, is_indexed: bool, options: ResolvedOptions) -> bool:
    colors = shown.colors
    if colors is None:
        return False
    has_alpha = any(alpha < 255 for *_, alpha in colors)
    if has_alpha and options.background:
        return False
    if needs_signature(shown, options):
        if not is_signed(data):
            return False
        if options.k is None and options.palette is None:  # Each scene may have its own table.
            return True
    # A gray scan has few colors too, but a result with so few would have been indexed.
    can_be_indexed = options.format != "webp" and not (options.format == "tiff" and has_alpha)
    # The colors that are taken from a given palette may gain a clear entry, beyond k.
    adds_clear = has_alpha and options.palette is not None
    if can_be_indexed and not is_indexed and options.max_entries + adds_clear <= MAX_INDEXED_COLORS:
        return False
    counted = colors - {CLEAR} if adds_clear else colors
    allowed = _allowed_colors(options)
    return len(counted) <= options.max_entries and (allowed is None or colors <= allowed)


def needs_signature(shown: Shown, options: ResolvedOptions) -> bool:
    """Whether only a mark tells a result. Any GIF is indexed, yet a budget shrinks most clips."""
    return options.has_budget and options.format == "gif" and len(shown.frames) > 1


def _allowed_colors(options: ResolvedOptions) -> set[Color] | None:
    """Those that a result may have, if they are given."""
    given = options.recolor or options.palette
    if given is None:
        return None
    colors: set[Color] = {CLEAR, *options.keep}
    for *rgb, alpha in given.rgba.tolist():
        if options.format != "gif":
            colors.add((*rgb, alpha))
        elif alpha >= BINARY_ALPHA_THRESHOLD:
            colors.add((*rgb, 255))
    return colors
