"""Binary palettes as other programs write them: Photoshop swatches, RIFF and raw RGB."""

import struct

import numpy as np
import pytest

from quantize import Palette, QuantizeError

FOUR = Palette(["#0c2238", "#c86432", "#fffaf0", "#008c46"])


@pytest.fixture
def load(tmp_path):
    def call(name, content):
        (tmp_path / name).write_bytes(content)
        return Palette.load(tmp_path / name)

    return call


def aco(rows, names=None):
    """One section of an .aco file: version 2 with names, version 1 without."""
    data = struct.pack(">HH", 2 if names else 1, len(rows))
    for number, row in enumerate(rows):
        data += struct.pack(">5H", *(value & 0xFFFF for value in row))
        if names:
            data += struct.pack(">I", len(names[number]) + 1)
            data += (names[number] + "\0").encode("utf-16-be")
    return data


def ase_cmyk(inks):
    swatch = b"\0\1\0\0CMYK" + struct.pack(">4fH", *inks, 2)
    return b"ASEF\0\1\0\0\0\0\0\1" + struct.pack(">HI", 1, len(swatch)) + swatch


def riff(palette, before=b""):
    colors = b"".join(bytes([*color, 4]) for color in palette)
    body = b"PAL " + before + struct.pack("<4sIHH", b"data", 4 + len(colors), 0x300, len(palette))
    return b"RIFF" + struct.pack("<I", len(body + colors)) + body + colors


ROWS = [(0, *(257 * level for level in color), 0) for color in FOUR]
NAMES = ["Night", "Rust", "Crème", "Leaf"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (aco(ROWS), None),
        (aco(ROWS, NAMES), NAMES),
        (aco(ROWS) + aco(ROWS, NAMES), NAMES),
        (aco(ROWS) + aco(ROWS, NAMES) + b"8BIMphry\0\0\0\0", NAMES),
    ],
    ids=["version 1", "version 2", "both", "both and groups"],
)
def test_photoshop_swatches_are_read_in_either_version(load, content, names):
    palette = load("a.aco", content)
    assert (palette, palette.names) == (FOUR, names)


def test_photoshop_swatches_are_written_in_both_versions():
    assert Palette(FOUR, names=NAMES).encode("aco") == aco(ROWS) + aco(ROWS, NAMES)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ((1, 21845, 65535, 32896, 0), "#008000"),
        ((2, 0, 65535, 65535, 65535), "#00aeef"),
        ((9, 0, 10000, 0, 0), "#ec008c"),
        ((7, 2957, 6830, -11203, 0), "#0000ff"),
        ((8, 0, 0, 0, 0), "#ffffff"),
        ((8, 8000, 0, 0, 0), "#333333"),
    ],
    ids=["HSB", "CMYK", "wide CMYK", "Lab", "no gray", "80% gray"],
)
def test_photoshop_swatches_in_other_color_models_become_srgb(load, row, expected):
    assert load("a.aco", aco([row])).hex == [expected]


# What a SWOP profile gives, relative colorimetric with black point compensation.
@pytest.mark.parametrize(
    ("inks", "printed", "levels"),
    [
        ((0, 0, 0, 0), "#ffffff", 0),
        ((0, 0, 0, 1), "#231f20", 0),
        ((0, 1, 1, 0), "#ed1c24", 0),
        ((1, 1, 1, 1), "#000000", 0),
        ((0.93, 0.96, 0, 0), "#3e3695", 3),
        ((0, 0, 0, 0.6), "#808285", 3),
        ((0, 0.5, 1, 0), "#f7931d", 9),
        ((0.5, 0, 1, 0), "#8cc63f", 9),
    ],
)
def test_cmyk_swatches_come_out_about_as_they_print(load, inks, printed, levels):
    row = (2, *(round(65535 * (1 - ink)) for ink in inks))
    for palette in (load("a.ase", ase_cmyk(inks)), load("a.aco", aco([row]))):
        assert np.abs(palette.rgba.astype(int) - Palette([printed]).rgba).max() <= levels


def test_a_riff_palette_is_read_whatever_its_flags_and_other_chunks(load):
    assert load("a.pal", riff(FOUR)) == FOUR
    assert load("a.pal", riff(FOUR, before=b"note\3\0\0\0abc\0")) == FOUR


@pytest.mark.parametrize("repeats", [1, 16, 64])
def test_raw_rgb_is_read(load, repeats):
    assert load("a.pal", FOUR.colors.tobytes() * repeats).hex == FOUR.hex * repeats


def test_a_raw_vga_palette_is_scaled_from_6_bits(load):
    assert load("a.pal", bytes([0, 21, 63, 42, 42, 42]) * 8).hex == ["#0055ff", "#aaaaaa"] * 8
    assert load("a.pal", bytes([0, 21, 63, 1, 2, 3])).hex == ["#00153f", "#010203"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.aco", aco(ROWS)[:-1], "cut short"),
        ("a.aco", aco(ROWS) + aco(ROWS, NAMES)[:-4], "cut short"),
        ("a.aco", aco([(3, 1, 2, 3, 4)]), "Pantone"),
        ("a.aco", b"ff8800\n", "not a Photoshop swatch file"),
        ("a.pal", riff(FOUR)[:-2], "cut short"),
        ("a.pal", riff(FOUR).replace(b"PAL ", b"WAVE"), "holds no palette"),
        ("a.pal", bytes(range(256)) * 2, "512 bytes are not raw RGB"),
        ("a.pal", "JASC-PAL\n0100\n1\n10 2 3\n".encode("utf-16"), "UTF-8"),
        ("a.pal", b"ff8800\n102030\n\n", r"\.txt"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_file_is_named_with_its_cause(load, name, content, cause):
    with pytest.raises(QuantizeError, match=f"{name}: .*{cause}"):
        load(name, content)
