"""Small image files for tests, built by hand where Pillow cannot write them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

from quantize.choices import DEFAULT_MAX_PIXELS
from quantize.read.reading import read_picture

# The XYZ under D50 of red, green and blue.
SRGB = [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)]
DISPLAY_P3 = [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
ADOBE_RGB = [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)]


def read(source):
    return read_picture(source, DEFAULT_MAX_PIXELS)


def frame_of(source):
    (frame,) = read(source).pixels
    return frame


def noise(*shape, dtype=np.uint8, seed=0):
    """Never 0, so that an alpha channel hides nothing."""
    return np.random.default_rng(seed).integers(1, np.iinfo(dtype).max, shape, dtype, True)


def rgba(image):
    pixels = np.array(image.convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    return pixels


def pillow_frames(data):
    image = Image.open(io.BytesIO(data))
    frames = []
    for number in range(getattr(image, "n_frames", 1)):
        image.seek(number)
        frames.append(rgba(image))
    return np.array(frames)


def saved(image, format, **options):
    """An image, an array or a list of either as Pillow writes it."""
    first, *rest = [
        Image.fromarray(each) if isinstance(each, np.ndarray) else each
        for each in (image if isinstance(image, list) else [image])
    ]
    file = io.BytesIO()
    first.save(
        file, format, **options, **({"save_all": True, "append_images": rest} if rest else {})
    )
    return file.getvalue()


def distance(first, second):
    return np.abs(np.asarray(first, float) - second).max()


def srgb_of(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(samples, depth, *chunks, size=None):
    """Gray, gray and alpha, RGB or RGBA from (height, width, channels) samples."""
    height, width, channels = samples.shape
    bits = samples.reshape(height, -1, 1).astype(int) >> np.arange(depth)[::-1] & 1
    rows = np.pad(np.packbits(bits.reshape(height, -1), axis=1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBB3x", *(size or (width, height)), depth, (0, 4, 2, 6)[channels - 1])
    parts = [chunk(b"IHDR", header), *chunks, chunk(b"IDAT", zlib.compress(rows.tobytes()))]
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts) + chunk(b"IEND", b"")


def profile_chunk(profile):
    return chunk(b"iCCP", b"name\0\0" + zlib.compress(profile))


def tiff(samples, order="<", *, planar=False, deflate=False, photometric=2, dtype="u2", tags=()):
    """A TIFF with a strip for each plane. `tags` adds lists of 16-bit values or replaces ours."""
    height, width, channels = samples.shape
    planes = np.moveaxis(samples, 2, 0) if planar else [samples]
    strips = [plane.astype(order + dtype).tobytes() for plane in planes]
    strips = [zlib.compress(strip) for strip in strips] if deflate else strips
    sizes = [len(strip) for strip in strips]
    bits, kind = 8 * int(dtype[1]), "uif".index(dtype[0]) + 1
    fields = {256: [width], 257: [height], 258: [bits] * channels, 259: [8 if deflate else 1]}
    fields |= {262: [photometric], 273: np.cumsum([8, *sizes[:-1]]), 277: [channels]}
    fields |= {278: [height], 279: sizes, 284: [2 if planar else 1], 339: [kind] * channels}
    fields |= dict(tags)
    body, entries = b"".join(strips), b""
    for tag, values in sorted(fields.items()):
        data = np.array(values, order + "u2").tobytes()
        if len(data) > 4:
            body, data = body + data, struct.pack(order + "I", 8 + len(body))
        entries += struct.pack(order + "HHI4s", tag, 3, len(values), data)
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    return header + body + struct.pack(order + "H", len(fields)) + entries + bytes(4)


def fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def parametric_curve(form, *parameters):
    return b"para" + struct.pack(">4xH2x", form) + fixed(*parameters)


def table_curve(*points):
    return b"curv" + struct.pack(f">4xI{len(points)}H", len(points), *points)


SRGB_CURVE = parametric_curve(3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def profile(space, tags, connection=b"XYZ ", kind=b"mntr"):
    white = fixed(0.9642, 1, 0.8249)
    tags = {b"wtpt": b"XYZ " + bytes(4) + white, **tags}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(">I4xI", start + len(body), 0x02400000) + kind + space + connection
    header = (header + bytes(12) + b"acsp" + bytes(28) + white).ljust(128, b"\0")
    return header + struct.pack(">I", len(tags)) + table + body


def rgb_profile(colorants, curve=SRGB_CURVE):
    tags = {}
    for name, colorant in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags |= {name + b"XYZ": b"XYZ " + bytes(4) + fixed(*colorant), name + b"TRC": curve}
    return profile(b"RGB ", tags)


def cmyk_profile():
    """A press with dull inks: a 2×2×2×2 table of Lab values."""
    c, m, y, k = np.indices((2, 2, 2, 2)).reshape(4, -1)
    lightness = 255 * (1 - 0.3 * c) * (1 - 0.4 * m) * (1 - 0.1 * y) * (1 - k)
    table = np.stack([lightness, 128 + (1 - k) * 30 * (m - c), 128 + (1 - k) * 30 * (y - c)], 1)
    ramp = bytes(range(256))
    head = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + fixed(*np.eye(3).ravel())
    lookup = head + ramp * 4 + table.astype(np.uint8).tobytes() + ramp * 3
    return profile(b"CMYK", {b"A2B0": lookup}, b"Lab ", b"prtr")
