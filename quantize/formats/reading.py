"""Read any input as a `Picture`."""

import numpy as np
from PIL import Image

from quantize.formats.arrays import as_frames, read_array
from quantize.formats.buffers import copy_image, settle_alpha
from quantize.formats.guard import check_size, guarded
from quantize.formats.opening import open_file, open_image
from quantize.formats.picture import Details, Header, ImageSource, Picture

IMAGE_EXTENSIONS = frozenset(
    ".apng .avif .bmp .dds .dib .gif .heic .heif .hif .icns .ico .j2k .jfif .jp2 .jpe .jpeg .jpg "
    ".mpo .pbm .pcx .pfm .pgm .png .pnm .ppm .psd .qoi .ras .sgi .tga .tif .tiff .webp .xbm .xpm".split()
)


def probe(source: ImageSource, max_pixels: int) -> Header:
    frames, height, width, _ = read_picture(source, max_pixels).pixels.shape
    return Header(width, height, frames, None)


def read_picture(source: ImageSource, max_pixels: int) -> Picture:
    if isinstance(source, np.ndarray):
        pixels = read_array(as_frames(source))
        return Picture(pixels, settle_alpha(pixels), Details())
    with guarded(max_pixels):
        if not isinstance(source, Image.Image):
            with open_file(source) as file:
                return read_picture(open_image(file), max_pixels)
        check_size(*source.size, 1, max_pixels)
        pixels = np.empty((1, source.height, source.width, 4), np.uint8)
        copy_image(source.convert("RGBA"), pixels[0])
    return Picture(pixels, settle_alpha(pixels), Details())
