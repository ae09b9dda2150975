"""A folder of layers: one black-on-white PNG, or one SVG, for each color of one design."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from quantize.choices import FormatName
from quantize.color.picture import Details
from quantize.color.pixels import Colors, Indices
from quantize.errors import QuantizeError
from quantize.jit.streaming import map_streamed
from quantize.write import png
from quantize.write.files import already_exists, holds_other, remove_file, write_file

_NAME = r"(frame[0-9]+-)?[0-9]{2,}-[0-9a-f]{6}([0-9a-f]{2})?\.(png|svg)"
# A 1-bit gray PNG that goes straight to its pixels, with at most a resolution before them.
_START = rb"(?s)\x89PNG\r\n\x1a\n....IHDR.{8}\x01\0\0\0\0....(....pHYs.{13})?....IDAT"
# Enough of a file to match that.
_START_BYTES = 64


def layer_format(name: FormatName) -> FormatName:
    """The format of the layers that go with an image in this one."""
    return "svg" if name == "svg" else "png"


def encode_layers(
    indices: Indices, colors: Colors, details: Details, name: FormatName
) -> Iterator[bytes]:
    """For one frame, each visible color's shapes, or a 1-bit PNG that is black where it lies."""
    if name == "svg":
        from quantize.poster import svg

        yield from svg.encode_layers(indices, colors, details)
    else:
        entries = np.flatnonzero(colors[:, 3]).tolist()

        def layer(entry: int) -> bytes:
            return png.encode_bilevel(indices != entry, details.dpi)

        yield from map_streamed(layer, iter(entries), len(entries))


def layer_name(frame: int, frames: int, number: int, count: int, color: str, format: str) -> str:
    """The name of layer `number` of `count`, padded so that names sort. Both count from 1."""
    prefix = f"frame{frame:0{len(str(frames))}}-" if frames > 1 else ""
    return f"{prefix}{number:0{max(2, len(str(count)))}}-{color.removeprefix('#')}.{format}"


def is_layer_name(name: str) -> bool:
    return re.fullmatch(_NAME, name, re.IGNORECASE) is not None


def is_layer(path: Path) -> bool:
    """Whether both the name and the contents are those of a layer; 01-facade.png may be a photo."""
    try:
        if not re.fullmatch(_NAME, path.name) or path.is_symlink() or not path.is_file():
            return False
        if path.suffix == ".svg":
            from quantize.poster.vector.markup import is_own_svg

            return is_own_svg(path)
        with path.open("rb") as file:
            return re.match(_START, file.read(_START_BYTES)) is not None
    except OSError:
        return False


def named_like_layers(folder: Path) -> list[Path]:
    """All that saving layers in `folder` could replace or remove."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (most names need no Path)
    except (OSError, ValueError):
        return []
    return [folder / name for name in sorted(filter(is_layer_name, names))]


def stale_layers(folder: Path, names: Collection[str]) -> list[Path]:
    """The layers in `folder` that are not part of the design with these layer names."""
    return [path for path in named_like_layers(folder) if path.name not in names and is_layer(path)]


def refuse_other_layers(folder: Path, layers: Mapping[str, bytes]) -> None:
    """Raise if writing these layers would replace or remove anything."""
    if stale_layers(folder, layers):
        raise QuantizeError(
            f"{folder} holds the layers of another design; "
            "use --force to replace them, or give another folder"
        )
    for name, data in layers.items():
        if holds_other(folder / name, data):
            raise already_exists(folder / name)


def write_layers(folder: Path, layers: Mapping[str, bytes], *, force: bool) -> None:
    """Leave just this design's layers in `folder`. Those of another are removed with `force`."""
    stale = stale_layers(folder, layers)
    if not force:
        refuse_other_layers(folder, layers)
    for name, data in layers.items():
        write_file(folder / name, data, force=force)
    for path in stale:
        remove_file(path)
