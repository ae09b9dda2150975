"""Which palette format an extension means, and what each format can hold."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from quantize.errors import QuantizeError, quoted
from quantize.palettes import adobe, lists, pal, text
from quantize.palettes.colors import OPAQUE, Entry, to_hex
from quantize.palettes.limits import read_limited

# This is room for the largest palette with a long name and comment on every color.
MAX_FILE_BYTES = 2_000_000


class Format(NamedTuple):
    read: Callable[[bytes], list[Entry]] | None  # None: the file is read as an image.
    write: Callable[[list[Entry]], bytes]
    holds_alpha: bool = True
    max_colors: int | None = None


def _refuse_css(data: bytes) -> list[Entry]:
    raise QuantizeError("CSS palettes are only written; save the colors as .hex, one a line")


def _write_swatches(entries: list[Entry]) -> bytes:
    from quantize.palettes.images import write_swatches  # It imports Pillow, which is slow.

    return write_swatches([color for color, _ in entries])


FORMATS = {
    ".gpl": Format(text.read_gimp, text.write_gimp),
    ".hex": Format(lists.read_hex, lists.write_hex),
    ".pal": Format(pal.read_pal, text.write_jasc, holds_alpha=False),
    ".psppalette": Format(pal.read_pal, text.write_jasc, holds_alpha=False),
    ".txt": Format(lists.read_paint_net, lists.write_paint_net),
    ".act": Format(adobe.read_act, adobe.write_act, holds_alpha=False, max_colors=adobe.ACT_COLORS),
    ".ase": Format(adobe.read_ase, adobe.write_ase, holds_alpha=False),
    ".aco": Format(adobe.read_aco, adobe.write_aco, holds_alpha=False),
    ".json": Format(text.read_json, text.write_json),
    ".png": Format(None, _write_swatches),
    ".css": Format(_refuse_css, text.write_css),
}
# What a spreadsheet exports is only read.
_READERS = {extension: format.read for extension, format in FORMATS.items()}
_READERS |= {".csv": lists.read_csv, ".tsv": lists.read_csv}


def format_of(extension: str) -> Format:
    """The format to write for `gpl`, `.gpl` or `.GPL`."""
    if found := FORMATS.get("." + extension.lower().removeprefix(".")):
        return found
    raise QuantizeError(
        f"cannot write a palette as {quoted(extension)}; end its name in {', '.join(FORMATS)}"
    )


def encode(entries: list[Entry], extension: str) -> bytes:
    format = format_of(extension)
    if not format.holds_alpha and any(color[3] != OPAQUE for color, _ in entries):
        raise QuantizeError(f"{extension} cannot hold transparency; use .hex, .json or .png")
    if format.max_colors and len(entries) > format.max_colors:
        raise QuantizeError(
            f"{extension} holds {format.max_colors} colors, not {len(entries)}; use .ase or .gpl"
        )
    return format.write(entries)


def read(path: Path) -> list[Entry] | None:
    """The entries of a palette file, or None when the path should be read as an image."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        return None
    data = read_limited(path, MAX_FILE_BYTES, "a palette file; check that it is the right file")
    if not data:
        raise QuantizeError("the file is empty; check that it was saved or copied in full")
    return [_without_placeholder(entry) for entry in reader(data)]


def _without_placeholder(entry: Entry) -> Entry:
    """The entry without what a program wrote where a name would be.

    We write the color's hex, and Lospec the same without "#". GIMP and Aseprite write "Untitled".
    `quantize palette` prints a share, such as "12.5%", before any name.
    """
    digits = to_hex(entry.color).removeprefix("#")
    name = re.sub(r"^\d+\.\d%(?: +|$)", "", entry.name)
    return Entry(entry.color, "" if name.lower() in (digits, "#" + digits, "untitled") else name)
