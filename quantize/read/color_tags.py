"""Find out what a file's samples mean, and make them sRGB.

The modules that convert are imported late: most files have no color tags.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize.color.pixels import Colors, bands

if TYPE_CHECKING:
    from quantize.color.encodings import Encoding


@dataclass(frozen=True)
class ColorTags:
    """What a file says about its color. Where tags disagree, the earlier field wins."""

    code_points: tuple[int, int] | None = None  # Primaries and transfer curve, by ITU-T H.273.
    profile: bytes | None = None
    gamma: float | None = None
    chromaticities: tuple[float, ...] | None = None
    is_gray: bool = False

    @classmethod
    def of(cls, image: Image.Image) -> ColorTags:
        def tag(key: str, kind: type) -> Any:
            """A PNG's text lands in `info` too, under any key."""
            value = image.info.get(key)
            return value if isinstance(value, kind) else None

        code_points = tag("code_points", tuple)  # Ours, for PNG and AVIF.
        if nclx := tag("nclx_profile", dict):  # pillow-heif's.
            code_points = nclx["color_primaries"], nclx["transfer_characteristics"]
        # An sRGB chunk overrides the gamma and chromaticities written beside it for older readers.
        is_srgb = "srgb" in image.info
        return cls(
            code_points,
            tag("icc_profile", bytes),
            None if is_srgb else tag("gamma", float),
            None if is_srgb else tag("chromaticity", tuple),
            Image.getmodebase(image.mode) == "L",
        )

    @property
    def is_empty(self) -> bool:
        return not (self.code_points or self.profile or self.gamma or self.chromaticities)

    def meaning(self, frame: Colors) -> tuple[bytes | None, Encoding | None]:
        """The profile that applies, if any, and the curves and matrix, unless it needs tables."""
        from quantize.color import encodings
        from quantize.read import profiles

        profile = None if encodings.are_known(self.code_points) else self._usable_profile(frame)
        if profile:
            return profile, profiles.encoding_of(profile)
        chromaticities = None if self.is_gray else self.chromaticities
        return None, encodings.from_tags(self.code_points, self.gamma, chromaticities)

    def to_srgb(self, frame: Colors, deep: NDArray[np.uint16] | None = None) -> None:
        """Convert `frame` in place. `deep` is the same frame at 16 bits, if the file has that."""
        if self.is_empty:
            return
        from quantize.read import profiles

        profile, encoding = self.meaning(frame)
        if encoding and encoding.is_srgb:
            return
        colors = frame[..., :3]
        if encoding and deep is not None:
            channels = 3 if deep.shape[2] >= 3 else 1
            encoding.convert(np.broadcast_to(deep[..., :channels], colors.shape), colors)
        elif profile and profiles.color_space_of(profile) == b"RGB":
            profiles.convert_rgb(frame, profile)
        elif encoding:
            encoding.convert(colors, colors)

    def _usable_profile(self, frame: Colors) -> bytes | None:
        """The profile, if it is meant for the kind of pixels that the frame has."""
        from quantize.read.profiles import color_space_of

        space = self.profile and color_space_of(self.profile)
        if space == b"GRAY":
            return self.profile if self.is_gray or _is_colorless(frame) else None
        return self.profile if space == b"RGB" and not self.is_gray else None


def _is_colorless(frame: Colors) -> bool:
    return all(
        (frame[band, :, :2] == frame[band, :, 1:3]).all() for band in bands(*frame.shape[:2])
    )
