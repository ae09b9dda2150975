"""SVG output: the shapes, the lack of seams, the layers, and how it fits the other options."""

import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from batch_helpers import (  # noqa: F401
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
    spawn,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scenes import distinct, noise, photo
from vector_helpers import (  # noqa: F401
    PRIMARIES,
    SVG,
    browser_page_fixture,
    draw_fixture,
    patches,
    result_of,
    resvg,
    shapes_of,
)

from quantize import OptionError, QuantizeError, quantize, sweep
from quantize.poster.vector import borders, tracing
from quantize.poster.vector.borders import STEPS, find_borders, framed

CLEAR = [0, 0, 0, 0]
SLOW = pytest.mark.slow
seeds, sides = st.integers(0, 2**32), st.integers(1, 40)


def traced(mask):
    """The rings of the shape, as a cutter gets them."""
    (_, (_, layer), _) = result_of(mask).layers("svg")
    return shapes_of(layer)["#00ff00"]


def centers(side):
    return np.mgrid[:side, :side][::-1] + 0.5


def traced_as_large(mask, monkeypatch):
    """With the wider tolerance of a picture that is 3,000 pixels a side."""
    monkeypatch.setattr(tracing, "FULL_SIZE_SIDE", tracing.FULL_SIZE_SIDE * len(mask) / 3000)
    return traced(mask)


def area(ring):
    x, y = np.transpose([point for _, point in ring])
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@given(seeds, sides, sides, st.integers(1, 5), st.sampled_from([1, 2, 6]))
@settings(max_examples=30)
def test_the_borders_hold_each_crack_once_between_its_two_colors(seed, height, width, k, size):
    labels = patches(seed, (height, width), k, size)
    found, padded = find_borders(framed(labels, k)), np.pad(labels, 1, constant_values=k)
    steps = STEPS[found.headings]
    middles, leftward = found.tails + steps / 2, steps[:, ::-1] * (0.5, -0.5)
    cracks = np.count_nonzero(np.diff(padded, axis=0)) + np.count_nonzero(np.diff(padded, axis=1))
    assert len(np.unique(middles, axis=0)) == len(middles) == cracks
    for side, sign in enumerate((1, -1)):
        x, y = (middles + sign * leftward + 1).astype(int).T
        assert np.array_equal(padded[y, x], found.sides[:, side].repeat(np.diff(found.starts)))


@given(st.integers(0, 9), st.integers(0, 9), sides, sides)
@example(0, 0, 2, 30)
@settings(max_examples=20)
def test_a_rectangle_has_exactly_its_four_corners(left, top, width, height):
    mask = np.zeros((60, 60), bool)
    mask[top : top + height, left : left + width] = True
    (ring,) = traced(mask)
    assert {letter for letter, _ in ring} == set("mhv")
    corners = [(x, y) for x in (left, left + width) for y in (top, top + height)]
    assert sorted(tuple(point) for _, point in ring) == corners


@given(st.floats(8, 60), st.floats(63, 64), st.floats(63, 64))
@example(11, 63.5, 63)
@settings(max_examples=10)
def test_a_disc_is_a_few_curves_along_its_circle(radius, center_x, center_y):
    x, y = centers(128)
    (ring,) = traced(np.hypot(x - center_x, y - center_y) < radius)
    assert {letter for letter, _ in ring[1:]} <= set("qt") and len(ring) <= 25
    distances = [np.hypot(*(point - (center_x, center_y))) for _, point in ring]
    assert distances == pytest.approx([radius] * len(ring), abs=0.5)


def test_most_discs_take_eight_curves():
    x, y = centers(128)
    rings = [traced(np.hypot(x - 63.3, y - 63.8) < radius)[0] for radius in range(40, 60, 2)]
    assert np.mean([len(ring) - 1 for ring in rings]) < 11


@given(st.integers(5, 24), st.integers(24, 60), st.integers(24, 60))
@example(6, 24, 40)
@example(9, 45, 52)
@example(9, 24, 60)
@settings(max_examples=10)
def test_a_rounded_rectangle_has_straight_sides_and_round_corners(radius, half_width, half_height):
    x, y = centers(176)

    def distances(x, y):
        beyond = np.maximum([abs(x - 88) - half_width, abs(y - 88) - half_height], 0)
        return np.hypot(*beyond)

    (ring,) = traced(distances(x, y) < radius)
    points = np.array([point for _, point in ring])
    assert distances(*points.T) == pytest.approx([radius] * len(ring), abs=0.5)
    steps = np.abs(np.diff(points, axis=0, append=points[:1]))
    sides = steps[steps.min(axis=1) == 0].sum(axis=0)
    assert sides == pytest.approx([4 * half_width, 4 * half_height], abs=10)


def test_a_slanted_stroke_keeps_the_corners_of_its_blunt_ends():
    x, y = centers(64)
    (ring,) = traced((abs(y - 32) < 20) & (abs(x - 32 - (y - 32) / 4) < 4))
    assert len(ring) == 4 and {letter for letter, _ in ring} <= set("mlh")


@pytest.mark.parametrize(
    "corners",
    [
        [(15.2, 10.3), (105.6, 70.4), (10.7, 90.2)],
        [(50, 5), (110, 39), (76, 99), (16, 65)],
        [(64, 4), (124, 64), (64, 124), (4, 64)],
    ],
)
def test_a_slanted_polygon_is_lines_between_its_corners(corners):
    x, y = centers(128)
    edges = zip(corners, np.roll(corners, -1, axis=0), strict=True)
    inside = [(x1 - x0) * (y - y0) > (y1 - y0) * (x - x0) for (x0, y0), (x1, y1) in edges]
    (ring,) = traced(np.all(inside, axis=0))
    assert [letter for letter, _ in ring] == ["m"] + ["l"] * (len(corners) - 1)
    for corner in corners:
        assert min(np.hypot(*(point - corner)) for _, point in ring) < 0.8


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("end", [(90, 10), (90, 25), (90, 90), (30, 90)])
def test_a_thin_line_is_one_straight_bar_at_any_size(monkeypatch, is_large, end):
    image = Image.new("1", (100, 100))
    ImageDraw.Draw(image).line([(10, 10), end], 1)
    mask = np.asarray(image)
    (ring,) = traced_as_large(mask, monkeypatch) if is_large else traced(mask)
    assert len(ring) <= 6 and area(ring) == pytest.approx(81, rel=0.15)


def test_a_slanted_edge_has_no_kink_where_a_third_color_meets_it():
    x, y = centers(60)
    labels = np.where(y < 20.4 + 0.3 * (x - 30), 0, 1 + (x > 30))
    (ring,) = shapes_of(next(result_of(labels).layers("svg"))[1])["#ff0000"]
    (junction,) = (point for _, point in ring if 0 < point[0] < 60)
    assert junction == pytest.approx((30, 20.4), abs=0.15)


def test_neither_a_small_bump_nor_a_slight_bow_is_taken_for_a_line():
    x, y = centers(200)
    bump = 1.6 * np.exp(-np.square((x - 100) / 3))
    for rise in (bump, 0.9 * np.sin(np.pi * x / 200)):
        (ring,) = traced(y < 50.5 + 0.37 * x + rise)
        assert any(letter == "q" for letter, _ in ring)


@given(seeds)
@settings(max_examples=5)
def test_no_speck_collapses_into_a_line(seed):
    for _, layer in result_of(patches(seed, (30, 30), 3, 2)).layers("svg"):
        (rings,) = shapes_of(layer).values()
        assert all(len(ring) > 2 or ring[-1][0] in "qt" for ring in rings)


def test_a_tip_that_is_too_thin_for_a_pixel_is_restored():
    x, y = centers(80)
    (ring,) = traced((abs(y - 40) < (x - 10) / 3.5) & (x < 70))
    assert min(np.hypot(*(point - (10, 40))) for _, point in ring) < 1


def test_a_shallow_wave_is_followed():
    x, y = centers(200)
    mask = y < 50 + 0.3 * x + 2 * np.sin(x / 6)
    drawn = resvg(result_of(mask).encode("svg"), 200, 200)[..., 1] > 127
    assert np.count_nonzero(drawn != mask) < 30


def test_a_thin_stroke_keeps_its_shape_in_a_large_picture(monkeypatch):
    x, y = centers(100)
    mask = (abs(y - 50 - 3 * np.sin(x / 2.5)) < 1.1) & (abs(x - 50) < 40)
    monkeypatch.setattr(tracing, "FULL_SIZE_SIDE", 28)  # As if it were 5,000 pixels a side.
    drawn = resvg(result_of(mask).encode("svg"), 100, 100)[..., 1] > 127
    assert np.count_nonzero(drawn != mask) < 0.2 * mask.sum()


@pytest.mark.parametrize("slope", [0, 0.5, 1, 99])
def test_single_pixels_survive_alone_and_on_a_border(slope):
    x, y = centers(41)
    labels = (y - 20 > slope * (x - 20.5)).astype(np.uint8)
    labels[20, 20] = labels[3, 30] = labels[40, 0] = 2
    drawn = resvg(result_of(labels).encode("svg"), 41 * 9, 41 * 9)[4::9, 4::9]
    assert np.array_equal(drawn[..., 2] > 127, labels == 2)


def test_a_large_picture_does_not_follow_a_ragged_edge(monkeypatch):
    x, y = centers(400)
    ripple = 0.4 * np.sin(95 * np.arctan2(y - 200, x - 200))
    (ring,) = traced_as_large(np.hypot(x - 200, y - 200) < 190 + ripple, monkeypatch)
    assert len(ring) < 20


@pytest.mark.parametrize(
    ("height", "width", "size", "alpha"),
    [(1, 30, 3, 255), (24, 24, 1, 255), (24, 24, 3, 255), (24, 24, 3, 128), (24, 24, 8, 0)],
)
@pytest.mark.parametrize("seed", [0, *(pytest.param(it, marks=SLOW) for it in range(1, 10))])
def test_the_stack_shows_what_the_layers_tile(seed, height, width, size, alpha):
    colors = np.vstack([PRIMARIES, [255, 255, 255, alpha] if alpha else CLEAR])
    result = result_of(patches(seed, (height, width), 4, size), colors, format="svg")

    def premultiplied(data):
        drawn = resvg(data, 12 * width, 12 * height)
        return np.dstack([drawn[..., :3] * drawn[..., 3:] / 255, drawn[..., 3]])

    tiled = sum(premultiplied(layer) for _, layer in result.layers())
    assert np.mean(np.abs(premultiplied(result.encode()) - tiled).max(axis=2) > 128) < 0.002
    if alpha == 255:
        assert np.mean(np.abs(tiled[..., 3] - 255) > 100) < 0.001


def test_a_tip_that_lies_under_another_color_is_not_cut_off():
    image, turns = Image.new("L", (120, 120)), np.arange(14) * np.pi / 7
    star = 40 + np.tile([34, 10], 7) * np.array([np.cos(turns), np.sin(turns)])
    ImageDraw.Draw(image).polygon(star.T.ravel().tolist(), 2)
    labels = np.array(image)
    labels[80:], labels[81:110:2], labels[111::2] = 1, 2, 0  # These put the star under red.
    result = result_of(labels, format="svg")
    drawn = resvg(result.encode(), 360, 360)
    assert drawn[:230, :, 1].max() < 128  # The green at the bottom of the stack stays hidden.


def test_a_fixed_scene_takes_no_more_bytes_and_errors_than_it_did():
    """This holds the tuning that gains a few percent, such as that of hidden edges."""
    x, y = centers(200)
    waves = [np.sin(x / (3 + n) + 2 * np.sin(y / (9 - n) + n)) + n / 9 for n in range(6)]
    labels, colors = np.argmax(waves, axis=0), np.arange(0, 256, 51)[:, None].repeat(3, axis=1)
    data = result_of(labels, colors).encode("svg")
    wrong = np.count_nonzero(np.rint(resvg(data, 600, 600)[1::3, 1::3, 0] / 51) != labels)
    assert len(data) <= 26_200 and wrong <= 1060


def test_a_cutter_moves_from_each_shape_to_one_nearby():
    starts = [ring[0][1] for ring in traced(patches(0, (100, 400), 3, 4) == 1)]
    assert np.linalg.norm(np.diff(starts, axis=0), axis=1).mean() < 20


def test_the_coarser_units_of_a_busy_picture_draw_the_same_shapes(monkeypatch):
    labels = patches(3, (60, 60), 3, 6)
    fine = result_of(labels).encode("svg")
    monkeypatch.setattr(tracing, "MANY_BORDERS", 0)
    coarse = result_of(labels).encode("svg")
    assert len(coarse) < len(fine)
    assert np.mean(np.abs(resvg(coarse, 240, 240) - resvg(fine, 240, 240)).max(axis=2) > 192) < 0.01


def test_a_photo_is_drawn_as_its_raster_in_exactly_its_colors():
    result = quantize(photo()[:256, 100:356], 8, despeckle=25)
    assert sorted(shapes_of(result.encode("svg"))) == sorted(result.palette.hex)
    drawn = resvg(result.encode("svg"), result.width, result.height)
    nearest = np.square(drawn[:, :, None] - result.palette.rgba).sum(axis=3).argmin(axis=2)
    assert np.mean(nearest == result.indices) > 0.95


@pytest.mark.parametrize("zoom", [0.37, 1, *(pytest.param(it, marks=SLOW) for it in (3.3, 10))])
@pytest.mark.parametrize(("has_clear", "is_busy"), [(False, False), (True, False), (False, True)])
def test_neither_the_background_nor_a_third_color_shows_at_a_border(
    draw, monkeypatch, zoom, has_clear, is_busy
):
    if is_busy:
        monkeypatch.setattr(tracing, "MANY_BORDERS", 0)
    x, y = centers(200)
    labels = patches(1, (200, 200), 3, 30)
    labels[has_clear & (np.hypot(x - 100, y - 100) > 95)] = 3
    result, side = result_of(labels, [*PRIMARIES, CLEAR], format="svg"), round(200 * zoom)
    drawn = draw(result.encode(), side, side)
    covers = np.dstack([draw(layer, side, side)[..., 3] for _, layer in result.layers()])

    x, y = centers(side) / zoom
    radii = np.hypot(x - 100, y - 100)
    assert (drawn[..., 3][radii < 87] == 255).all()
    assert (drawn[..., 3][radii > 99] == (0 if has_clear else 255)).all()
    on_borders = np.count_nonzero(covers, axis=2) > 1
    has_fringe = ((covers == 0) & (drawn[..., :3] * drawn[..., 3:] > 25 * 255)).any(axis=2)
    assert has_fringe.sum() < 0.02 * on_borders.sum()  # Only where three colors meet.


def test_nothing_lies_under_a_translucent_color(draw):
    labels = np.zeros((60, 60), np.uint8)
    labels[10:50, 10:50], labels[20:40, 20:40] = 1, 2
    result = result_of(labels, [PRIMARIES[0], PRIMARIES[1], [0, 0, 255, 102]])
    assert np.abs(draw(result.encode("svg"), 60, 60) - result.to_array()).max() <= 1


def test_a_clear_picture_has_no_shapes():
    assert shapes_of(quantize(np.zeros((5, 5, 4), np.uint8)).encode("svg")) == {}


def test_the_bytes_are_the_same_on_any_number_of_threads():
    labels = patches(2, (200, 200), 3, 4)
    assert len({result_of(labels, jobs=jobs).encode("svg") for jobs in (1, 2, 5)}) == 1


@pytest.mark.parametrize(
    ("dpi", "size", "stretch"),
    [((254, 254), ["4mm", "3mm"], None), ((254, 127), ["4mm", "6mm"], "none")],
)
def test_the_picture_and_its_layers_have_the_physical_size(tmp_path, dpi, size, stretch):
    result = quantize(picture(tmp_path / "a.png", dpi=dpi), 3, format="svg", recolor="red,tan,#fff")
    layers = dict(result.layers())
    assert list(layers) == ["01-ff0000.svg", "02-d2b48c.svg", "03-ffffff.svg"]
    roots = [ElementTree.fromstring(data) for data in (result.encode(), *layers.values())]
    for root in roots:
        assert [root.get("width"), root.get("height")] == size and root.attrib == roots[0].attrib
        assert root.get("preserveAspectRatio") == stretch
    assert [root.find(f"{SVG}g").get("fill") for root in roots[1:]] == result.palette.hex


def test_noise_is_refused_with_advice(cli):
    Image.fromarray(noise(200, 200)).save("a.png")
    ran = cli("a.png -k 8 -o a.svg")
    assert ran.status == 1 and ran.err.count("\n") == 1 and "--smooth" in ran.err
    assert contents(".").keys() == {"a.png"}


def test_a_size_budget_passes_over_counts_that_are_too_intricate(monkeypatch):
    monkeypatch.setattr(borders, "FEW_BORDERS", 0)
    pixels = noise(50, 50)
    result = quantize(pixels, max_size="9MB", format="svg")
    assert len(result.encode()) <= 9_000_000
    with pytest.raises(QuantizeError, match="too intricate"):
        quantize(pixels, len(result.palette) + 1).encode("svg")
    with pytest.raises(QuantizeError, match="raise max-size"):
        quantize(pixels, max_size=100, format="svg")


def test_a_quality_budget_takes_nearest_colors():
    pixels = photo()[:96, :96]
    result = quantize(pixels, quality=40, format="svg")
    assert result.score >= 40
    # With no dither, each color of the source has one entry.
    assert len(distinct(np.dstack([pixels, result.to_array()]))) == len(distinct(pixels))


def test_a_default_sweep_ends_where_tracing_does(monkeypatch):
    monkeypatch.setattr(borders, "MAX_BORDERS", 1000)
    pixels = photo()[:96, :96]
    *_, last = sweep(pixels, format="svg").rows
    assert last.k < 64 and last.bytes == len(quantize(pixels, last.k).encode("svg"))
    with pytest.raises(QuantizeError, match="--smooth"):
        sweep(pixels, [2, 256], format="svg")


@pytest.mark.parametrize(
    "line",
    [
        "a.png -o b.svg --dither ordered",
        "a.png --format svg --dither diffusion",
        "moving.gif --format svg",
        "a.png -k 4 --format svg --in-place",
        "a.png moving.gif -o both.svg",
        "sweep a.png -o sheet.svg",
    ],
)
def test_wrong_usage_writes_nothing(cli, line):
    frames = [Image.open(picture("a.png", seed)).copy() for seed in (0, 1)]
    frames[0].save("moving.gif", save_all=True, append_images=frames[1:])
    before, ran = contents("."), cli(line)
    assert (ran.status, ran.err.count("\n"), contents(".")) == (2, 1, before)


def test_a_finished_dither_or_animation_cannot_be_traced():
    frames, file = [Image.fromarray(noise(9, 9, seed=seed)) for seed in (0, 1)], io.BytesIO()
    frames[0].save(file, "gif", save_all=True, append_images=frames[1:])
    for result in (quantize(frames[0], 2, dither="ordered"), quantize(file.getvalue(), 2)):
        with pytest.raises(OptionError, match="SVG"):
            result.encode("svg")
        with pytest.raises(OptionError, match="SVG"):
            list(result.layers("svg"))


def test_an_animation_in_a_folder_fails_alone(cli):
    frames = [Image.open(path) for path in pictures("in", 2)]
    frames[0].save("in/moving.gif", save_all=True, append_images=frames[1:])
    ran = cli("in --format svg -o out")
    assert ran.status == 1 and "moving.gif" in ran.err
    assert contents("out").keys() == {"0000.svg", "0001.svg"}


def test_every_way_out_gives_the_same_file(cli):
    result = quantize(picture("a.png"), 4)
    result.save("saved.svg")
    assert cli("a.png -k 4 --format svg --report r.html").status == 0
    assert cli("a.png -k 4 -o named.svg").status == 0
    written = [Path(name).read_bytes() for name in ("saved.svg", "a-k4.svg", "named.svg")]
    assert set(written) == {result.encode("svg")}


@SLOW
def test_the_file_can_be_streamed(cli):
    result = quantize(picture("a.png"), 4)
    assert spawn("a.png", "-k", "4", "--format", "svg", "-o", "-").stdout == result.encode("svg")


@pytest.mark.parametrize("flags", ["", "--force", "--skip-existing"])
def test_a_rerun_knows_its_earlier_outputs(cli, flags):
    picture("a.png")
    cli("a.png -k 4 --format svg")
    before, ran = contents("."), cli(f"a.png a-k4.svg -k 4 --format svg {flags}")
    assert (ran.status, contents(".")) == (0, before)


def test_a_drawing_among_the_inputs_is_never_replaced(cli):
    picture("a.png")
    Path("a-k4.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    before = contents(".")
    assert (cli("a.png a-k4.svg -k 4 --format svg --force").status, contents(".")) == (2, before)


def test_layers_replace_those_of_another_design_and_nothing_else(cli):
    picture("a.png")
    assert cli("a.png -k 4 -o a.svg --layers cut").status == 0
    Path("cut/09-facade.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    assert "another design" in cli("a.png -k 2 -o b.svg --layers cut").err
    assert cli("a.png -k 2 -o b.svg --layers cut --force").status == 0
    layers = dict(quantize("a.png", 2).layers("svg"))
    assert contents("cut").keys() == {*layers, "09-facade.svg"}
    assert layers.items() <= contents("cut").items()
