"""`--in-place`: which files are replaced, and which are left."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, slow  # noqa: F401
from image_files import (
    DISPLAY_P3,
    SRGB_CURVE,
    chunk,
    fixed,
    png,
    profile,
    profile_chunk,
    rgb_profile,
    saved,
    srgb_of,
    tiff,
)
from PIL import Image
from scenes import badge, noise, photo

from quantize import Result, quantize, quantize_files

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def save(name, pixels=None, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo()[40:168, 150:278] if pixels is None else pixels).save(name, **options)
    return Path(name).read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        "--quality 70 --effort fast",
        "-k 16 --dither diffusion",
        *slow(
            "--quality 70",
            "--quality 60 --dither diffusion",
            "--max-error 1.5",
            "--max-size 4KB",
            "-k auto --despeckle 6",
            "-k 12 --max-size 1MB",
            "--palette web --dither ordered",
            "--palette web --max-error 8",
        ),
    ],
)
def test_files_shrink_once_and_keep_their_format(cli, options):
    save("a/p.png"), save("a/deep/t.tif"), save("a/w.webp", lossless=True)
    save("a/badge.png", badge()[::3, ::3])
    before = contents("a")
    assert cli(f"a -r --in-place {options}").status == 0
    after = contents(".")
    assert after.keys() == {f"a/{name}" for name in before}
    for name, data in before.items():
        assert len(after[f"a/{name}"]) < len(data)
        assert Image.open(f"a/{name}").format == Image.open(io.BytesIO(data)).format
    again = cli(f"a -r --in-place {options}")
    assert (again.status, contents(".")) == (0, after)
    assert "0 done, 4 skipped" in again.err


def test_the_file_is_the_library_s_result_with_the_old_mode(in_empty_folder):
    original = save("p.png")
    Path("p.png").chmod(0o640)
    (outcome,) = quantize_files("p.png", in_place=True, quality=70)
    assert (outcome.status, outcome.output) == ("done", Path("p.png"))
    assert Path("p.png").read_bytes() == quantize(original, quality=70).encode()
    assert os.name == "nt" or Path("p.png").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "keywords", "options", "reason"),
    [
        ("p.jpg", {}, "-k 4", "another format"),
        ("p.jpg", {"format": "png"}, "-k 4", "another format"),
        ("p.png", {"format": "jpeg"}, "-k 4", "another format"),
        ("p.png", {}, "-k 4 --format gif", "another format"),
        ("p.png", {}, "--quality 99", "the best score is"),
        ("p.png", {}, "--max-size 1MB", "fits already"),
        ("p.webp", {"quality": 20}, "-k 256", "no smaller"),
    ],
)
def test_a_file_is_left_and_counted_as_skipped(cli, name, keywords, options, reason):
    original = save(name, **keywords)
    run = cli(f"{name} --in-place --json {options}")
    assert (run.status, contents(".")) == (0, {name: original})
    assert reason in run.records[0]["skipped"]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--dither diffusion",
        "-k 4 -o out",
        "-k 4 -o -",
        "-k 4 --skip-existing",
        "-k 4 --shared-palette",
        "-k 4 --exclude=",
    ],
)
def test_wrong_usage_changes_nothing(cli, options):
    original = save("p.png")
    assert (cli(f"p.png --in-place {options}").status, contents(".")) == (2, {"p.png": original})


@pytest.mark.parametrize("option", ["--mask", "--palette"])
def test_the_mask_and_the_palette_are_left(cli, option):
    save("p.png")
    given = save("given.png", photo()[:128, :128] // 64 * 64)
    assert "1 done, 1 skipped" in cli(f". --in-place -k 3 {option} given.png").err
    assert Path("given.png").read_bytes() == given


def test_a_link_and_its_target_are_reduced_once(cli):
    original = save("b.png")
    Path("a.png").symlink_to("b.png")
    assert "1 done, 1 skipped" in cli(". --in-place --quality 70").err
    assert Path("a.png").is_symlink()
    assert Path("b.png").read_bytes() == quantize(original, quality=70).encode()


@pytest.mark.parametrize("target", ["site/vendor/b.png", "site/.cache/b.png", "library/b.png"])
def test_a_scanned_link_does_not_reach_a_file_that_the_scan_leaves_out(cli, target):
    original = save(target)
    save("site/a.png")
    Path("site/link.png").symlink_to(Path(target).absolute())
    run = cli("site -r --in-place -k 4 --exclude vendor")
    assert "1 done, 1 skipped" in run.err and "symbolic link" in run.out
    assert Path(target).read_bytes() == original
    cli("site/link.png --in-place -k 4")
    assert Path(target).read_bytes() == quantize(original, 4).encode()


@pytest.mark.parametrize("link", ["site/a.ico", "site/z.ico", "library/a.png"])
def test_a_skipped_link_does_not_keep_its_target_from_being_replaced(cli, link):
    original = save("site/b.png")
    Path("library").mkdir()
    Path("site/vendor").symlink_to("../library")
    Path(link).symlink_to(Path("site/b.png").absolute())
    run = cli("site -r --in-place -k 4")
    assert "1 done, 1 skipped" in run.err and "same file" in run.out
    assert Path("site/b.png").read_bytes() == quantize(original, 4).encode()


def test_it_is_no_license_to_replace_other_files(cli):
    original = save("p.png")
    Path("p.gpl").write_text("mine")
    assert cli("p.png --in-place -k 4 --save-palette p.gpl").status == 1
    assert contents(".") == {"p.png": original, "p.gpl": b"mine"}
    assert cli("p.png --in-place -k 4 --save-palette new.gpl").status == 0
    assert len(Image.open("p.png").getcolors()) == 4


def test_a_damaged_file_fails_and_stays(cli):
    Path("p.png").write_bytes(cut := save("p.png", np.tile(noise(9, 9), (9, 9, 1)))[:-90])
    assert (cli("p.png --in-place -k 4").status, contents(".")) == (1, {"p.png": cut})


def widened(channels):
    """16-bit samples that use 8 bits."""
    return np.dstack([photo()[100:164, 200:264], np.full((64, 64), 200)])[..., :channels] * 257


def nudged(samples):
    samples = samples.copy()
    samples[-1, -1, -1] ^= 1
    return samples


def in_p3(pixels):
    """The same colors, as Display P3 stores them."""
    light = np.where(pixels <= 10, pixels / 255 / 12.92, ((pixels / 255 + 0.055) / 1.055) ** 2.4)
    matrix = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
    return np.rint(srgb_of(light @ matrix.T)).astype(np.uint8)


def lookup_profile(colorants):
    """One that converts to XYZ through a lookup table, and back through its matrix."""
    ramp = np.arange(256) / 255
    curve = np.where(ramp <= 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    corners = np.indices((2, 2, 2)).reshape(3, -1).T @ colorants / 2
    tables = np.concatenate([curve, curve, curve, corners.ravel().clip(0), [0, 1] * 3])
    head = b"mft2" + bytes([0, 0, 0, 0, 3, 3, 2, 0]) + fixed(*np.eye(3).ravel()) + b"\1\0\0\2"
    tags = {b"A2B0": head + np.rint(tables * 0xFFFF).astype(">u2").tobytes()}
    for name, colorant in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags |= {name + b"XYZ": b"XYZ " + bytes(4) + fixed(*colorant), name + b"TRC": SRGB_CURVE}
    return profile(b"RGB ", tags)


P3 = rgb_profile(DISPLAY_P3)
P3_TABLES = lookup_profile(DISPLAY_P3)
GRAY, COLOR = photo()[100:164, 200:264, 1], photo()[100:164, 200:264]
VIVID = np.concatenate([COLOR, np.full((1, 64, 3), (250, 0, 0), np.uint8)])
TOO_RICH = {
    "labels.png": (png(np.arange(4096).reshape(64, 64, 1) // 64, 16), "8 bits"),
    **{f"{n}-channels.png": (png(nudged(widened(n)), 16), "8 bits") for n in (1, 2, 3, 4)},
    "deep.tif": (tiff(nudged(widened(3))), "8 bits"),
    "planes.tif": (tiff(nudged(widened(3)), planar=True, deflate=True), "8 bits"),
    "counts.tif": (saved(GRAY.astype(np.int32) * 1000, "TIFF"), "8 bits"),
    "pages.tif": (saved([GRAY, GRAY.astype(np.uint16)], "TIFF"), "8 bits"),
    "floats.tif": (saved(GRAY.astype(np.float32), "TIFF"), "floats"),
    "print.tif": (saved(Image.fromarray(COLOR).convert("CMYK"), "TIFF"), "CMYK"),
    "infrared.tif": (tiff(widened(4) // 257, dtype="u1", tags={338: [0]}), "channels"),
    "map.tif": (tiff(COLOR, dtype="u1", tags={34735: [1, 1, 0, 0]}), "map coordinates"),
    "p3.png": (png(VIVID, 8, profile_chunk(P3)), "clipped"),
    "tables.png": (png(VIVID, 8, profile_chunk(P3_TABLES)), "clipped"),
    "code-points.png": (png(VIVID, 8, chunk(b"cICP", bytes([12, 13, 0, 1]))), "clipped"),
    "hdr.png": (png(COLOR, 8, chunk(b"cICP", bytes([9, 16, 0, 1]))), "clipped"),
    "p3.apng": (saved([VIVID * 0, VIVID], "PNG", icc_profile=P3), "clipped"),
    "p3.tif": (saved(VIVID, "TIFF", icc_profile=P3), "clipped"),
    "p3.webp": (saved([VIVID * 0, VIVID], "WEBP", lossless=True, icc_profile=P3), "clipped"),
    "fallback.png": (saved([COLOR * 0, COLOR, ~COLOR], "PNG", default_image=True), "still picture"),
    "archive.png": (png(COLOR, 8) + b"PK\3\4 and so on", "follows its image"),
}


@pytest.mark.parametrize("name", TOO_RICH)
def test_what_the_result_cannot_hold_is_left(cli, name):
    original, reason = TOO_RICH[name]
    Path(name).write_bytes(original)
    run = cli(f"{name} --in-place -k 8 --json")
    assert (run.status, contents(".")) == (0, {name: original})
    assert reason in run.records[0]["skipped"]


CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.repeat(8, axis=0)[None] * 255
HIDDEN = np.dstack([VIVID, np.where(VIVID[..., 0] == 250, 0, 255)])
HIDDEN[:-1, :, :3] = in_p3(COLOR)
ONLY_NOMINALLY_RICH = {
    **{f"{n}-channels.png": png(widened(n), 16) for n in (1, 2, 3, 4)},
    "deep.tif": tiff(widened(3)),
    "screenshot.png": png(in_p3(np.concatenate([COLOR, CORNERS])), 8, profile_chunk(P3)),
    "tables.png": png(in_p3(COLOR), 8, profile_chunk(P3_TABLES)),
    "hidden.png": png(HIDDEN, 8, profile_chunk(P3)),
}


@pytest.mark.parametrize("name", ONLY_NOMINALLY_RICH)
def test_depth_and_gamut_that_no_pixel_uses_are_no_obstacle(cli, name):
    Path(name).write_bytes(original := ONLY_NOMINALLY_RICH[name])
    cli(f"{name} --in-place -k 8")
    format = "tiff" if name.endswith(".tif") else "png"
    assert Path(name).read_bytes() == quantize(original, 8, format=format).encode()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frames: b"GIF89a",
        lambda frames: saved([*frames[:2], frames[0]], "GIF", duration=50, loop=0),
        lambda frames: saved(frames, "GIF", duration=[50, 50, 70], loop=0),
        lambda frames: saved(frames, "GIF", duration=50, loop=3),
        None,
    ],
)
def test_only_a_file_that_decodes_to_the_result_replaces_anything(cli, monkeypatch, spoil):
    def encode(result):
        frames = list(result.to_array())
        return spoil(frames) if spoil else saved(frames, "GIF", duration=50, loop=0)

    original = saved([np.roll(COLOR, n, 0) for n in range(3)], "GIF", duration=50, loop=0)
    Path("a.gif").write_bytes(original)
    monkeypatch.setattr(Result, "encode", encode)
    run = cli("a.gif --in-place -k 4")
    is_refused = spoil is not None
    assert (run.status, contents(".") == {"a.gif": original}) == (is_refused, is_refused)


@pytest.mark.parametrize(
    ("resize", "size"),
    [
        ("--resize 200x", (128, 128)),
        ("--resize 200x300 --fit inside", (128, 128)),
        ("--resize 200x50 --fit cover", (128, 128)),
        ("--resize 200x64", (64, 64)),
        ("--resize 128x50 --fit cover", (128, 50)),
    ],
)
def test_nothing_is_enlarged(cli, resize, size):
    original = save("p.png")
    cli(f"p.png --in-place -k 2 {resize}")
    assert Path("p.png").read_bytes() != original and Image.open("p.png").size == size


@pytest.mark.parametrize("options", ["-k 16", "--max-size 1MB"])
def test_a_background_is_laid_under_a_reduced_file_once(cli, options):
    original = saved(quantize(badge()[::3, ::3], 16).to_image(), "PNG", compress_level=0)
    Path("p.png").write_bytes(original)
    assert "skipped" not in cli(f"p.png --in-place --background white {options}").out
    assert not Image.open("p.png").has_transparency_data
    assert "reduced already" in cli(f"p.png --in-place --background red {options}").out


@posix_only
def test_a_read_only_file_is_left_even_by_root(cli):
    original = save("p.png")
    Path("p.png").chmod(0o444)
    assert "read-only" in cli("p.png --in-place -k 4 --force").out
    assert contents(".") == {"p.png": original}


def edit_keeping_size_and_time():
    status, data = Path("p.bmp").stat(), Path("p.bmp").read_bytes()
    Path("p.bmp").write_bytes(data[:-3] + b"new")
    os.utime("p.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("change", [edit_keeping_size_and_time, Path("p.bmp").unlink])
@pytest.mark.parametrize("moment", ["before the work", "after the work", "during the write"])
def test_a_file_that_changes_during_the_run_is_left(in_empty_folder, monkeypatch, change, moment):
    left = []

    def at(now):
        if now == moment:
            change()
            left.append({name: data for name, data in contents(".").items() if name[0] != "."})

    def progress(stage, finished, total):
        at("after the work" if finished else "before the work")

    save("p.bmp")
    monkeypatch.setattr(os, "fsync", lambda descriptor: at("during the write"))
    (outcome,) = quantize_files("p.bmp", in_place=True, k=4, progress=progress)
    assert (outcome.skipped, [contents(".")]) == ("it changed during the run", left)


@posix_only
def test_a_linked_folder_is_left_unless_it_is_named(cli):
    save("site/a.png")
    original = save("library/deep/b.png")
    Path("site/vendor").symlink_to("../library")
    run = cli("site -r --in-place -k 4")
    assert "1 done, 1 skipped" in run.err and "linked folder" in run.out
    assert Path("library/deep/b.png").read_bytes() == original
    cli("site site/vendor -r --in-place -k 4")
    assert Path("library/deep/b.png").read_bytes() == quantize(original, 4).encode()
