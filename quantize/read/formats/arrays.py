"""NumPy arrays as pictures."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.picture import Details
from quantize.color.pixels import Colors, bands, words
from quantize.errors import QuantizeError
from quantize.jit.threads import run_slices
from quantize.read.source import Header

# Floats may lie this far outside 0..1, as resampling and color arithmetic leave them.
FLOAT_SLACK = 1 / 255
# An (N, 3) or (N, 4) array with more rows than this may well be a list of pixels.
MAX_NARROW_ROWS = 8

# A gray level times this is the level in all three channels of a packed pixel.
_GRAY_STEP = np.uint32(0x010101)
# An alpha times this lies in the highest byte.
_ALPHA_STEP = np.uint32(1 << 24)
# Opaque black as a packed pixel.
_BLACK = np.uint32(0xFF000000)


class ArrayFrames:
    orientation = 1

    def __init__(self, array: NDArray[Any]) -> None:
        self._frames = _as_frames(np.asarray(array))
        frames, height, width, _ = self._frames.shape
        self.header = Header(width, height, frames, None)

    def decode(self, canvases: Iterator[Colors]) -> Generator[Colors, None, None]:
        _check_range(self._frames)
        for samples, canvas in zip(self._frames, canvases, strict=True):
            copy_samples(samples, canvas)
            yield canvas

    def details(self) -> Details:
        return Details()

    def stored_images(self) -> Iterator[Any]:
        return iter(())


def _as_frames(array: NDArray[Any]) -> NDArray[Any]:
    """A (frames, height, width, channels) view of any array that is an image."""
    if array.dtype.kind not in "buif":
        raise QuantizeError(f"an array of {array.dtype} is no image; use uint8, uint16 or floats")
    if array.size == 0:
        raise QuantizeError(f"the array of shape {array.shape} has no pixels")
    if array.ndim == 2 and array.shape[1] in (3, 4) and len(array) > MAX_NARROW_ROWS:
        columns = array.shape[1]
        raise QuantizeError(
            f"an array of shape {array.shape} is ambiguous; use reshape(1, -1, {columns}) for a "
            f"list of {'RGBA'[:columns]} pixels, or reshape(-1, {columns}, 1) for a gray image "
            f"{columns} pixels wide"
        )
    frames = array[..., None] if array.ndim == 2 else array
    frames = frames[None] if frames.ndim == 3 else frames
    if frames.ndim == 4 and frames.shape[3] > 4:
        raise QuantizeError(f"an array of shape {array.shape} {_channel_problem(array.shape)}")
    if frames.ndim != 4:
        raise QuantizeError(
            f"an array of shape {array.shape} is no image; use (H, W), (H, W, channels) or "
            "(frames, H, W, channels) with 1 to 4 channels last"
        )
    return frames


def _channel_problem(shape: tuple[int, ...]) -> str:
    """What to say of a shape whose last axis is too long to hold channels."""
    if shape[-3] <= 4:  # As PyTorch and rasterio lay them out.
        return "has its channels first; move them last with np.moveaxis(array, -3, -1)"
    is_bands_first = shape[-3] < min(shape[-2:])
    count, chosen = (
        (shape[-3], "np.moveaxis(array, -3, -1)") if is_bands_first else (shape[-1], "array")
    )
    gray = "; for gray frames, use array[..., None]" * (is_bands_first and len(shape) == 3)
    return (
        f"has {count} bands, and an image has 1 to 4; choose three with {chosen}[..., [0, 1, 2]], "
        f"or cluster all with quantize.kmeans({chosen}.reshape(-1, {count}), k){gray}"
    )


def copy_samples(samples: NDArray[Any], frame: Colors) -> None:
    """Fill `frame` from (height, width, channels) gray, gray and alpha, RGB or RGBA."""
    channels = samples.shape[2]
    parts = list(bands(*frame.shape[:2]))

    def copy(first: int, last: int) -> None:
        for band in parts[first:last]:
            levels = _to_bytes(samples[band])
            if channels == 3:
                _add_alpha(np.ascontiguousarray(levels), words(frame[band]))
            elif channels == 4:
                frame[band] = levels
            else:
                alpha = _BLACK if channels == 1 else levels[..., 1] * _ALPHA_STEP
                np.bitwise_or(levels[..., 0] * _GRAY_STEP, alpha, out=words(frame[band]))

    run_slices(copy, len(parts))


def _add_alpha(rgb: NDArray[np.uint8], packed: NDArray[np.uint32]) -> None:
    """Each pixel is read as four bytes, of which the last is the next one's red."""
    flat = packed.reshape(-1, copy=False)
    np.bitwise_or(np.ndarray(len(flat) - 1, "<u4", rgb, strides=3), _BLACK, out=flat[:-1])
    flat[-1] = int.from_bytes(rgb[-1, -1], "little") | _BLACK


def _to_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Samples scaled from the range of their type to the nearest of 0..255."""
    if samples.dtype.kind == "u" and samples.itemsize == 2:
        samples = (samples + np.uint32(128)) // 257
    elif samples.dtype.kind == "f":
        samples = np.clip(samples * np.float32(255) + np.float32(0.5), 0, 255)
    elif samples.dtype.kind == "b":
        samples = samples * np.uint8(255)
    return samples.astype(np.uint8, copy=False)


def _check_range(samples: NDArray[Any]) -> None:
    if samples.dtype.kind in "bu" and samples.itemsize <= 2:
        return
    low, high = samples.min(), samples.max()
    if not np.isfinite([low, high]).all():
        raise QuantizeError("the array holds NaN or infinity; replace those values first")
    if samples.dtype.kind == "f":
        if low < -FLOAT_SLACK or high > 1 + FLOAT_SLACK:
            raise QuantizeError(
                f"a float image runs from 0 to 1, not {low:g} to {high:g}; scale or clip it first"
            )
    elif low < 0 or high > 255:
        raise QuantizeError(
            f"an image of {samples.dtype} runs from 0 to 255, not {low} to {high}; "
            "convert it to uint8, uint16 or floats from 0 to 1"
        )
