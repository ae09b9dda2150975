"""Which palette format an extension means, and what each one can hold."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from quantize.errors import OptionError, QuantizeError
from quantize.formats.palettes import adobe, text
from quantize.formats.palettes.colors import OPAQUE, Color, quoted

# Room for the largest palette with a long name and comment on every color.
MAX_FILE_BYTES = 2_000_000


class Format(NamedTuple):
    read: Callable[[bytes], list[Color]] | None  # None: the file is read as an image.
    write: Callable[[list[Color]], bytes]
    holds_alpha: bool = True
    most_colors: int | None = None


def _refuse_css(data: bytes) -> list[Color]:
    raise QuantizeError("CSS palettes are only written; save the colors as .hex, one a line")


def _write_swatches(colors: list[Color]) -> bytes:
    from quantize.formats.palettes.swatches import write_swatches

    return write_swatches(colors)


FORMATS = {
    ".gpl": Format(text.read_gimp, text.write_gimp),
    ".hex": Format(text.read_hex, text.write_hex),
    ".pal": Format(text.read_jasc, text.write_jasc, holds_alpha=False),
    ".txt": Format(text.read_paint_net, text.write_paint_net),
    ".act": Format(adobe.read_table, adobe.write_table, False, adobe.TABLE_COLORS),
    ".ase": Format(adobe.read_exchange, adobe.write_exchange, holds_alpha=False),
    ".json": Format(text.read_json, text.write_json),
    ".png": Format(None, _write_swatches),
    ".css": Format(_refuse_css, text.write_css),
}


def format_of(extension: str) -> Format:
    """The format to write for `gpl`, `.gpl` or `.GPL`."""
    if found := FORMATS.get("." + extension.lower().removeprefix(".")):
        return found
    raise OptionError(
        f"cannot write a palette as {quoted(extension)}; end its name in {', '.join(FORMATS)}"
    )


def encode(colors: list[Color], extension: str) -> bytes:
    format = format_of(extension)
    if not format.holds_alpha and any(color[3] != OPAQUE for color in colors):
        raise QuantizeError(f"{extension} cannot hold transparency; use .hex, .json or .png")
    if format.most_colors and len(colors) > format.most_colors:
        raise QuantizeError(
            f"{extension} holds {format.most_colors} colors, not {len(colors)}; use .ase or .gpl"
        )
    return format.write(colors)


def read(path: Path) -> list[Color] | None:
    """The colors of a palette file, or None when the extension is not that of one."""
    format = FORMATS.get(path.suffix.lower())
    if format is None or format.read is None:
        return None
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise QuantizeError(f"cannot read the palette: {error.strerror}; check the path") from None
    if len(data) > MAX_FILE_BYTES:
        raise QuantizeError(f"over {MAX_FILE_BYTES // 10**6} MB, too large to be a palette file")
    return format.read(data)
