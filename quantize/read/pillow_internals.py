"""Every use of what Pillow does not document, each with the reason why nothing public will do."""

from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImagePalette, _imaging
from PIL._util import DeferredError

from quantize.color.buffers import shared_image, shares_memory
from quantize.color.pixels import Colors

# The plugins that decode into the storage that `load_prepare` leaves them.
DECODES_IN_PLACE = ("PNG", "JPEG", "BMP", "PPM", "TIFF")


def load_into(image: Image.Image, frame: Colors) -> None:
    """Put the pixels of an undecoded RGB or RGBA image in `frame`. RGB leaves any value in alpha.

    Pillow has no public way to decode into an array, and its own copy would double the memory.
    The storage is handed over only once Pillow asks for it, since a plugin that found storage
    beforehand could take the image for loaded.
    """

    def load_prepare() -> None:
        image.im = _imaging.map_buffer(frame, image.size, "raw", 0, (image.mode, 0, 1))
        cast(Any, type(image)).load_prepare(image)

    vars(image)["load_prepare"] = load_prepare
    try:
        image.load()
    finally:
        del vars(image)["load_prepare"]
    if not shares_memory(image, frame):
        copy_into(image, frame)


def copy_into(image: Image.Image, frame: Colors) -> None:
    """The same for a loaded image. `tobytes` and `paste` take over five times as long."""
    shared_image(frame).im.paste(image.im, (0, 0, *image.size))


def file_of(image: Image.Image) -> IO[bytes] | None:
    """The open file of an image. Once a frame of an animation is loaded, only `_fp` has it."""
    file = vars(image).get("_fp", vars(image).get("fp"))
    if isinstance(file, DeferredError) or getattr(file, "closed", False):
        return None
    return file


def is_known_animation(image: Image.Image) -> bool:
    """Unlike `is_animated`, this never seeks, which would undo what a caller drew on a GIF."""
    return bool(vars(image).get("is_animated") or (vars(image).get("_n_frames") or 1) > 1)


def raw_modes(image: Image.Image) -> list[str]:
    """How each undecoded tile of a PNG, TIFF or BMP is packed. Only this reveals 16-bit color."""
    tiles = getattr(image, "tile", []) if image.format in ("PNG", "TIFF", "BMP") else []
    return [tile.args if isinstance(tile.args, str) else tile.args[0] for tile in tiles]


def set_raw_modes(image: Any, modes: list[str]) -> None:
    image.tile = [
        tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
        for tile, mode in zip(image.tile, modes, strict=True)
    ]


def restore_bmp_palette(image: Image.Image) -> None:
    """Pillow drops a table of black and white, or of the first grays, and then misreads 4 bits."""
    if image.format == "BMP" and raw_modes(image) == ["L;4"]:
        levels = (0, 255) if image.mode == "1" else range(16)
        set_raw_modes(image, ["P;4"])
        image._mode = "P"
        image.palette = ImagePalette.raw("RGB", bytes(level for level in levels for _ in "RGB"))


def decode_lzw(data: memoryview, size: tuple[int, int], interlaced: bool) -> NDArray[np.uint8]:
    """The indices of a GIF frame. Pillow's GIF reader draws some frames wrongly."""
    code_size, no_transparency = data[0], -1
    arguments = (code_size, interlaced, no_transparency)
    return np.asarray(Image.frombytes("L", size, data[1:], "gif", arguments))
