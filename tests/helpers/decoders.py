"""What other programs show of a file. None of them uses this package's reader."""

import base64
import io
import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image, ImageSequence
from scenes import SAMPLES


class Shown(NamedTuple):
    frames: np.ndarray  # RGBA
    durations: list | None = None  # In milliseconds. None where the decoder does not tell.
    plays: int | None = None  # 0 is forever.


def pillow(data, format, request=None):
    image, frames, durations = Image.open(io.BytesIO(data)), [], []
    plays = image.info.get("loop")
    if format == "gif":  # It counts repeats, and plays once without a count.
        plays = 1 if plays is None else plays and plays + 1
    for frame in ImageSequence.Iterator(image):
        frames.append(np.asarray(frame.convert("RGBA")))
        durations.append(frame.info.get("duration"))
    return Shown(np.stack(frames), None if format == "tiff" else durations, plays)


def pyav(data, format, request):
    av = pytest.importorskip("av")
    with av.open(io.BytesIO(data)) as file:
        frames = list(file.decode(video=0))
        durations = [float(1000 * it.duration * it.time_base) for it in frames]
        return Shown(np.stack([it.to_ndarray(format="rgba") for it in frames]), durations)


def ffmpeg(data, format, request):
    """The system's, which is often years older than PyAV's."""
    file = request.getfixturevalue("tmp_path") / f"shown.{format}"
    file.write_bytes(data)
    output = ["-vsync", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgba", "-"]
    pixels = subprocess.check_output(["ffmpeg", "-v", "error", "-i", file, *output])
    width, height = Image.open(io.BytesIO(data)).size
    return Shown(np.frombuffer(pixels, np.uint8).reshape(-1, height, width, 4))


def gifsicle(data, format, request):
    """It decodes every frame, and writes it again with a coder of its own."""
    command = ["gifsicle", "--careful", "--no-warnings"]
    done = subprocess.run(command, input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return pillow(done.stdout, format)


def chromium(data, format, request):
    decode = """async ([text, type]) => {
        const data = Uint8Array.from(atob(text), it => it.charCodeAt(0));
        const decoder = new ImageDecoder({data, type}), frames = [], durations = [];
        await decoder.tracks.ready;
        await decoder.completed;
        const track = decoder.tracks.selectedTrack;
        while (frames.length < track.frameCount) {
            const {image} = await decoder.decode({frameIndex: frames.length});
            const canvas = document.createElement("canvas");
            [canvas.width, canvas.height] = [image.displayWidth, image.displayHeight];
            canvas.getContext("2d").drawImage(image, 0, 0);
            frames.push(canvas.toDataURL().split(",")[1]);
            durations.push(image.duration / 1000);
            image.close();
        }
        return [frames, durations, isFinite(track.repetitionCount) ? track.repetitionCount + 1 : 0];
    }"""
    page = request.getfixturevalue("browser_page")
    page.goto((SAMPLES / "badge.png").as_uri())  # A blank page has no ImageDecoder.
    frames, *timing = page.evaluate(decode, [base64.b64encode(data).decode(), f"image/{format}"])
    pixels = [pillow(base64.b64decode(it), "png").frames for it in frames]
    return Shown(np.concatenate(pixels), *timing)


def _needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


# Each decoder, the formats of which it reads every frame, and what it needs.
DECODERS = [
    (pillow, ["gif", "png", "webp", "tiff", "bmp"], ()),
    (pyav, ["gif", "png", "bmp"], ()),
    (ffmpeg, ["gif", "png"], _needs("ffmpeg")),
    (gifsicle, ["gif"], _needs("gifsicle")),
    (chromium, ["gif", "png", "webp"], pytest.mark.browser),
]


def decoders_of(*formats):
    """Parameters for a test that takes `decoder` and `format`."""
    return [
        pytest.param(decoder, format, marks=marks)
        for decoder, known, marks in DECODERS
        for format in formats
        if format in known
    ]
