"""Other decoders show exactly the result's pixels, for as long and as often as the source's."""

import itertools
import os
import struct
import zlib
from unittest.mock import patch

import numpy as np
import pytest
from decoders import chromium, decoders_of, pillow
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st
from image_files import chunk
from vector_helpers import browser_page_fixture, resvg  # noqa: F401

from quantize import quantize
from quantize.color.picture import Details
from quantize.errors import BudgetMissed
from quantize.small.animation.search import AnimationSearch
from quantize.write.writing import encode

RASTERS = ["gif", "png", "webp", "tiff", "bmp"]
# An example is one seed, which shrinking cannot make simpler.
seeded = settings(
    max_examples=int(os.environ.get("QUANTIZE_EXAMPLES", 4)),
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def cases(*formats):
    """Every decoder but Pillow is for the long run."""
    return [
        it if pillow in it.values else pytest.param(*it.values, marks=[*it.marks, pytest.mark.slow])
        for it in decoders_of(*formats)
    ]


def one_of(random, *choices):
    return choices[random.integers(len(choices))]


def story(random, frames, shape, paint, clear):
    """Frames in which boxes appear, vanish and stay, and the whole picture is cut or cleared."""
    picture = paint(shape) if clear is None or random.random() < 0.3 else clear(shape)
    for _ in range(frames):
        box = tuple(slice(*np.sort(random.choice(side + 1, 2, replace=False))) for side in shape)
        part = one_of(random, box, box, box, np.s_[:, :])
        fill = one_of(random, paint, clear or paint, None)
        if fill:
            picture[part] = fill(picture[part].shape[:2])
        yield from [picture.copy()] * one_of(random, 1, 1, 2, 9)


def frame_count(random, format):
    return 1 if format == "bmp" else one_of(random, 1, 2, 3, 5, 8)


def alphas_for(random, format):
    """Those of what is painted, and whether anything may be clear."""
    if format == "bmp":
        return [255], False
    is_soft = format != "gif" and random.random() < 0.3
    return [255, 255, 200, 60] if is_soft else [255], random.random() < 0.7


def timing_for(random, frames):
    durations = random.choice([20, 30, 100, 250, 1500], frames).tolist()
    return Details(durations=tuple(durations), plays=one_of(random, 0, 1, 2, 7))


def apng(frames, details):
    """Whole frames, since Pillow's writer would merge those that repeat."""
    size, numbers = frames.shape[2:0:-1], itertools.count()
    data = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">2I2B3x", *size, 8, 6))
    data += chunk(b"acTL", struct.pack(">2I", len(frames), details.plays))
    for place, (frame, duration) in enumerate(zip(frames, details.durations, strict=True)):
        data += chunk(b"fcTL", struct.pack(">3I8x2H2x", next(numbers), *size, duration, 1000))
        rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in frame), 1)
        number = struct.pack(">I", next(numbers)) if place else b""
        data += chunk(b"fdAT" if place else b"IDAT", number + rows)
    return data + chunk(b"IEND", b"")


def clip(random, format):
    """Flat boxes, ramps and noise, as RGBA frames."""
    alphas, has_clear = alphas_for(random, format)
    shape = tuple(random.integers(8, one_of(random, 40, 40, 140), 2))

    def paint(shape):
        ramp = np.indices(shape).transpose(1, 2, 0) @ random.normal(0, 4, (2, 3))
        texture = one_of(random, 0 * ramp, ramp, ramp + random.normal(0, 6, ramp.shape))
        # Black is special, since a clear pixel differs from it only in alpha.
        colors = (random.integers(0, one_of(random, 256, 256, 1), 3) + texture).clip(0, 255)
        return np.dstack([colors, np.full(shape, random.choice(alphas))]).astype(np.uint8)

    def clear(shape):
        return np.zeros((*shape, 4), np.uint8)

    count = frame_count(random, format)
    frames = list(story(random, count, shape, paint, clear if has_clear else None))
    return np.stack(frames[: 1 if count == 1 else 20])


def comparable(pixels, decoder=None):
    """As RGBA, with no color under clear pixels."""
    if pixels.shape[-1] == 3:
        pixels = np.concatenate([pixels, np.full_like(pixels[..., :1], 255)], axis=-1)
    if decoder is chromium:  # A canvas rounds the colors of translucent pixels.
        pixels = np.where(pixels[..., 3:] < 255, pixels * [0, 0, 0, 1], pixels)
    return pixels * (pixels[..., 3:] > 0)


def scenes(frames, durations):
    """Each picture and the time at which it ends. A GIF may merge frames that repeat."""
    is_last = [*(not np.array_equal(*pair) for pair in itertools.pairwise(frames)), True]
    return frames[is_last], np.cumsum(durations or [0] * len(frames))[is_last].round().tolist()


def assert_shows(shown, expected, details, decoder, format):
    frames, expected = comparable(shown.frames, decoder), comparable(expected, decoder)
    assert len(frames) == len(expected) or format == "gif"
    pictures, ends = scenes(frames, shown.durations if len(expected) > 1 else None)
    expected_pictures, expected_ends = scenes(expected, details.durations)
    assert np.array_equal(pictures, expected_pictures)
    if len(expected_pictures) > 1:
        assert shown.durations is None or ends == expected_ends
        assert shown.plays in (None, details.plays)


def size_aware_only():
    """On clips this small, a plain mapping would often win and hide the size-aware one."""
    return patch.multiple(AnimationSearch, _try_exact=lambda _: False, _plain_mappings=lambda _: ())


def check_quantized(random, decoder, format, request, choose_options):
    frames = clip(random, format)
    details = timing_for(random, len(frames))
    source = apng(frames, details)
    options = {"format": format} | choose_options(source)
    try:
        result = quantize(source, **options)
    except BudgetMissed:
        reject()
    expected = result.to_array().reshape(*frames.shape[:3], -1)
    assert_shows(decoder(result.encode(), format, request), expected, details, decoder, format)


@pytest.mark.parametrize(("decoder", "format"), cases(*RASTERS))
@seeded
@given(random=generators)
def test_any_indices(decoder, format, request, random):
    count = one_of(random, 2, 3, 4, 16, 17, 255, 256, 256 if format == "gif" else 300)
    alphas, has_clear = alphas_for(random, format)
    colors = np.column_stack([random.integers(0, 256, (count, 3)), random.choice(alphas, count)])
    clear_entries = random.choice(count, one_of(random, 1, 1, 2) * has_clear)
    colors[clear_entries] = 0

    def paint(shape):
        return random.choice(random.choice(count, one_of(random, 1, 2, 1000)), shape)

    def clear(shape):
        return random.choice(clear_entries, shape)

    shape, frames = tuple(random.integers(1, 30, 2)), frame_count(random, format)
    indices = np.stack(list(story(random, frames, shape, paint, clear if has_clear else None)))
    indices = indices[: 1 if frames == 1 else None].astype(np.uint8 if count <= 256 else np.uint16)
    colors, details = colors.astype(np.uint8), timing_for(random, len(indices))
    data = encode(indices, colors, details, format, one_of(random, "fast", "normal", "tight"))
    assert_shows(decoder(data, format, request), colors[indices], details, decoder, format)


@pytest.mark.parametrize(("decoder", "format"), cases(*RASTERS))
@seeded
@given(random=generators)
def test_plain_and_dithered_results(decoder, format, request, random):
    colors = one_of(random, {"k": 2}, {"k": 4}, {"k": 16}, {"k": 256}, {"palette": "pico8"})
    dither = one_of(random, "none", "diffusion", "ordered")
    check_quantized(random, decoder, format, request, lambda _: colors | {"dither": dither})


@pytest.mark.parametrize(("decoder", "format"), cases("gif", "png", "webp"))
@seeded
@given(random=generators)
def test_results_under_a_budget(decoder, format, request, random):
    def options(source):
        colors = one_of(
            random,
            *[{}] * 3,
            {"k": 8},
            {"keep": ["red"]},
            {"palette": "web"},
            {"palette": "#0000,black,red,lime,white"},
            {"palette": "black,red,lime,blue,white", "recolor": "navy,#0000,teal,gold,pink"},
            {"palette": "#0000,black,red,lime,white", "recolor": "navy,tan,teal,gold,pink"},
        )
        plain = quantize(source, format=format, **(colors or {"k": one_of(random, 16, 200)}))
        size, score = len(plain.encode()), np.clip(min(plain.frame_scores), 0, 90)
        return colors | one_of(random, {"quality": score}, {"max_size": size})

    with size_aware_only():
        check_quantized(random, decoder, format, request, options)


@pytest.mark.parametrize("options", [{}, {"quality": 80}, {"max_size": 2000}], ids=str)
def test_a_light_that_goes_off_stays_off_for_its_time(options):
    frames = np.zeros((30, 32, 32, 4), np.uint8)
    frames[:15, 8:24, 8:24] = 255, 0, 0, 255
    shown = pillow(quantize(list(frames), format="gif", fps=10, **options).encode(), "gif")
    pictures, ends = scenes(comparable(shown.frames), shown.durations)
    assert np.array_equal(pictures, frames[[0, -1]]) and ends == [1500, 3000]


def test_clear_pixels_are_not_coded_as_black():
    random, frames = np.random.default_rng(0), np.zeros((4, 64, 64, 4), np.uint8)
    frames[..., 3] = 255 * random.integers(0, 2, frames.shape[:3])
    frames[:, -8:] = random.integers(0, 256, (8, 64, 4)) | [0, 0, 0, 255]
    with size_aware_only():
        result = quantize(list(frames), 16, format="gif", keep="black", quality=0)
    assert np.array_equal(pillow(result.encode(), "gif").frames[..., 3], frames[..., 3])


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("palette", "inks"), [("gray", "#0000"), ("#0000", "gray")])
def test_a_small_gif_shows_inks_that_change_what_is_clear(count, palette, inks):
    noise = np.random.default_rng(0).integers(0, 60, (count, 64, 64))
    frames = (noise + 3 * np.arange(64)).astype(np.uint8)[..., None].repeat(4, 3)
    others = ",#000,#222,#444,#666,#999,#bbb,#ddd,#fff"
    frames[..., 3] = 255 * (np.arange(64) > 9)
    options = {"format": "gif", "palette": palette + others, "recolor": inks + others}
    size = len(quantize(list(frames), dither="diffusion", **options).encode())
    result = quantize(list(frames), max_size=size, **options)
    expected = result.to_array().reshape(count, 64, 64, -1)
    assert np.array_equal(comparable(pillow(result.encode(), "gif").frames), comparable(expected))


@pytest.mark.parametrize("count", [2, 4, 16])
def test_an_apng_has_whole_bytes_since_older_ffmpeg_misdraws_less(count):
    indices = np.arange(2 * 16 * 16, dtype=np.uint8).reshape(2, 16, 16) % count
    data = encode(indices, np.full((count, 4), 255, np.uint8), Details(), "png")
    assert data[data.index(b"IHDR") + 12] == 8


@seeded
@given(random=generators)
def test_an_svg_shows_each_color_away_from_its_borders(random):
    cells = random.integers(0, 5, random.integers(1, 6, 2))
    colors = np.column_stack([random.integers(0, 256, (5, 3)), random.choice([0, 128, 255], 5)])
    result = quantize(colors[cells].repeat(12, 0).repeat(12, 1).astype(np.uint8), format="svg")
    drawn, expected = resvg(result.encode(), result.width, result.height), result.to_array()
    middles = np.s_[6::12, 6::12]
    drawn, expected = comparable(drawn[middles]), comparable(expected[middles])
    # The renderer rounds the colors of translucent pixels.
    assert (np.abs(drawn - expected) <= (expected[..., 3:] < 255)).all()
