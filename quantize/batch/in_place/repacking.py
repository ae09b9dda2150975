"""Write a file's own pixels again in fewer bytes. An indexed still keeps its indices and table."""

from collections.abc import Iterator
from dataclasses import replace

from quantize.batch.in_place.metadata import gif
from quantize.batch.in_place.metadata.carrying import carry, without_dropped
from quantize.batch.in_place.shown import CLEAR, Shown, Version
from quantize.batch.in_place.stored import Indexed, indexed_frame
from quantize.color.pixels import Colors, Indices
from quantize.fitting.settings import FitSettings
from quantize.palettes.palette import Palette
from quantize.pipeline import run
from quantize.read.metadata import upright
from quantize.read.settings import ReadSettings
from quantize.resolving import with_palette
from quantize.result import Result
from quantize.settings import Settings
from quantize.write import writing


def repack(old: Version, indexed: Indexed | None, settings: Settings, strip: bool) -> Version:
    """The smallest file that shows exactly the same, which may be the old one."""
    for image in sorted(_repackings(old, indexed, settings, strip), key=len):
        if len(image) >= len(old.data):
            break
        if new := Version.if_it_shows(image, old.shown, settings.read.max_pixels):
            return new
    return old


def _repackings(
    old: Version, indexed: Indexed | None, settings: Settings, strip: bool
) -> Iterator[bytes]:
    format, shown = settings.format, old.shown
    assert format
    yield without_dropped(old.data, format, strip)

    def encoded(indices: Indices, table: Colors) -> bytes:
        return writing.encode(indices, table, shown.details, format, settings.compression)

    if indexed and len(shown.frames) == 1:
        if indexed.indices.max() < len(indexed.table):
            image = encoded(_upright_indices(indexed, shown)[None], indexed.table)
            yield carry(old.data, image, format, strip, keeps_table=True)
    elif not (format == "gif" and gif.is_signed(old.data)):  # No plain encoding beats a search.
        result = exact_result(old, settings)
        indices = result.indices.reshape(-1, result.height, result.width)
        yield carry(old.data, encoded(indices, result.palette.rgba), format, strip)


def _upright_indices(indexed: Indexed, shown: Shown) -> Indices:
    """EXIF is dropped, so the turn that it states is made."""
    if shown.orientation == 1:
        return indexed.indices
    return upright(indexed.indices[..., None].repeat(4, axis=2), shown.orientation)[..., 0].copy()


def exact_result(version: Version, settings: Settings) -> Result:
    """The file's own pixels as a result, with its own table as the palette if it has one."""
    colors = version.shown.colors
    assert colors
    plain = Settings(
        ReadSettings(max_pixels=settings.read.max_pixels), format="png", jobs=settings.jobs
    )
    indexed = indexed_frame(version.data, settings.read.max_pixels)
    is_still = len(version.shown.frames) == 1
    # Under a color profile, the table's values are not the colors that are shown.
    if indexed and is_still and colors <= {CLEAR, *map(tuple, indexed.table.tolist())}:
        return run(version.data, with_palette(plain, Palette(indexed.table)))
    return run(version.data, replace(plain, fit=FitSettings(len(colors))))
