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
from quantize.jit import threads
from quantize.jit.streaming import map_streamed
from quantize.palettes.palette import Palette
from quantize.write import png
from quantize.write.files import already_exists, holds_other, remove_file, write_file
from quantize.write.writing import FORMATS

_NAME = r"(frame[0-9]+-)?[0-9]{2,}-[0-9a-f]{6}([0-9a-f]{2})?\.(png|svg)"
# A layer starts as a 1-bit gray PNG with no chunk before its pixels but the resolution.
_START = rb"(?s)\x89PNG\r\n\x1a\n....IHDR.{8}\x01\0\0\0\0....(....pHYs.{13})?....IDAT"
# This many bytes are enough to match that.
_START_BYTES = 64


def named_layers(
    indices: Indices, palette: Palette, details: Details, format: FormatName, jobs: int | None
) -> Iterator[tuple[str, bytes]]:
    """A file for each frame and visible color: SVG for that `format`, and PNG for any other.

    Frames and colors count from 1, and are padded so that the names sort.
    """
    format = "svg" if format == "svg" else "png"
    (frames, height, width), visible = indices.shape, np.flatnonzero(palette.rgba[:, 3]).tolist()
    FORMATS[format].check_picture(frames, width, height, False)
    hexes, digits = palette.hex, max(2, len(str(len(visible))))
    for frame, labels in enumerate(indices, 1):
        prefix = f"frame{frame:0{len(str(frames))}}-" if frames > 1 else ""
        with threads.limit(jobs):  # The limit must not stay in force while the caller runs.
            files = _encode(labels, palette.rgba, visible, details, format)
        for number, (entry, data) in enumerate(zip(visible, files, strict=True), 1):
            yield f"{prefix}{number:0{digits}}-{hexes[entry][1:]}.{format}", data


def _encode(
    labels: Indices, colors: Colors, entries: list[int], details: Details, format: FormatName
) -> list[bytes]:
    if format == "svg":
        from quantize.poster import svg

        return svg.encode_layers(labels, colors, entries, details)

    def film(entry: int) -> bytes:
        return png.encode_bilevel(labels != entry, details.dpi)

    return map_streamed(film, iter(entries), len(entries))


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
