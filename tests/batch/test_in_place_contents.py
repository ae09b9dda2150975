"""`--in-place`: what a replaced file keeps, and that a second run changes nothing."""

import io
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, slow  # noqa: F401
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from image_files import chunk, noise, pillow_frames, png, saved
from PIL import Image, PngImagePlugin
from scenes import photo

from quantize import OptionError, Palette, quantize, quantize_files

COLOR = photo()[100:164, 200:264]
FRAMES = [np.roll(COLOR, 3 * n, 0) for n in range(3)]
PLACE = b"52.52N 13.40E"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">' + PLACE + b"</x:xmpmeta>"
EXIF = b"II*\0\x08\0\0\0\0\0\0\0\0\0" + PLACE
DIAGRAM = chunk(b"tEXt", b"mxfile\0" + noise(700).tobytes().hex().encode())
KEPT_CHUNKS = [
    DIAGRAM,
    chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b"drawn by hand")),
    chunk(b"iTXt", "Title\0\0\0de\0Titel\0Grüße".encode()),
    chunk(b"grAb", bytes(8)),
    chunk(b"pHYs", struct.pack(">IIB", 2, 1, 0)),
]
DROPPED_CHUNKS = [
    chunk(b"eXIf", EXIF),
    chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + PLACE),
    *(
        chunk(b"tEXt", b"Raw profile type " + kind + b"\0\n" + kind + b"\n13\n" + PLACE)
        for kind in (b"exif", b"APP1", b"xmp", b"iptc", b"8bim")
    ),
    chunk(b"tEXt", b"exif:GPSLatitude\0" + PLACE),
    chunk(b"zTXt", b"Notes\0\0" + zlib.compress(XMP)),
    chunk(b"iTXt", b"More\0\1\0\0\0" + zlib.compress(XMP)),
    chunk(b"meTa", b"Exif\0\0" + EXIF),
    chunk(b"iDOT", bytes(28)),  # It is unsafe to copy, as it holds offsets.
]


def replaced(cli, name, original, options):
    Path(name).write_bytes(original)
    (record,) = cli(f"{name} --in-place --json {options}").records
    assert record.keys().isdisjoint({"skipped", "error"}), record
    assert record["bytes_out"] == Path(name).stat().st_size < len(original)
    return Path(name).read_bytes()


def with_chunks(data, before, after=()):
    """The PNG with chunks after its header, and before its end."""
    return b"".join([data[:33], *before, data[33:-12], *after, data[-12:]])


@pytest.mark.parametrize("pixels", [COLOR, FRAMES, Image.fromarray(COLOR).quantize(8)])
def test_a_png_keeps_its_text_and_safe_chunks_where_they_were(cli, pixels):
    plain, late = saved(pixels, "PNG", compress_level=0), chunk(b"tEXt", b"Copyright\0ours")
    original = with_chunks(plain, DROPPED_CHUNKS + KEPT_CHUNKS, [late, *DROPPED_CHUNKS[1:]])
    bare = replaced(cli, "bare.png", plain, "-k 8")
    assert replaced(cli, "a.png", original, "-k 8") == with_chunks(bare, KEPT_CHUNKS, [late])
    stripped = with_chunks(bare, KEPT_CHUNKS[-1:])  # The shape of a pixel is part of the picture.
    assert replaced(cli, "a.png", original, "-k 8 --strip") == stripped
    assert replaced(cli, "a.png", with_chunks(bare, KEPT_CHUNKS), "-k 8 --strip") == stripped


@pytest.mark.parametrize("pixels", [COLOR, FRAMES])
@pytest.mark.parametrize("options", ["-k 8", "--max-size 3KB"])
def test_a_gif_keeps_its_comments_and_extensions_but_not_xmp(cli, pixels, options):
    private = b"!\xff\x0bSPRITES 1.0\x04grid\0"
    xmp = b"!\xff\x0bXMP DataXMP" + XMP + b"\1" + bytes(range(255, -1, -1)) + b"\0"
    original = saved(pixels, "GIF", comment="ours " * 60, loop=2)[:-1] + xmp + private + b";"
    new = replaced(cli, "a.gif", original, options)
    assert Image.open(io.BytesIO(new)).info["comment"] == b"ours " * 60
    assert private in new and PLACE not in new
    assert pixels is COLOR or Image.open(io.BytesIO(new)).info["loop"] == 2
    new = replaced(cli, "a.gif", original, f"{options} --strip")
    assert b"ours" not in new and private not in new


def webp_with(extra, pixels):
    data = saved(pixels, "WEBP", lossless=True, exif=EXIF, xmp=XMP)[8:] + extra
    return b"RIFF" + struct.pack("<I", len(data)) + data


@pytest.mark.parametrize("pixels", [COLOR[:50], np.dstack([COLOR, COLOR[..., 0]]), FRAMES])
def test_a_webp_keeps_unknown_chunks(cli, pixels):
    private = b"note\3\0\0\0odd\0"
    new = replaced(cli, "a.webp", webp_with(private, pixels), "-k 8")
    assert new.endswith(private) and PLACE not in new
    assert (new[12:16], struct.unpack_from("<I", new, 4)[0]) == (b"VP8X", len(new) - 8)
    stripped = replaced(cli, "a.webp", webp_with(private, pixels), "-k 8 --strip")
    assert private not in stripped
    assert np.array_equal(pillow_frames(new), pillow_frames(stripped))


def test_each_page_of_a_tiff_keeps_its_text(cli):
    text = {270: "a scan", 315: "Al", 33432: "ours"}
    original = saved(FRAMES, "TIFF", tiffinfo={**text, 700: XMP}, dpi=(300, 300))
    new = replaced(cli, "a.tif", original, "-k 8")
    with Image.open(io.BytesIO(new)) as image:
        for page in range(3):
            image.seek(page)
            assert {tag: image.tag_v2[tag] for tag in text} == text
            assert image.info["dpi"] == (300, 300)
    stripped = replaced(cli, "a.tif", original, "-k 8 --strip")
    assert PLACE not in new and stripped == quantize(original, 8).encode()
    assert np.array_equal(pillow_frames(new), pillow_frames(stripped))


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("a.png", png(COLOR, 8, DIAGRAM)),
        ("a.gif", saved(FRAMES, "GIF", comment="x" * 1400)),
        ("a.webp", webp_with(b"note" + struct.pack("<I", 1400) + bytes(1400), COLOR)),
        ("a.tif", saved(FRAMES, "TIFF", description="x" * 460)),
    ],
    ids=["png", "gif", "webp", "tiff"],
)
def test_kept_text_counts_toward_a_size_cap(cli, name, original):
    cap = 9000 if name == "a.tif" else 3000
    assert 1400 < len(replaced(cli, name, original, f"--max-size {cap}")) <= cap
    Path(name).write_bytes(original)
    assert "add --strip" in cli(f"{name} --in-place --max-size 1300").out


def test_kept_text_counts_toward_being_smaller(cli):
    original = png(COLOR[:4, :4], 8, DIAGRAM)
    Path("a.png").write_bytes(original)
    assert "no smaller" in cli("a.png --in-place -k 16").out
    assert contents(".") == {"a.png": original}


def sprite():
    """Its table has repeats, unused entries and near twins, in no order."""
    table = noise(16, 3)
    table[5], table[7] = table[2], table[3] ^ 1
    image = Image.fromarray((noise(12, 16) % 12).repeat(4, 0).repeat(4, 1))
    image.putpalette(table.tobytes())
    return image


def loose_gif():
    """Interlacing parts the equal rows, so repacking gains."""
    return saved(sprite(), "GIF", transparency=4, optimize=False, interlace=True, comment="x" * 40)


INDEXED = {
    "a.png": saved(sprite(), "PNG", compress_level=0, transparency=bytes([255, 0, 90, 0])),
    "a.gif": loose_gif(),
    "a.tif": saved(sprite(), "TIFF"),
    "a.bmp": saved(sprite(), "BMP") + bytes(40),
}


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("options", ["--quality 20", "--max-error 50", "-k 12", "-k auto"])
def test_an_indexed_still_keeps_its_indices_and_its_table(cli, name, options):
    new = Image.open(io.BytesIO(replaced(cli, name, INDEXED[name], f"{options} --strip")))
    old = Image.open(io.BytesIO(INDEXED[name]))
    assert np.array_equal(new, old) and new.getpalette("RGBA") == old.getpalette("RGBA")
    assert new.info.get("transparency") == old.info.get("transparency")


def test_a_repacked_file_has_its_figures_and_its_palette_saved(cli):
    Path("a.png").write_bytes(saved(sprite(), "PNG", compress_level=0))
    (outcome,) = quantize_files("a.png", in_place=True, quality=20, save_palette="a.gpl")
    assert (outcome.mse, outcome.score) == (0, 100)
    assert Palette.load("a.gpl").colors.ravel().tolist() == sprite().getpalette()


def test_an_indexed_still_is_turned_upright_and_keeps_its_gamma(cli):
    exif, info = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x0112] = 6
    info.add(b"gAMA", struct.pack(">I", 100_000))
    original = saved(sprite(), "PNG", compress_level=0, exif=exif, pnginfo=info)
    new = Image.open(io.BytesIO(replaced(cli, "a.png", original, "--quality 50")))
    assert np.array_equal(new, np.rot90(sprite(), -1)) and new.info == {"gamma": 1}
    assert new.getpalette() == sprite().getpalette()


def test_a_bilevel_png_keeps_its_pixels_and_no_chunk_that_describes_gray(cli):
    plain = saved(Image.fromarray(COLOR[..., 0] > 99), "PNG", compress_level=0)
    new = replaced(cli, "a.png", with_chunks(plain, [chunk(b"bKGD", bytes(2))]), "--quality 20")
    assert np.array_equal(pillow_frames(new), pillow_frames(plain)) and b"bKGD" not in new


def test_an_indexed_still_gets_other_colors_only_where_they_are_demanded(cli):
    original = saved(sprite(), "PNG", compress_level=0)
    repacked = replaced(cli, "a.png", original, "--quality 50")
    assert replaced(cli, "a.png", original, f"--max-size {len(repacked)}") == repacked
    assert len(replaced(cli, "a.png", original, f"--max-size {len(repacked) - 60}")) < len(repacked)
    for flags, options in {"-k 4": {"k": 4}, "--palette gray4": {"palette": "gray4"}}.items():
        new = replaced(cli, "a.png", original, flags)
        assert np.array_equal(pillow_frames(new)[0, ..., :3], quantize(original, **options))


@st.composite
def files(draw):
    format = draw(st.sampled_from(["png", "gif", "webp", "tiff", "bmp"]))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    (top, left), (height, width) = random.integers(0, 300, 2), random.integers(6, 48, 2)
    pixels = photo()[top : top + height, left : left + width]
    pixels = pixels // (step := draw(st.sampled_from([1, 32, 100]))) * step
    if format != "bmp" and draw(st.booleans()):
        pixels = np.dstack(
            [pixels, random.choice(np.uint8([0, 90, 160, 255]), width) + 0 * pixels[..., 0]]
        )
    count = 1 if format == "bmp" else draw(st.sampled_from([1, 1, 4]))
    fading = draw(st.booleans())
    frames = [pixels - pixels // 40 * n if fading else np.roll(pixels, n, 1) for n in range(count)]
    mode = draw(
        st.sampled_from(
            [None, None, "L", "1" if format == "tiff" and pixels.shape[2] == 4 else "P"]
        )
    )
    images = [Image.fromarray(frame).convert(mode) for frame in frames]
    return format, saved(images, format, lossless=True, duration=40, comment="kept", disposal=0)


PALETTES = ["gray4", "web", "eink6", "#ff000080,#00000000,blue", noise(300, 3).tolist()]
GOALS = st.sampled_from(
    [{}, {"quality": 30}, {"quality": 70}, {"max_error": 3}, {"max_size": 700}, {"max_size": 9000}]
)
COLORS = st.sampled_from(
    [{}, {}, *({"k": k} for k in (1, 2, 7, 256, 300, "auto")), {"recolor": "white,red,#0008"}]
    + [{"palette": it, "k": k} for it in PALETTES for k in (None, 2)]
    + [{"palette": "gray4", "recolor": "gameboy"}, {"k": 5, "keep": "lime"}]
)
LOOKS = st.sampled_from(
    [{}, {}, {"dither": "diffusion"}, {"dither": "ordered"}, {"smooth": 0.5}, {"despeckle": 5}]
)
OTHERS = st.sampled_from(
    [
        {},
        {"strip": True},
        {"effort": "fast"},
        {"space": "lab"},
        {"background": "teal"},
        {"resize": "21x"},
    ]
    + [{"resize": "19x13", "fit": fit} for fit in ("inside", "cover")]
)


@pytest.mark.parametrize("examples", [20, *slow(150)])
def test_a_second_run_changes_nothing(examples):
    cases = given(files(), GOALS, COLORS, LOOKS, OTHERS)
    settings(max_examples=examples)(cases(run_twice))()


def run_twice(file, goal, colors, look, other):
    format, original = file
    options = {"in_place": True, "measure": False, **goal, **colors, **look, **other}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"a.{format}")
        path.write_bytes(original)
        try:
            (first,) = quantize_files(path, **options)
        except OptionError:
            reject()
        once = path.read_bytes()
        (second,) = quantize_files(path, **options)
        assert path.read_bytes() == once
    # Refusing every file would keep the promise too.
    assert "second run" not in (first.skipped or "") and "decode" not in (first.error or "")
    assert (first.status == "done") == (len(once) < len(original))
    assert first.error or second.status == "skipped"


def test_a_clear_entry_beyond_k_is_no_reason_for_a_second_pass(cli):
    colors = np.uint8([(255, 0, 0, 128), (0, 0, 255, 255), (0, 0, 0, 0)])
    original = png(colors[np.digitize(noise(40, 40), [120, 245])], 8)
    options = "-k 2 --palette #ff000080,#00000000,blue"
    assert len(Image.open(io.BytesIO(replaced(cli, "a.png", original, options))).getcolors()) == 3
    assert "reduced already" in cli(f"a.png --in-place {options}").out


def test_a_result_that_the_next_run_would_change_is_not_written(cli, monkeypatch):
    monkeypatch.setattr("quantize.batch.in_place.work.is_reduced", lambda *arguments: False)
    Path("a.png").write_bytes(original := png(COLOR, 8))
    assert "a second run would change" in cli("a.png --in-place --quality 50").out
    assert contents(".") == {"a.png": original}


def test_a_delay_that_is_written_rounded_is_no_obstacle(cli):
    frames = [Image.fromarray(np.roll(COLOR, shift, 1)) for shift in range(4)]
    original = saved(frames, "png", duration=1000 * 40000 / 39999)
    with Image.open(io.BytesIO(replaced(cli, "a.png", original, "-k 4"))) as image:
        assert (image.n_frames, round(image.info["duration"])) == (4, 1000)
