"""Under a budget an animation gets small, with no ghosts, no flicker and no frame left behind."""

import io
from functools import cache

import numpy as np
import pytest
from batch_helpers import slow
from decoders import decoders_of
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import pillow_frames, read, saved
from PIL import Image, ImageSequence
from scenes import badge, discs, distinct, photo
from vector_helpers import browser_page_fixture  # noqa: F401

from quantize import QuantizeError, quantize, quantize_files
from quantize.color.pixels import pack, unpack
from quantize.color.score import score
from quantize.write.gif import SIGNED_END

# PNG and WebP share a coder, and all formats share the planning of frames.
EVERY_FORMAT, FORMATS = ["gif", "png", "webp"], ["gif", *slow("png", "webp")]
TICK = 100


def reduce(frames, **options):
    return quantize(list(frames), **{"format": "gif", "fps": 1000 / TICK} | options)


@pytest.fixture(autouse=True)
def as_large_clips(monkeypatch):
    """These clips are small, and are to be treated as large ones are."""
    monkeypatch.setattr("quantize.small.animation.search.MAX_QUICK_PIXELS", 0)


def played(data):
    """One frame for each tick, since a writer may merge frames that repeat."""
    ticks = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        frame.load()
        ticks.append(round(frame.info["duration"] / TICK))
    return np.repeat(read(data).pixels, ticks, axis=0)


def opaque(frames):
    return np.concatenate([frames, np.full_like(frames[..., :1], 255)], axis=-1)[..., :4]


def frame_scores(frames, shown):
    found = []
    for source, frame in zip(opaque(frames), shown, strict=True):
        colors, indices = np.unique(pack(frame), return_inverse=True)
        indices = indices.reshape(1, *frame.shape[:2]).astype(np.uint16)
        found.append(score(np.ascontiguousarray(source[None]), indices, unpack(colors), False))
    return np.array(found)


def wall(frames, name="astronaut"):
    return np.repeat(photo(name)[None, 40:232:2, 100:356:2], frames, axis=0)


def with_noise(frames, deviation=2.0):
    grain = np.random.default_rng(0).normal(0, deviation, frames.shape)
    return np.clip(frames + grain, 0, 255).round().astype(np.uint8)


def crossing(frames, color, side):
    """A square moves along the top, and off the part that it has crossed."""
    frames = frames.copy()
    for number, frame in enumerate(frames):
        frame[8 : 8 + side, 9 * number : 9 * number + side, :3] = color
    return frames


@cache
def pan(name="astronaut", frames=8):
    return np.stack([photo(name)[60:156, 150 + 5 * it :][:, :128] for it in range(frames)])


@cache
def cuts():
    return np.concatenate([pan(), pan("coffee"), pan()[..., ::-1]])


@cache
def sprite():
    """A shape on nothing, which moves, stands, and vanishes."""
    shape, frames = badge()[::4, ::4], np.zeros((7, 140, 200, 4), np.uint8)
    shape = np.where(shape[..., 3:] > 127, opaque(shape[..., :3]), 0)[:130, :130]
    for frame, left in zip(frames, (0, 15, 30, 30, 31, 60), strict=False):
        frame[: shape.shape[0], left : left + shape.shape[1]] = shape
    frames[3, 132:136, 190:194] = frames[6, :3, :3] = 255
    return frames


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("quality", [75, *slow(50)])
def test_the_file_shows_the_result_and_no_frame_lets_the_floor_down(format, quality):
    result = reduce(cuts()[::2], quality=quality, format=format)
    shown = played(result.encode())
    scores = frame_scores(cuts()[::2], shown)
    assert np.array_equal(shown, opaque(result.to_array()))
    assert scores.mean() == pytest.approx(result.score)
    assert quality <= scores.mean()
    assert scores.min() >= quality - 5


@pytest.mark.parametrize("options", [{}, *slow({"dither": "ordered"})])
def test_easy_frames_do_not_cover_for_a_hard_one(options):
    frames = np.zeros((12, 96, 128, 3), np.uint8)
    frames[6] = pan()[0]
    result = reduce(frames, quality=70, **options)
    assert frame_scores(frames, played(result.encode())).min() >= 65


@pytest.mark.parametrize("format", FORMATS)
def test_it_is_smaller_than_a_plain_result_of_the_same_score(format):
    plain = reduce(pan(), k=128, dither="diffusion", format=format)
    small = reduce(pan(), quality=plain.score, format=format)
    assert len(small.encode()) < 0.85 * len(plain.encode())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("quality", [55, *slow(75)])
@pytest.mark.parametrize(("lift", "side"), [(20, 16), pytest.param(90, 4, marks=pytest.mark.slow)])
def test_what_moves_leaves_no_ghost(format, quality, lift, side):
    empty = wall(12) // 8 + 100
    frames = with_noise(crossing(empty, 116 + lift, side), 1.5)
    shown = reduce(frames, quality=quality, format=format).to_array().astype(int)
    for number in range(3, len(frames)):
        now, then = (
            np.s_[number, 8 : 8 + side, 9 * it : 9 * it + side] for it in (number, number - 2)
        )
        assert abs((shown[now] - frames[now]).mean()) < lift / 4
        assert abs((shown[then] - empty[then]).mean()) < max(lift / 10, 4)


@pytest.mark.parametrize("format", EVERY_FORMAT)
def test_still_pixels_never_change(format):
    shown = reduce(crossing(wall(10), (200, 0, 0), 20), quality=65, format=format).to_array()
    assert (shown[:, 32:] == shown[0, 32:]).all()


@pytest.mark.parametrize("format", ["png", *slow("gif", "webp")])
def test_slides_do_not_change_once_they_are_shown(format):
    slides = np.concatenate([wall(8) // 16, wall(8), wall(8, "coffee")])
    shown = reduce(slides, quality=70, format=format).to_array().reshape(3, 8, 96, 128, 3)
    assert (shown == shown[:, :1]).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_a_slide_is_touched_up_before_a_floor_is_refused(name):
    quality = reduce(wall(12, name), k=256).score + 2
    assert reduce(wall(12, name), quality=quality).score >= quality


def test_what_a_transparent_gif_erases_comes_back_as_it_was():
    frames = opaque(np.concatenate([wall(12), wall(12, "coffee")], axis=1))
    frames[:, :30] = 0
    for number, frame in enumerate(frames):
        frame[4:20, 5 * number : 5 * number + 16] = frame[-8:, -5 * number - 9 :][:, :8] = 255
    result = reduce(frames, max_size="130KB")
    assert result.encode().endswith(SIGNED_END)  # It is not the plain result.
    assert (result.indices[:, 30:-12] == result.indices[0, 30:-12]).all()
    assert np.array_equal(played(result.encode()), result.to_array())


@pytest.mark.parametrize("quality", [60, *slow(52, 54, 56, 58, 62, 64, 66, 68)])
def test_a_still_picture_is_not_drawn_again_for_a_small_miss(quality):
    shown = reduce(crossing(wall(12), (255, 0, 255), 2), quality=quality).indices
    assert (shown[:, 14:] == shown[0, 14:]).all()


@pytest.mark.parametrize("format", FORMATS)
def test_sensor_noise_does_not_flicker(format):
    frames = with_noise(crossing(wall(16), (200, 0, 0), 20), 1.5)

    def changing(result):
        still = result.to_array()[:, 32:]
        return (still[1:] != still[:-1]).any(axis=-1).mean()

    assert changing(reduce(frames, k=255, format=format)) > 0.2
    assert changing(reduce(frames, quality=65, format=format)) < 0.01


@pytest.mark.parametrize("format", FORMATS)
def test_a_slow_fade_still_fades(format):
    frames = (wall(60) // 2 + np.arange(60)[:, None, None, None]).astype(np.uint8)
    shown = reduce(frames, quality=60, format=format).to_array()
    lag = frames.mean(axis=(1, 2, 3)) - shown.mean(axis=(1, 2, 3))
    assert np.abs(lag).max() < 4


@pytest.mark.parametrize("format", FORMATS)
def test_a_small_thing_in_one_frame_keeps_its_color(format):
    frames = np.concatenate([pan("coffee", 30)] * 2)
    frames[37, 51:54, 72:75] = 0, 90, 255
    shown = reduce(frames, k=255, quality=70, format=format).to_array()
    assert np.abs(shown[37, 51:54, 72:75].mean(axis=(0, 1)) - (0, 90, 255)).max() < 20


def test_scenes_get_palettes_of_their_own_unless_k_is_given():
    frames = cuts()[::3].repeat(2, axis=1).repeat(2, axis=2)
    result = reduce(frames, quality=82)
    assert len(result.palette) > 256
    assert np.array_equal(distinct(result.palette.colors), distinct(result.to_array()))
    assert len(result.palette) == len(distinct(result.palette.colors))
    single = reduce(frames, quality=82, k=256)
    assert len(single.palette) <= 256
    assert len(result.encode()) < len(single.encode())


def test_a_floor_that_diffusion_misses_is_met_without_it():
    frames = np.concatenate([wall(3) // 16, wall(3), wall(3, "coffee")])
    assert reduce(frames, quality=85).score >= 85


def test_a_still_scene_reaches_more_than_one_palette_can():
    frames = crossing(wall(12), (200, 0, 0), 6)
    quality = reduce(frames, k=256, dither="diffusion").score + 2
    assert reduce(frames, quality=quality).score >= quality


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("budget", [{"quality": 70}, *slow({"max_size": "9KB"})])
def test_clear_pixels_stay_clear_and_no_others(format, budget):
    result = reduce(sprite(), format=format, **budget)
    shown = played(result.encode())
    assert np.array_equal(shown[..., 3], sprite()[..., 3])
    assert np.array_equal(shown, result.to_array())


@pytest.mark.parametrize("format", ["png", *slow("webp")])
def test_translucent_frames_are_stored_as_they_were_scored(format):
    frames = np.stack([np.roll(badge()[::6, ::6], 4 * it, axis=1) for it in range(5)])
    result = reduce(frames, quality=70, format=format)
    assert np.array_equal(played(result.encode()), result.to_array())
    assert (result.to_array()[..., 3][frames[..., 3] == 255] == 255).all()
    assert (result.to_array()[..., 3][frames[..., 3] == 0] == 0).all()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("size", [90_000, *slow(15_000, 40_000)])
def test_a_ceiling_is_kept_and_used(format, size):
    assert 0.5 * size < len(reduce(cuts(), max_size=size, format=format).encode()) <= size


@pytest.mark.parametrize("format", FORMATS)
def test_flat_art_is_no_worse_than_with_few_plain_colors(format):
    art = discs([(250, 250, 240), (200, 30, 30), (20, 60, 160), (0, 0, 0)], size=120)
    frames = [np.roll(art, 3 * it, axis=1) for it in range(6)]
    plain = reduce(frames, k=16, format=format)
    size = len(plain.encode())
    assert len(reduce(frames, quality=plain.score - 3, format=format).encode()) <= size
    assert reduce(frames, max_size=size, format=format).score > plain.score - 1


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.slow
def test_a_generous_ceiling_is_no_worse_than_256_plain_colors(format):
    plain = reduce(pan()[:3], k=256, format=format)
    assert reduce(pan()[:3], max_size="50MB", format=format).score >= plain.score


@pytest.mark.slow
def test_one_color_is_written_plainly():
    result = reduce(sprite()[:3, ::2, ::2], k=1, max_size="1MB")
    assert len(result.encode()) == len(reduce(sprite()[:3, ::2, ::2], k=1).encode())
    assert np.array_equal(played(result.encode()), opaque(result.to_array()))


@pytest.mark.slow
def test_any_number_of_scenes_fits_in_one_palette():
    turns = [(0, 1, 2), (2, 1, 0), (1, 0, 2), (0, 2, 1), (1, 2, 0), (2, 0, 1)]
    pictures = [photo(name)[:384:2, :512:2] for name in ("astronaut", "coffee")]
    pictures += [255 - it for it in pictures]
    frames = np.stack([it[..., turn] for it in pictures for turn in turns])
    result = reduce(frames, quality=70, keep="#123456")
    assert 256 < len(result.palette) <= 4096 and "#123456" in result.palette.hex
    assert np.array_equal(played(result.encode()), opaque(result.to_array()))


@pytest.mark.slow
def test_in_place_shrinks_another_program_s_gif_once(tmp_path):
    file = tmp_path / "clip.gif"
    file.write_bytes(saved(list(pan()), "GIF", duration=TICK))
    sizes = [file.stat().st_size]
    for _ in range(2):
        list(quantize_files(file, quality=75, in_place=True))
        sizes.append(file.stat().st_size)
    assert sizes[2] == sizes[1] < 0.8 * sizes[0]


def test_what_cannot_be_met_is_an_error():
    with pytest.raises(QuantizeError, match="over the 200 allowed"):
        reduce(pan()[:3, :48], max_size=200)
    with pytest.raises(QuantizeError, match="under the 99 asked for"):
        reduce(pan()[:3, :48], quality=99)


@pytest.mark.parametrize("budget", [{"quality": 100}, *slow({"max_size": "1MB"})])
def test_256_colors_can_stay_exact(budget):
    exact = reduce(pan(), k=256).to_array()
    assert np.array_equal(reduce(exact, **budget).to_array(), exact)


def test_a_given_palette_kept_colors_and_inks_are_followed():
    given = reduce(pan(), max_size="12KB", palette="pico8", recolor="cga")
    assert set(given.palette.hex) <= set(quantize(photo(), palette="cga").palette.hex)
    assert np.array_equal(played(given.encode()), opaque(given.to_array()))
    frames = crossing(pan(), (1, 200, 3), 5)
    kept = reduce(frames, quality=50, keep=["#01c803", "#0000fe"])
    assert "#0000fe" in kept.palette.hex
    assert (kept.to_array()[(frames == (1, 200, 3)).all(axis=-1)] == (1, 200, 3)).all()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("budget", [{"quality": 75}, *slow({"max_size": "150KB"})])
def test_any_number_of_threads_gives_the_same_bytes(format, budget):
    frames = np.stack([photo()[:256, 7 * it :][:, :256] for it in range(3)])
    assert len({reduce(frames, format=format, jobs=it, **budget).encode() for it in (1, 5)}) == 1


@settings(max_examples=5)
@given(
    st.tuples(st.integers(1, 4), st.integers(8, 90), st.integers(8, 150)),
    st.sampled_from([2, 3, 4, 16, 17, 128, 255, 256]),
    st.booleans(),
    st.integers(0, 99),
)
def test_pillow_decodes_the_codes_that_were_chosen(shape, k, has_clear, seed):
    """Noise fills the dictionary, so that codes widen and it is cleared."""
    random = np.random.default_rng(seed)
    frames = opaque(random.integers(0, 256, (*shape, 3), np.uint8))
    frames[random.random(shape) < 0.3 * has_clear] = 0
    result = reduce(frames, k=k, max_size=1200 + frames.size // 4)
    shown, wanted = pillow_frames(result.encode()), result.palette.rgba[result.indices]
    assert np.array_equal(shown * (shown[..., 3:] // 255), wanted.reshape(shown.shape))


def test_a_still_gif_gains_from_the_same_choices():
    pixels = photo("coffee")
    plain = quantize(pixels, 32, format="gif", dither="diffusion")
    small = quantize(pixels, format="gif", quality=plain.score)
    assert len(small.encode()) < 0.72 * len(plain.encode())
    assert np.array_equal(pillow_frames(small.encode())[0, ..., :3], small.to_array())


@pytest.mark.parametrize(("decoder", "format"), decoders_of("gif"))
@pytest.mark.parametrize("clip", slow(cuts, sprite))
def test_other_decoders_show_the_same_frames(decoder, format, clip, request):
    data = reduce(clip(), quality=80).encode()
    shown = decoder(data, format, request).frames
    assert np.array_equal(shown * (shown[..., 3:] // 255), read(data).pixels)
