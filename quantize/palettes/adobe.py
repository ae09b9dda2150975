"""Adobe's binary palettes: Color Table (.act), Swatch Exchange (.ase) and Color Swatches (.aco)."""

import colorsys
import io
import math
import struct
from collections.abc import Sequence
from typing import Any

from quantize.errors import QuantizeError, quoted
from quantize.palettes.colors import Entry, from_fractions, to_hex
from quantize.palettes.models import cmyk_to_srgb, lab_to_srgb
from quantize.palettes.pal import rgb_entries

# A color table always has this many entries, used or not.
ACT_COLORS = 256
_ACT_TABLE_BYTES = 3 * ACT_COLORS
_ACT_FOOTER = struct.Struct(">HH")  # The count of colors, then the transparent index.
_ACT_NO_TRANSPARENT_INDEX = 0xFFFF

_ASE_HEADER = ">4sHHI"  # Signature, major and minor version, and count of blocks.
_ASE_BLOCK_HEADER = ">HI"  # Kind and length in bytes.
_ASE_COLOR_BLOCK = 1  # The other kinds start and end a group.
_ASE_PROCESS_COLOR = 2  # As opposed to a global or a spot color.
_ASE_CHANNELS = {"RGB ": 3, "GRAY": 1, "CMYK": 4, "LAB ": 3}

_ACO_HEADER = ">HH"  # Version and count of colors.
_ACO_COLOR = ">5H"  # Color space and four values.
_ACO_RGB, _ACO_HSB, _ACO_CMYK, _ACO_LAB, _ACO_GRAY, _ACO_WIDE_CMYK = 0, 1, 2, 7, 8, 9
# The value that means 100% in RGB, HSB and CMYK.
_ACO_FULL = 0xFFFF
# The value that means 100% in gray and wide CMYK, which count hundredths of a percent.
_ACO_FULL_INK = 10_000

# The most UTF-16 units in a name, since an .ase file counts them in 16 bits.
_MAX_NAME_UNITS = 0xFFFF


def read_act(data: bytes) -> list[Entry]:
    if len(data) not in (_ACT_TABLE_BYTES, _ACT_TABLE_BYTES + _ACT_FOOTER.size):
        raise QuantizeError(f"a color table has 768 or 772 bytes, not {len(data)}; export it again")
    table, footer = data[:_ACT_TABLE_BYTES], data[_ACT_TABLE_BYTES:]
    # The transparent index is ignored: some programs write 0 for "none", which would lose a color.
    count = int.from_bytes(footer[:2]) or ACT_COLORS
    return rgb_entries(table)[:count]


def write_act(entries: list[Entry]) -> bytes:
    table = b"".join(bytes(color[:3]) for color, _ in entries).ljust(_ACT_TABLE_BYTES, b"\0")
    return table + _ACT_FOOTER.pack(len(entries), _ACT_NO_TRANSPARENT_INDEX)


def read_ase(data: bytes) -> list[Entry]:
    if not data.startswith(b"ASEF"):
        raise QuantizeError(
            "not an Adobe Swatch Exchange file; from Aseprite, save the palette as .gpl"
        )
    file, entries = io.BytesIO(data), []
    *_, blocks = _unpack(file, _ASE_HEADER)
    for _ in range(blocks):
        kind, length = _unpack(file, _ASE_BLOCK_HEADER)
        block = io.BytesIO(file.read(length))
        if kind == _ASE_COLOR_BLOCK:
            name = _read_name(block, ">H")
            entries.append(Entry(from_fractions(_read_ase_color(block)), name))
    return entries


def write_ase(entries: list[Entry]) -> bytes:
    parts = [struct.pack(_ASE_HEADER, b"ASEF", 1, 0, len(entries))]
    for entry in entries:
        rgb = (level / 255 for level in entry.color[:3])
        block = _pack_name(entry, ">H") + struct.pack(">4s3fH", b"RGB ", *rgb, _ASE_PROCESS_COLOR)
        parts += [struct.pack(_ASE_BLOCK_HEADER, _ASE_COLOR_BLOCK, len(block)), block]
    return b"".join(parts)


def read_aco(data: bytes) -> list[Entry]:
    """Version 1 lists colors, and version 2 colors with names. Photoshop writes both in turn."""
    if not data.startswith((b"\0\1", b"\0\2")):
        raise QuantizeError("not a Photoshop swatch file; export the swatches again as .aco")
    file = io.BytesIO(data)
    entries = _read_aco_section(file)
    if data.startswith(b"\0\2", file.tell()):
        entries = _read_aco_section(file)
    return entries


def write_aco(entries: list[Entry]) -> bytes:
    parts = []
    for version in (1, 2):
        parts.append(struct.pack(_ACO_HEADER, version, len(entries)))
        for entry in entries:
            rgb = (level * _ACO_FULL // 255 for level in entry.color[:3])
            parts.append(struct.pack(_ACO_COLOR, _ACO_RGB, *rgb, 0))
            if version == 2:
                parts.append(_pack_name(entry, ">I"))
    return b"".join(parts)


def _read_ase_color(block: io.BytesIO) -> Sequence[float]:
    model = _unpack(block, "4s")[0].upper().decode("latin-1")
    if model not in _ASE_CHANNELS:
        raise QuantizeError(f"unknown color model {quoted(model)}; export the swatches as RGB")
    values = _unpack(block, f">{_ASE_CHANNELS[model]}f")
    if not all(map(math.isfinite, values)):
        raise QuantizeError("a swatch holds a value that is not a number; export it again")
    if model == "CMYK":
        return cmyk_to_srgb(values)
    if model == "LAB ":
        return lab_to_srgb(100 * values[0], values[1], values[2])
    return 3 * values if model == "GRAY" else values


def _read_aco_section(file: io.BytesIO) -> list[Entry]:
    version, count = _unpack(file, _ACO_HEADER)
    entries = []
    for _ in range(count):
        space, *values = _unpack(file, _ACO_COLOR)
        name = _read_name(file, ">I") if version == 2 else ""
        entries.append(Entry(from_fractions(_aco_to_srgb(space, values)), name))
    return entries


def _aco_to_srgb(space: int, values: list[int]) -> Sequence[float]:
    fractions = [value / _ACO_FULL for value in values]
    if space == _ACO_RGB:
        return fractions[:3]
    if space == _ACO_HSB:
        return colorsys.hsv_to_rgb(*fractions[:3])
    if space == _ACO_CMYK:  # 0 is solid ink.
        return cmyk_to_srgb([1 - fraction for fraction in fractions])
    if space == _ACO_WIDE_CMYK:
        return cmyk_to_srgb([value / _ACO_FULL_INK for value in values])
    if space == _ACO_GRAY:  # An amount of black ink, so 0 is white.
        return 3 * [1 - values[0] / _ACO_FULL_INK]
    if space == _ACO_LAB:  # Signed hundredths.
        signed = struct.unpack(">3h", struct.pack(">3H", *values[:3]))
        return lab_to_srgb(*(value / 100 for value in signed))
    raise QuantizeError(
        f"a swatch is in color space {space}, such as a Pantone or HKS book, whose values are "
        "not public; convert the swatches to RGB"
    )


def _read_name(file: io.BytesIO, length_format: str) -> str:
    """A name is its length in UTF-16 units, then that many units, the last of them zero."""
    (units,) = _unpack(file, length_format)
    text: bytes = _unpack(file, f"{2 * units}s")[0]
    return text.decode("utf-16-be", errors="replace").rstrip("\0")


def _pack_name(entry: Entry, length_format: str) -> bytes:
    text = ((entry.name or to_hex(entry.color)) + "\0").encode("utf-16-be")
    units = len(text) // 2
    if units > _MAX_NAME_UNITS:
        raise QuantizeError(f"the name {quoted(entry.name)} is too long for a swatch; shorten it")
    return struct.pack(length_format, units) + text


def _unpack(file: io.BytesIO, format: str) -> tuple[Any, ...]:
    try:
        return struct.unpack(format, file.read(struct.calcsize(format)))
    except struct.error:
        raise QuantizeError("the swatch file is cut short or damaged; export it again") from None
