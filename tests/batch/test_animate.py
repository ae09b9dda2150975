"""Stills joined into an animation, and animations at another rate."""

import io
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, spawn  # noqa: F401
from clips import delays, numbered, numbers_in
from PIL import Image

from quantize import OptionError, QuantizeError, quantize, quantize_files


def stills(pattern, numbers):
    """Write numbered frames, and return their names."""
    Path(pattern).parent.mkdir(exist_ok=True)
    for number in numbers:
        Image.fromarray(numbered(number + 1)[number]).save(pattern.format(number))
    return [pattern.format(number) for number in numbers]


def shown(path):
    return numbers_in(quantize(path, 2))


def animation(format, durations):
    first, *rest = map(Image.fromarray, numbered(len(durations)))
    options = {"append_images": rest, "duration": durations, "loop": 3, "lossless": True}
    first.save(file := io.BytesIO(), format, save_all=True, **options)
    return file.getvalue()


def test_a_list_of_any_sources_is_an_animation_in_its_own_order(tmp_path):
    frames = numbered(5)
    Image.fromarray(frames[3]).save(path := tmp_path / "3.png")
    Image.fromarray(frames[2]).save(file := io.BytesIO(), "BMP")
    sources = [frames[4], path, file, Image.fromarray(frames[1]), path.read_bytes(), file]
    result = quantize(sources, 2, fps=12)
    assert (result.format, numbers_in(result)) == ("gif", [4, 3, 2, 1, 3, 2])
    assert delays(result.encode()) == [80, 90, 80, 80, 90, 80]
    assert quantize(iter(sources), 2, fps=12, jobs=1).encode() == result.encode()


@pytest.mark.parametrize("options", [{}, {"resize": "21x"}, {"resize": "300%"}, {"fps": 30}])
def test_a_list_gives_what_one_array_of_its_frames_gives(options):
    frames = np.random.default_rng(0).integers(0, 256, (6, 20, 30, 3), np.uint8)
    frames[0] = numbered(2)[1, :20, :30]  # Alone, it would be taken for pixel art.
    expected = quantize(frames, format="gif", **options).encode()
    assert quantize(list(frames), **options).encode() == expected


def test_fps_sets_the_rate_of_stills_and_trim_counts_in_it():
    for frames in (numbered(20), list(numbered(20))):
        assert numbers_in(quantize(frames, 2, fps=4, trim="1:2.5")) == [4, 5, 6, 7, 8, 9]
        assert numbers_in(quantize(frames, 2, trim="1.8:")) == [18, 19]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_is_resampled_and_trimmed_by_its_own_delays(format):
    data = animation(format, [100, 300, 50, 50, 500])
    result = quantize(data, 2, fps=10)
    assert (result.format, numbers_in(result)) == (format.lower(), [0, 1, 1, 1, 2, 4, 4, 4, 4, 4])
    result = quantize(data, 2, trim="0.2:0.6", resize="32x")
    assert (numbers_in(result), delays(result.encode())) == ([1, 2, 3, 4], [200, 50, 50, 100])
    assert Image.open(io.BytesIO(result.encode())).info["loop"] == 3


def test_the_pixel_limit_counts_only_the_kept_frames_of_an_animation():
    data = animation("GIF", [100] * 10)
    assert quantize(data, fps=2, max_pixels=2 * 64 * 32).frames == 2
    with pytest.raises(QuantizeError, match="in 3 frames"):
        quantize(data, fps=3, max_pixels=2 * 64 * 32)


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([], "the list has no images"),
        ([numbered(1)[0], 5], "^frame 2: .* is not an image"),
        ([numbered(1)[0], numbered(2)], "^frame 2: it has 2 frames"),
        ([numbered(1)[0], "missing.png"], "^missing.png: no such file"),
        ([numbered(1)[0], numbered(1, 9)[0]], "^frame 2: it is 64×9 .* --resize 64x32"),
    ],
)
def test_a_list_that_is_no_animation_names_the_frame(frames, message):
    with pytest.raises(QuantizeError, match=message):
        quantize(frames)


@pytest.mark.parametrize("option", [{"fps": 5}, {"trim": "0:1"}])
def test_a_still_has_no_timing(option):
    with pytest.raises(OptionError, match="this is a still image"):
        quantize(numbered(1)[0], **option)


def test_files_and_folders_are_joined_in_natural_order(cli):
    names = stills("in/Shot {}.png", [10, 2, 1, 33, 100])
    assert cli("in --animate --fps 5 -k 2").status == 0
    assert shown("in-k2.gif") == [1, 2, 10, 33, 100]
    assert delays(Path("in-k2.gif").read_bytes()) == [200] * 5
    assert cli(*names, "--animate", "--fps", "5", "-k", "2").status == 0
    assert Path("in/Shot-k2.gif").read_bytes() == Path("in-k2.gif").read_bytes()
    (outcome,) = quantize_files(names, "out/", animate=True, fps=5, k=2)
    assert (outcome.output, outcome.frames) == (Path("out/Shot.gif"), 5)
    assert outcome.bytes_in == sum(Path(name).stat().st_size for name in names)
    assert spawn(*names, "--animate", "--fps=5", "-k2", "-o-").stdout == outcome.output.read_bytes()


def test_names_with_nothing_in_common_give_a_plain_name(cli):
    cli(*stills("{}.png", range(3)), "--animate", "--format", "webp", "--save-palette", "a.gpl")
    assert contents(".").keys() - {"0.png", "1.png", "2.png"} == {
        "animation-quantized.webp",
        "a.gpl",
    }


def test_a_rerun_does_not_take_its_own_output_for_a_frame(cli):
    names = stills("in/f{}.png", range(3))
    assert cli(*names, "--animate").status == 0
    assert cli(*names, "in/f-quantized.gif", "--animate", "--fps", "5", "-f").status == 0
    for _ in range(2):
        assert cli("in --animate -o in/all.gif -f").status == 0
        assert shown("in/all.gif") == shown("in/f-quantized.gif") == [0, 1, 2]


@pytest.mark.parametrize(
    "line", ["in -o in/0.png", "in/0.png in/1.png -o in/0.png", "in --in-place"]
)
def test_no_frame_is_ever_replaced(cli, line):
    stills("in/{}.png", range(2))
    before = contents(".")
    assert cli(f"{line} --animate -k 2 --force").status == 2
    assert contents(".") == before


def test_a_named_animation_among_stills_is_an_error_and_survives(cli):
    stills("{}.png", range(2))
    Path("a.gif").write_bytes(data := animation("GIF", [100] * 3))
    run = cli("0.png 1.png a.gif --animate -o b.gif")
    assert (run.status, "a.gif: it has 3 frames" in run.err) == (1, True)
    assert cli("0.png 1.png a.gif --animate -o a.gif -f").status != 0
    assert Path("a.gif").read_bytes() == data
    assert cli("a.gif --animate --json").records[0]["frames"] == 3


def test_frames_of_differing_sizes_need_resize(cli):
    stills("in/{}.png", range(3))
    Image.new("RGB", (20, 20), "red").save("in/3.png")
    run = cli("in --animate")
    assert (run.status, Path("in-quantized.gif").exists()) == (1, False)
    assert run.err.startswith(f"quantize: {Path('in/3.png')}: it is 20×20 but")
    assert "--resize 64x32" in run.err
    assert cli("in --animate --resize 64x32 -o a.gif").status == 0
    last = quantize("a.gif").to_array()[-1]
    assert last[0, [15, 16, 47, 48], 3].tolist() == [0, 255, 255, 0]
    assert cli("in --animate --resize 64x32 --fit cover -o b.gif").status == 0
    assert (quantize("b.gif").to_array()[-1] == (255, 0, 0)).all()


def test_a_damaged_frame_fails_the_animation(cli):
    names = stills("in/{}.png", range(9))
    for name in names[4:]:
        Path(name).write_bytes(Path(name).read_bytes()[:60])
    run = cli("in --animate")
    assert (run.status, run.err.count("\n"), "4.png: the image is damaged" in run.err) == (
        1,
        1,
        True,
    )
    assert not Path("in-quantized.gif").exists()


@pytest.mark.parametrize(
    "line",
    ["0.png --fps 5", "palette 0.png --trim 1:", "sweep 0.png --fps 5", "palette . --animate"],
)
def test_timing_where_it_means_nothing_is_wrong_usage(cli, line):
    stills("{}.png", [0])
    assert cli(line).status == 2


def test_a_generator_may_draw_each_frame_on_the_same_image():
    def frames(canvas):
        for level in (0, 100, 200):
            canvas[:] = level
            yield canvas

    shown = quantize(frames(np.empty((8, 8, 3), np.uint8)), 4).to_array()
    assert shown[:, 0, 0, 0].tolist() == [0, 100, 200]


def test_a_saved_swatch_is_no_frame_and_a_repeated_name_is_one(cli):
    Path("fr").mkdir()
    for level in (1, 2):
        Image.new("L", (8, 8), 90 * level).save(f"fr/{level}.png")
    for _ in range(2):
        assert "2 frames" in cli("fr --animate --save-palette fr/p.png -o f.gif -f").out
    assert "3 frames" in cli("fr/1.png fr/2.png fr/1.png --animate -o g.gif").out
