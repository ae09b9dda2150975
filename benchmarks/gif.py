"""GIFs at the same score as gifski's, from the same PNG frames, and the memory that video takes."""

import io
import subprocess
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image, ImageSequence

from benchmarks.inputs import Settings
from benchmarks.judges import for_each, looks, score
from benchmarks.rivals import png_bytes
from benchmarks.table import Table, at_most, duration, ratio
from benchmarks.timing import QUANTIZE, time_process

WIDTH, FPS = 400, 10
GIFSKI_QUALITIES = (90, 100)
MOST_BYTES = 0.6
# Butteraugli is slow, so it judges about this many frames of a clip.
BUTTERAUGLI_FRAMES = 12
# The video for the memory target: its seconds, and the most megabytes that it may take.
SECONDS, MOST_MEGABYTES = 30, 400
FFMPEG = ("ffmpeg", "-v", "error")


class Judged(NamedTuple):
    bytes: int
    seconds: float
    score: float  # The mean over the frames.
    lowest: float
    butteraugli: float


def run(settings: Settings) -> None:
    with TemporaryDirectory() as scratch:
        if settings.wants("size"):
            against_gifski(settings.clips(), Path(scratch))
        if settings.wants("memory"):
            memory(max(settings.clips(), key=lambda clip: clip.stat().st_size), Path(scratch))


def against_gifski(clips: list[Path], scratch: Path) -> None:
    frames = {clip.stem: _frames(clip, scratch / clip.stem) for clip in clips}
    out = scratch / "out.gif"
    for level in GIFSKI_QUALITIES:
        table, sizes = (
            Table(
                f"--quality at the mean score of gifski -Q {level}, over gifski",
                *("its kB", "its score", "its time", "bytes", "time", "Butteraugli"),
                *("our score", "our lowest", "its lowest"),
            ),
            [],
        )
        for name, files in frames.items():
            command = "gifski", "-q", "--fps", FPS, "-W", WIDTH, "-Q", level, "-o", out, *files
            theirs = _judged(command, out, files)
            options = "--animate", "--fps", FPS, "--quality", f"{theirs.score:.2f}", "--force"
            ours = _judged((QUANTIZE, files[0].parent, *options, "-o", out), out, files)
            sizes.append(ours.bytes / theirs.bytes)
            table.add(
                name,
                *(f"{theirs.bytes / 1000:.0f}", f"{theirs.score:.2f}", duration(theirs.seconds)),
                *(ratio(sizes[-1]), ratio(ours.seconds / theirs.seconds)),
                ratio(ours.butteraugli / theirs.butteraugli),
                *(f"{ours.score:.2f}", f"{ours.lowest:.1f}", f"{theirs.lowest:.1f}"),
            )
        mean = geometric_mean(sizes)
        print(f"\nBytes, geometric mean: {ratio(mean)}, {at_most(mean, MOST_BYTES)}")

    table = Table("ffmpeg's palettegen, then gifsicle -O3 --lossy", "kB", "score", "time")
    for name, files in frames.items():
        graph = "split[a][b];[a]palettegen[p];[b][p]paletteuse"
        script = (
            f'{" ".join(FFMPEG)} -r {FPS} -i "$1/%04d.png" -lavfi "{graph}" -f gif - '
            '| gifsicle -w -O3 --lossy -o "$2"'
        )
        found = _judged(("sh", "-c", script, "sh", files[0].parent, out), out, files)
        table.add(name, f"{found.bytes / 1000:.0f}", f"{found.score:.2f}", duration(found.seconds))


def memory(clip: Path, scratch: Path) -> None:
    table = Table(
        f"{clip.name}, looped at 1080p, to --resize 480x --fps 10", "time", "peak", "target"
    )
    short, long = scratch / "short.mp4", scratch / "long.mp4"
    encoding = "-vf", "scale=1920:1080,fps=30", "-an", "-preset", "veryfast"
    _ffmpeg("-stream_loop", -1, "-i", clip, "-t", SECONDS, *encoding, short)
    _ffmpeg("-stream_loop", 9, "-i", short, "-c", "copy", long)
    for video, seconds in ((short, SECONDS), (long, 10 * SECONDS)):
        for options in ((), ("--quality", 75)):
            command = QUANTIZE, video, "--resize", "480x", "--fps", FPS, *options, "-o", "out.gif"
            usage = time_process(command, runs=1)
            megabytes = usage.peak_bytes / 1e6
            table.add(
                " ".join(map(str, (seconds, "s", *options))),
                *(duration(usage.seconds), f"{megabytes:.0f} MB"),
                at_most(megabytes, MOST_MEGABYTES) if video == short else "",
            )


def _ffmpeg(*arguments: object) -> None:
    subprocess.run([*FFMPEG, *map(str, arguments)], check=True)


def _frames(clip: Path, folder: Path) -> list[Path]:
    folder.mkdir()
    filters = f"fps={FPS},scale={WIDTH}:-1:flags=lanczos"
    _ffmpeg("-i", clip, "-vf", filters, "-pix_fmt", "rgb24", folder / "tagged%04d.png")
    for file in sorted(
        folder.iterdir()
    ):  # The video's color tags would be read by some tools only.
        with Image.open(file) as image:
            plain = png_bytes(Image.frombytes("RGB", image.size, image.tobytes()))
        file.with_name(file.name.removeprefix("tagged")).write_bytes(plain)
        file.unlink()
    return sorted(folder.iterdir())


def _judged(command: tuple[object, ...], out: Path, files: list[Path]) -> Judged:
    seconds, data = time_process(command, runs=2).seconds, out.read_bytes()
    shown = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        ticks = max(round(frame.info["duration"] * FPS / 1000), 1)  # Repeats may be merged.
        shown += [png_bytes(frame.convert("RGB"))] * ticks
    by_file = dict(zip(files, shown, strict=True))
    scores = for_each(lambda file: score(file, by_file[file]), files)
    some = files[:: -(-len(files) // BUTTERAUGLI_FRAMES)]
    errors = for_each(lambda file: looks(file, by_file[file]).butteraugli, some)
    return Judged(len(data), seconds, fmean(scores), min(scores), fmean(errors))
