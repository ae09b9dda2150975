import contextlib
import io
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from quantize import OptionError, Palette, QuantizeError, quantize_files
from quantize.palettes.files import FORMATS

WITH_ALPHA = [".gpl", ".hex", ".txt", ".json"]
OPAQUE_ONLY = [".pal", ".psppalette", ".act", ".ase", ".aco"]
THREE = Palette(["#ff8800", "#0a0b0c", "#facade"])
channel = st.integers(0, 255)


def decode(data, extension):
    return Palette([entry.color for entry in FORMATS[extension].read(data)])


def load(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Palette.load(path)


@pytest.mark.parametrize("extension", WITH_ALPHA + OPAQUE_ONLY)
@given(data=st.data())
@settings(max_examples=15)
def test_order_and_colors_survive_a_round_trip(extension, data):
    color = st.tuples(*[channel] * (4 if extension in WITH_ALPHA else 3))
    palette = Palette(data.draw(st.lists(color, min_size=1, max_size=8)))
    assert decode(palette.encode(extension), extension) == palette


@pytest.mark.parametrize("count", [1, 3, 17, 256, 300])
@pytest.mark.parametrize("channels", [3, 4])
def test_a_swatch_png_survives_a_round_trip(tmp_path, count, channels):
    palette = Palette(np.random.default_rng(count).integers(1, 256, (count, channels)))
    palette.save(tmp_path / "swatches.PNG")
    assert Palette.load(tmp_path / "swatches.PNG") == palette


def test_the_largest_palette_is_read_back_and_a_larger_one_is_refused(tmp_path):
    lines = [f"{number:06x}\n" for number in range(4097)]
    assert len(load(tmp_path, "a.hex", "".join(lines[:-1]))) == 4096
    with pytest.raises(QuantizeError, match="1 to 4096 colors"):
        load(tmp_path, "a.hex", "".join(lines))
    with pytest.raises(QuantizeError, match="too large"):
        load(tmp_path, "a.hex", "\n" * 3_000_000)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.hex", "\ufeff#FF8800\r\n\r\n\t0A0b0c \r\nfacade"),
        ("a.HEX", "# my colors\r#add more reds\r; one\r// two\rff8800\r0x0a0b0c\r#facade\r"),
        ("a.hex", "ff8800 Café\n#0a0b0c night sky\nfacade ; not 112233\n"),
        ("a.hex", '"#ff8800", "#0a0b0c";facade,\n,,\n'),
        ("a.txt", "\ufeff; Palette\r\nFFff8800\r\n0xFF0A0B0C\r\nfacade\r\n"),
        (
            "a.gpl",
            "GIMP Palette\nName: Été\n#Colors:3\n255\t136\t0\t12\n\n 10 11 12\n250 202 222 é",
        ),
        ("a.gpl", "GIMP Palette\n255 136 0 Crème\n10 11 12\n250 202 222\n".encode("cp1252")),
        ("a.pal", "\ufeffjasc-pal\r\n0100\r\n3\r\n255 136 0 \r\n\r\n10\t11\t12 255\r\n250 202 222"),
        ("a.PspPalette", "JASC-PAL\r\n0100\r\n3\r\n255 136 0\r\n10 11 12\r\n250 202 222\r\n"),
        ("a.json", '\ufeff["FF8800", [10, 11, 12], "#facade"]'),
        ("a.json", '{"k": 3, "palette": ["#ff8800", "#0a0b0c", "#facade"]}'),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(tmp_path, name, content):
    assert load(tmp_path, name, content) == THREE


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.hex", "ff8800\n\n#ff00zz\n", "line 3: '#ff00zz'"),
        ("a.hex", "ff8800\r\n#gggggg\r\n", "line 2"),
        ("a.hex", "#ff00zz red\n", "line 1"),
        ("a.hex", "255 255 255\n", "line 1"),
        ("a.hex", "\x1b[2J\n", r"line 1: '\\x1b"),
        ("a.hex", "; nothing\n", "has 0"),
        ("a.hex", "ff8800\n".encode("utf-16"), "UTF-8"),
        ("a.txt", ";\nFFFF88\nFFFF880\n", "line 3"),
        ("a.gpl", "GIMP Palette\n1 2 3\n1 2 256\n", "line 3"),
        ("a.gpl", "GIMP Palette\n1 2\n", "line 2"),
        ("a.pal", "JASC-PAL\n0100\n10\n1 2 3\n", "line 3: the count is '10', but 1"),
        ("a.pal", "1 2 3\n", "JASC-PAL"),
        ("a.json", '[\n"red",\n}', "line 3"),
        ("a.json", '["red", [1, 2, 300]]', "color 2"),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.json", "", "empty"),
        ("a.act", bytes(700), "768"),
        ("a.ase", THREE.encode(".ase")[:-9], "cut short"),
        ("a.xml", "Red,#ff0000\n", r"or a palette named .*\.txt"),
        ("a.css", THREE.encode(".css"), "only written"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(QuantizeError, match=rf"{name}: .*{cause}"):
        load(tmp_path, name, content)


@pytest.mark.parametrize("extension", WITH_ALPHA + OPAQUE_ONLY)
@given(start=st.integers(0, 90), length=st.integers(0, 800), junk=st.binary(max_size=30))
@settings(max_examples=15)
def test_any_bytes_give_a_palette_or_one_clear_line(extension, start, length, junk):
    clean = THREE.encode(extension)
    for data in (junk, clean[:start] + junk + clean[start + length :]):
        try:
            assert len(decode(data, extension)) > 0
        except QuantizeError as error:
            assert str(error).isprintable()


def test_written_files_follow_their_formats():
    palette = Palette(["#ff8800"])
    assert palette.encode("hex") == b"ff8800\n"
    assert palette.encode("pal") == b"JASC-PAL\r\n0100\r\n1\r\n255 136 0\r\n"
    assert palette.encode("act") == b"\xff\x88" + bytes(766) + b"\0\1\xff\xff"
    assert palette.encode("css") == b":root {\n  --color-1: #ff8800;\n}\n"
    assert Palette(["#ff880040"]).encode("txt").endswith(b"\n40FF8800\r\n")


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (b"Gray", [0.2], "#333333"),
        (b"CMYK", [1, 0, 0, 0], "#00aeef"),
        (b"LAB ", [0.5429, 80.81, 69.89], "#ff0000"),
        (b"LAB ", [0.5, 0, 0], "#777777"),
    ],
)
def test_swatches_in_other_color_models_become_srgb(model, values, expected):
    swatch = b"\0\1\0\0" + model + struct.pack(f">{len(values)}fH", *values, 0)
    group = struct.pack(">HI4x", 0xC001, 4)
    data = b"ASEF\0\1\0\0\0\0\0\2" + group + struct.pack(">HI", 1, len(swatch)) + swatch
    assert decode(data, ".ase").hex == [expected]


def test_what_a_format_cannot_hold_is_refused_and_nothing_is_written(tmp_path):
    for extension in OPAQUE_ONLY:
        with pytest.raises(QuantizeError, match="cannot hold transparency"):
            Palette(["#ff880080"]).save(tmp_path / f"a{extension}")
    with pytest.raises(QuantizeError, match="holds 256 colors, not 257"):
        Palette(["red"] * 257).save(tmp_path / "a.act")
    with pytest.raises(OptionError, match=r"a\.jpg: .*\.gpl"):
        quantize_files([], save_palette="a.jpg")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "spec",
    [
        "#ff0000,#ffffff",
        " Red;  WHITE ",
        "FF0000 #fff",
        "rgb(255, 0, 0), #ffff",
        ["255,0,0", (255, 255, 255, 255)],
        np.array([[255, 0, 0], [255, 255, 255]]),
        np.array([[1.0, 0, 0], [1, 1, 1]]),
        np.array([[[255, 0, 0], [255, 255, 255], [255, 0, 0]]], np.uint8),
    ],
)
def test_every_way_to_give_colors_agrees(spec):
    assert Palette.of(spec).hex == ["#ff0000", "#ffffff"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gray5", "built-in palette"),
        ("red,bleu", "'bleu' is not a color"),
        ("255,255,255", "'255' is not a color"),
        ("missing.gpl", "missing.gpl: .*No such file"),
        ("", "has 0"),
        ([(0, 0, 256)], "0 to 255"),
        ([(0.0, 0.0, float("nan"))], "0 to 1"),
        (7, "not a list of colors"),
    ],
)
def test_a_bad_spec_names_its_cause(spec, cause):
    with pytest.raises(QuantizeError, match=cause):
        Palette.of(spec)


def test_built_in_palettes_have_their_known_sizes_and_no_repeats():
    sizes = {"bw": 2, "gray4": 4, "Gray16": 16, "web": 216, "cga": 16, "gameboy": 4, "eink6": 6}
    assert {name: len(set(Palette.of(name))) for name in sizes} == sizes
    assert Palette.of("gray4").hex == ["#000000", "#555555", "#aaaaaa", "#ffffff"]


def test_an_indexed_image_gives_its_own_table_with_unused_entries():
    image = Image.new("P", (2, 2), 2)
    image.putpalette([9, 9, 9, 1, 2, 3, 9, 9, 9])
    image.info["transparency"] = b"\xff\x80"
    file = io.BytesIO()
    image.save(file, "png")
    file.seek(0)
    for source in (image, file.getvalue(), file):
        assert Palette.of(source).hex == ["#090909", "#01020380", "#090909"]


@pytest.mark.parametrize("format", ["gif", "bmp", "tiff"])
def test_every_indexed_format_gives_its_table_in_order(tmp_path, format):
    image = Image.new("P", (2, 2), 2)
    image.putpalette(THREE.colors.tobytes())
    image.save(path := tmp_path / f"indexed.{format}", optimize=False)
    assert Palette.load(path).hex[:3] == THREE.hex


def test_a_photo_is_refused_as_a_palette():
    with pytest.raises(QuantizeError, match="more than 4096 colors"):
        Palette.of(np.random.default_rng(0).integers(0, 256, (80, 80, 3), np.uint8))


def test_a_palette_never_changes_even_after_pickling():
    colors = np.array([[1, 2, 3, 255], [4, 5, 6, 255]], np.uint8)
    palette = pickle.loads(pickle.dumps(original := Palette(colors, [0.75, 0.25])))
    colors[:] = 0
    for array in (palette.colors, palette.rgba, palette.shares):
        with contextlib.suppress(ValueError):
            array[:] = 0
    assert list(palette) == list(original) == [(1, 2, 3), (4, 5, 6)]
    assert palette.shares.tolist() == [0.75, 0.25]
