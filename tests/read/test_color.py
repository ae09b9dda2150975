"""A tagged picture looks as it did. LittleCMS and the standards' formulas are the oracles."""

import io
import struct

import numpy as np
import pytest
from image_files import (
    ADOBE_RGB,
    DISPLAY_P3,
    SRGB,
    chunk,
    cmyk_profile,
    distance,
    frame_of,
    noise,
    parametric_curve,
    png,
    profile,
    profile_chunk,
    rgb_profile,
    saved,
    srgb_of,
    table_curve,
)
from PIL import Image, ImageCms

from quantize.color.management import profiles

RGBA = noise(16, 16, 4)
RGB = RGBA[..., :3].copy()
GRAY = np.arange(256, dtype=np.uint8).reshape(16, 16)
P3 = rgb_profile(DISPLAY_P3)
LINEAR = table_curve()


def by_littlecms(image, embedded):
    target = ImageCms.createProfile("sRGB")
    flags = ImageCms.Flags.NOOPTIMIZE
    return np.asarray(
        ImageCms.profileToProfile(image, io.BytesIO(embedded), target, 0, "RGB", flags=flags)
    )


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("embedded", [P3, rgb_profile(ADOBE_RGB, table_curve(563))], ids=range(2))
def test_wide_gamut_is_converted_and_alpha_untouched(format, embedded):
    data = saved(RGBA, format, icc_profile=embedded, lossless=True)
    expected = by_littlecms(Image.fromarray(RGB), embedded)
    assert distance(expected, RGB) > 20
    image = Image.open(io.BytesIO(data))
    for source in (data, image):
        frame = frame_of(source)
        assert np.abs(frame[..., :3] - expected.astype(int)).mean() < 0.1
        assert np.array_equal(frame[..., 3], RGBA[..., 3])
    assert np.array_equal(image, RGBA)


def test_a_palette_image_is_converted_too():
    image = Image.fromarray(RGB).quantize(16)
    frame = frame_of(saved(image, "PNG", icc_profile=P3))
    assert distance(frame[..., :3], by_littlecms(image.convert("RGB"), P3)) <= 1


@pytest.mark.parametrize(
    "curve",
    [
        table_curve(461),
        table_curve(0, 9000, 30000, 65535),
        parametric_curve(0, 1.8),
        parametric_curve(1, 2.0, 1.1, -0.1),
        parametric_curve(2, 2.0, 1.0, -0.1, 0.0),
        parametric_curve(4, 2.4, 0.9479, 0.0521, 0.0774, 0.04, 0.0, 0.0),
    ],
    ids=range(6),
)
def test_16_bit_conversion_agrees_with_littlecms(curve):
    embedded = rgb_profile(DISPLAY_P3, curve)
    frame = frame_of(png(RGB * np.uint16(257), 16, profile_chunk(embedded)))
    assert distance(frame[..., :3], by_littlecms(Image.fromarray(RGB), embedded)) <= 1


@pytest.mark.parametrize(
    "tag",
    [
        profile_chunk(rgb_profile(SRGB, LINEAR)),
        chunk(b"gAMA", struct.pack(">I", 100_000)),
        chunk(b"cICP", bytes([1, 8, 0, 1])),
    ],
    ids=["profile", "gamma", "code points"],
)
def test_shadows_of_a_linear_16_bit_file_do_not_band(tag):
    samples = np.repeat(np.arange(0, 1000, 10)[None, :, None], 3, axis=2)
    assert distance(frame_of(png(samples, 16, tag))[..., :3], srgb_of(samples / 65535)) < 0.6


@pytest.mark.parametrize(("connection", "curve"), [(b"XYZ ", table_curve(461)), (b"Lab ", LINEAR)])
def test_a_gray_profile_is_applied(connection, curve):
    embedded = profile(b"GRAY", {b"kTRC": curve}, connection)
    frame = frame_of(saved(GRAY, "PNG", icc_profile=embedded))
    expected = by_littlecms(Image.fromarray(GRAY), embedded)
    assert distance(expected[..., 0], GRAY) > 5
    assert distance(frame[..., :3], expected) <= 1


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_follows_its_profile(format):
    data = saved(Image.frombytes("CMYK", (16, 16), RGBA), format, icc_profile=cmyk_profile())
    image = Image.open(io.BytesIO(data))
    expected = by_littlecms(image, cmyk_profile())
    assert distance(expected, image.convert("RGB")) > 20
    assert distance(frame_of(data)[..., :3], expected) <= 3


@pytest.mark.parametrize(
    "tags",
    [
        [profile_chunk(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())],
        [profile_chunk(rgb_profile(SRGB))],
        [chunk(b"gAMA", struct.pack(">I", 45455))],
        [chunk(b"sRGB", b"\0"), chunk(b"gAMA", struct.pack(">I", 100_000))],
        [chunk(b"cICP", bytes([1, 13, 0, 1])), profile_chunk(P3)],
        [chunk(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000))],
    ],
    ids=range(6),
)
def test_srgb_keeps_its_values_without_a_transform(tags, monkeypatch):
    monkeypatch.delattr(profiles, "convert_rgb")
    monkeypatch.delattr(profiles.Encoding, "convert")
    assert np.array_equal(frame_of(png(RGBA, 8, *tags)), RGBA)


@pytest.mark.parametrize(
    "tag",
    [
        profile_chunk(b"junk"),
        profile_chunk(P3[:150]),
        profile_chunk(cmyk_profile()),
        profile_chunk(profile(b"GRAY", {b"kTRC": LINEAR})),
        profile_chunk(P3)[:-1] + b"?",
        chunk(b"iCCP", b"name\0\x07junk"),
        chunk(b"gAMA", bytes(4)),
        chunk(b"cHRM", bytes(32)),
        chunk(b"tEXt", b"gamma\0high"),
    ],
    ids=range(9),
)
def test_a_broken_or_mismatched_tag_is_ignored(tag):
    assert np.array_equal(frame_of(png(RGBA, 8, tag)), RGBA)


def test_a_broken_comment_does_not_cost_the_profile():
    comment = chunk(b"tEXt", b"a\0b")[:-1] + b"?"
    expected = frame_of(png(RGB, 8, profile_chunk(P3)))
    assert np.array_equal(frame_of(png(RGB, 8, comment, profile_chunk(P3))), expected)


def test_gamma_is_applied():
    frame = frame_of(png(GRAY[..., None], 8, chunk(b"gAMA", struct.pack(">I", 70_000))))
    assert distance(frame[..., 1], srgb_of((GRAY / 255) ** (1 / 0.7))) < 0.6


def test_code_points_and_chromaticities_mean_what_the_profile_does():
    expected = by_littlecms(Image.fromarray(RGB), P3)
    points = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    for tag in (chunk(b"cICP", bytes([12, 13, 0, 1])), chunk(b"cHRM", points)):
        data = png(RGB, 8, tag)
        for source in (data, Image.open(io.BytesIO(data))):
            assert distance(frame_of(source)[..., :3], expected) <= 2


@pytest.mark.parametrize("points", [(2, 2), (2, 13), (1, 2), (0, 0), (99, 13)])
def test_code_points_that_name_nothing_yield_to_the_profile(points):
    frame = frame_of(png(RGB, 8, chunk(b"cICP", bytes([*points, 0, 1])), profile_chunk(P3)))
    assert distance(frame[..., :3], by_littlecms(Image.fromarray(RGB), P3)) <= 1


def test_an_unspecified_curve_yields_to_the_gamma():
    tags = chunk(b"cICP", bytes([1, 2, 0, 1])), chunk(b"gAMA", struct.pack(">I", 100_000))
    assert distance(frame_of(png(RGB, 8, *tags))[..., :3], srgb_of(RGB / 255)) < 0.6


def bmp(color_space, embedded):
    """`RGB` with a version 5 header."""
    pixels = RGB[::-1, :, ::-1].tobytes()
    fields = 124, 16, 16, 1, 24, color_space[::-1], 124 + len(pixels), len(embedded)
    body = struct.pack("<3I2H40x4s52x2I4x", *fields) + pixels + embedded
    return b"BM" + struct.pack("<I4xI", 14 + len(body), 14 + 124) + body


def test_the_profile_of_a_bmp_is_applied():
    data = bmp(b"MBED", P3)
    for source in (data, Image.open(io.BytesIO(data))):
        assert distance(frame_of(source)[..., :3], by_littlecms(Image.fromarray(RGB), P3)) <= 1


@pytest.mark.parametrize(
    "data", [bmp(b"sRGB", P3), bmp(b"LINK", b"a.icc"), bmp(b"MBED", P3)[:-9]], ids=range(3)
)
def test_a_bmp_without_a_whole_embedded_profile_is_srgb(data):
    assert np.array_equal(frame_of(data)[..., :3], RGB)


@pytest.mark.filterwarnings("error")
def test_a_curve_that_overflows_gives_no_warning():
    embedded = rgb_profile(SRGB, parametric_curve(0, -2.0))
    assert frame_of(png(RGB * np.uint16(257), 16, profile_chunk(embedded))).shape == (16, 16, 4)


@pytest.mark.parametrize(("transfer", "gray_card", "paper"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_keeps_its_midtones_and_highlights(transfer, gray_card, paper):
    samples = np.array([0, gray_card, paper, 1])[None, :, None].repeat(3, axis=2) * 65535
    frame = frame_of(png(samples, 16, chunk(b"cICP", bytes([9, transfer, 0, 1]))))
    black, gray, white, highlight = frame[0, :, 1].tolist()
    assert black == 0 and 95 < gray < 125 and 230 < white < highlight


@pytest.mark.parametrize("colorants", [DISPLAY_P3, ADOBE_RGB])
def test_srgb_that_was_rounded_into_a_wider_space_is_not_clipped(colorants):
    wide, levels = rgb_profile(colorants), np.linspace(0, 1, 9)
    light = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(-1, 3) ** 3
    colors = srgb_of(light @ SRGB @ np.linalg.inv(colorants)).round().astype(np.uint8)
    red = np.array([[255, 0, 0]], np.uint8)
    for clips in (profiles.encoding_of(wide).clips, lambda it: profiles.clips(it, wide)):
        assert (clips(colors), clips(red)) == (False, True)


def test_a_primary_that_srgb_shares_is_not_clipped_by_a_rounded_matrix():
    adobe = profiles.encoding_of(rgb_profile(ADOBE_RGB, parametric_curve(0, 2.2)))
    assert not adobe.clips(np.array([[219, 0, 0], [0, 0, 250]], np.uint8))
