"""RGBA buffers that NumPy and Pillow share, so that the pixels exist only once."""

from PIL import Image

from quantize.color.pixels import Colors


def shared_image(frame: Colors, mode: str = "RGBA") -> Image.Image:
    """A Pillow image of the memory of `frame`."""
    return Image.frombuffer(mode, (frame.shape[1], frame.shape[0]), frame, "raw", mode, 0, 1)


def shares_memory(image: Image.Image, frame: Colors) -> bool:
    """Whether the pixels of a loaded image are those in `frame`: it sees a change to the array."""
    before = image.getpixel((0, 0))
    frame[0, 0, 0] ^= 1
    after = image.getpixel((0, 0))
    frame[0, 0, 0] ^= 1
    return before != after
