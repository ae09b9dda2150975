"""An ordered list of colors, and every way to get or save one.

File formats are imported on first use, since most runs neither read nor write a palette.
"""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, cast, overload

import numpy as np

from quantize.choices import MAX_COLORS
from quantize.errors import QuantizeError, quoted
from quantize.palettes.colors import OPAQUE, ColorSpec, Entry, parse_color, parse_list, to_hex

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from quantize.read.source import ImageSource

ColorList: TypeAlias = "str | Iterable[ColorSpec]"  # Typed in one text, or listed.
PaletteSpec: TypeAlias = "Palette | ImageSource | ColorList"

# What would break a line, steer a terminal or be invalid in UTF-8 or XML: control characters,
# line separators, surrogates and the two noncharacters.
_NOT_TEXT = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+"


class Palette:
    """An immutable, ordered list of 1 to 4096 sRGB colors.

    Each color is hex, a CSS name or function, or three or four numbers. `shares` and `names`, if
    given, have one item for each color. Palettes with the same colors in the same order are equal,
    whatever their shares and names.
    """

    __slots__ = ("_names", "_rgba", "_shares")

    def __init__(
        self,
        colors: ColorList,
        shares: ArrayLike | None = None,
        names: Iterable[str | None] | None = None,
    ) -> None:
        self._rgba = _color_array(colors)
        self._rgba.flags.writeable = False
        self._shares = None if shares is None else np.array(shares, np.float64)
        if self._shares is not None:
            if self._shares.shape != (len(self),):
                raise QuantizeError(f"give one share for each of the {len(self)} colors")
            self._shares.flags.writeable = False
        self._names = None if names is None else _clean_names(names, len(self))

    @classmethod
    def of(cls, spec: PaletteSpec) -> Palette:
        """A palette from a file, an image, a built-in name, a typed list or a list of colors."""
        if isinstance(spec, Palette):
            return spec
        if isinstance(spec, str):
            return cls._of_text(spec)
        if isinstance(spec, os.PathLike):
            return cls.load(spec)
        is_file = isinstance(spec, bytes | bytearray | memoryview) or hasattr(spec, "read")
        is_decoded_image = hasattr(spec, "getpalette") or getattr(spec, "ndim", 0) > 2
        return cls._of_image(spec) if is_file or is_decoded_image else cls(cast(ColorList, spec))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Palette:
        """Read a palette file in the format of its extension, or else the colors of an image."""
        from quantize.palettes import files

        try:
            entries = files.read(Path(path))
            if entries is None:
                return cls._of_image(path)
            return cls([color for color, _ in entries], names=[name for _, name in entries])
        except QuantizeError as error:
            raise QuantizeError(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def _of_image(cls, source: object) -> Palette:
        from quantize.palettes.images import read_image

        return cls(read_image(source))

    @classmethod
    def _of_text(cls, text: str) -> Palette:
        from quantize.palettes.builtin import BUILT_IN

        if listed := BUILT_IN.get(text.strip().lower().replace("grey", "gray")):
            return cls(listed)
        # A slash or an extension marks a path, but not inside parentheses: rgb(0 0 0 / 50%).
        if re.search(r"[/\\]|\.[A-Za-z]", re.sub(r"\([^()]*", "", text)):
            return cls.load(text)
        try:
            return cls(text)
        except QuantizeError:
            if os.path.isfile(text):  # noqa: PTH113 - Path.is_file raises on a long typed list.
                return cls.load(text)
            if not re.fullmatch(r"[\w-]+", text):
                raise  # For a list, the error already names the bad color.
        raise QuantizeError(
            f"{quoted(text)} is not a file, a color or a built-in palette ({', '.join(BUILT_IN)})"
        )

    @property
    def rgba(self) -> NDArray[np.uint8]:
        """The colors as (k, 4), with straight alpha."""
        return self._rgba

    @property
    def colors(self) -> NDArray[np.uint8]:
        """The colors as (k, 3), or as (k, 4) when some color is not opaque."""
        return self._rgba[:, :3] if (self._rgba[:, 3] == OPAQUE).all() else self._rgba

    @property
    def hex(self) -> list[str]:
        """`#rrggbb` for each color, or `#rrggbbaa` for one that is not opaque."""
        return [to_hex(color) for color in self._rgba.tolist()]

    @property
    def shares(self) -> NDArray[np.float64] | None:
        """The fraction of the pixels that each color covers, or None when that is not known."""
        return self._shares

    @property
    def names(self) -> list[str] | None:
        """Each color's name, or "" for a color without one. None when no color has a name."""
        return None if self._names is None else list(self._names)

    def encode(self, extension: str) -> bytes:
        """The bytes of the palette file with this extension, such as `.gpl`."""
        from quantize.palettes import files

        colors = map(tuple, self._rgba.tolist())
        return files.encode(list(map(Entry, colors, self._names or [""] * len(self))), extension)

    def save(self, path: str | os.PathLike[str], *, force: bool = True) -> None:
        """Write the palette in the format of the path's extension."""
        from quantize.write.files import write_file

        write_file(path, self.encode(Path(path).suffix), force=force)

    def __len__(self) -> int:
        return len(self._rgba)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return map(tuple, self.colors.tolist())

    @overload
    def __getitem__(self, place: SupportsIndex) -> tuple[int, ...]: ...
    @overload
    def __getitem__(self, place: slice) -> Palette: ...
    def __getitem__(self, place: SupportsIndex | slice) -> tuple[int, ...] | Palette:
        """One color as iteration gives it, or a slice as a palette with its shares and names."""
        if isinstance(place, slice):
            shares = None if self._shares is None else self._shares[place]
            return Palette(self._rgba[place], shares, self._names and self._names[place])
        try:
            number = operator.index(place)
        except TypeError:
            raise TypeError(
                "a palette takes a whole number or a slice; for an array, index palette.colors"
            ) from None
        return tuple(self.colors[number].tolist())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.colors, dtype, copy=copy)

    def _repr_html_(self) -> str:
        from quantize.palettes.html import swatches_html

        return swatches_html(self.hex, self.names, self._shares)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Palette) and np.array_equal(self._rgba, other._rgba)

    def __hash__(self) -> int:
        return hash(self._rgba.tobytes())

    def __repr__(self) -> str:
        return f"Palette({self.hex})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickle through the constructor, which makes the arrays read-only again.
        return Palette, (self._rgba, self._shares, self._names)


def named_like(
    source: Palette | None, colors: NDArray[np.uint8], shares: ArrayLike | None = None
) -> Palette:
    """A palette of these RGBA `colors`, each with the name that it has in `source`."""
    if source is None or source.names is None:
        return Palette(colors, shares)
    return Palette(colors, shares, names_at(source, entries_in(source, colors)))


def names_at(source: Palette, entries: NDArray[np.intp]) -> list[str | None]:
    names = source.names
    return [names[entry] if names and entry >= 0 else None for entry in entries]


def entries_in(source: Palette, colors: NDArray[np.uint8]) -> NDArray[np.intp]:
    """The place of each RGBA color in `source`, or -1. Repeats take their places in turn."""
    unclaimed: dict[bytes, list[int]] = {}
    for entry, color in enumerate(source.rgba):
        unclaimed.setdefault(color.tobytes(), []).append(entry)
    queues = (unclaimed.get(color.tobytes()) for color in colors)
    return np.array([queue.pop(0) if queue else -1 for queue in queues], np.intp)


def _color_array(colors: ColorList) -> NDArray[np.uint8]:
    if isinstance(colors, str):
        colors = parse_list(colors)
    elif not isinstance(colors, np.ndarray) or colors.ndim == 0:
        try:
            colors = list(colors)
        except TypeError:
            raise QuantizeError(f"{quoted(colors)} is not a list of colors") from None
    if not 1 <= len(colors) <= MAX_COLORS:
        raise QuantizeError(f"a palette needs 1 to {MAX_COLORS} colors, and this has {len(colors)}")
    if isinstance(colors, np.ndarray) and colors.dtype == np.uint8 and colors.shape[1:] == (4,):
        return colors.copy()
    return np.array([parse_color(color) for color in colors], np.uint8)


def _clean_names(names: Iterable[str | None], count: int) -> tuple[str, ...] | None:
    """Each name as one line of plain text, or None when all are empty."""
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    listed = list(islice(names, count + 1)) if is_list else []
    if len(listed) != count or not all(isinstance(name, str | None) for name in listed):
        raise QuantizeError(f"give a list with one name, as text, for each of the {count} colors")
    cleaned = tuple(re.sub(_NOT_TEXT, " ", name or "").strip() for name in listed)
    return cleaned if any(cleaned) else None
